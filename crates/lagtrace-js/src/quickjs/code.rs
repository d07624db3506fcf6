//! From the engine's functions, jobs and frames to places in source code.

use lagtrace_recorder::Site;
use rquickjs::qjs::{JS_TAG_OBJECT, JS_TAG_STRING, JSValue};

use super::layout::{self, Address, Code, class};
use super::lines;
use super::memory::{Memory, pointee};

/// A function that is written in JavaScript.
#[derive(Clone, Copy)]
pub struct Compiled {
    pub code: Address,
    properties: Address,
}

/// A call that is under way.
pub struct Call {
    /// `None` for a native function.
    pub function: Option<Compiled>,
    pub pc: Address,
    pub caller: Address,
}

impl Memory {
    #[inline]
    fn object(&self, value: JSValue) -> Option<layout::Object> {
        self.read(pointee(value, JS_TAG_OBJECT)?)
    }

    /// Whether nothing refers to the object but its one owner, and it differs from `blank`, which
    /// has no properties, in nothing that JavaScript can see.
    #[inline]
    pub fn is_unshared_and_like(&self, value: JSValue, blank: JSValue) -> bool {
        let header = pointee(value, JS_TAG_OBJECT).and_then(|object| {
            self.read::<layout::BlockHeader>(object - size_of::<layout::BlockHeader>())
        });
        let (Some(header), Some(object), Some(blank)) =
            (header, self.object(value), self.object(blank))
        else {
            return false;
        };
        header.references == 1
            && object.weak_references == 0
            && object.shape == blank.shape
            && object.is_extensible()
    }

    /// The value at `index` in the array that ends the `T` at `address`.
    #[inline]
    fn trailing<T>(&self, address: Address, index: usize) -> Option<JSValue> {
        self.read(address + size_of::<T>() + index * size_of::<JSValue>())
    }

    /// The JavaScript function that calling `value` runs or resumes.
    #[inline]
    pub fn function_behind(&self, mut value: JSValue) -> Option<Compiled> {
        loop {
            let object = self.object(value)?;
            value = match object.class {
                class::BOUND_FUNCTION => self.read(object.data)?,
                class::AWAIT_FULFILLED | class::AWAIT_REJECTED => {
                    self.read::<layout::AsyncCall>(object.data)?.suspended.frame.function
                }
                class::NATIVE_CLOSURE => self.captured_function(object.data)?,
                _ => return compiled(&object),
            };
        }
    }

    /// An async generator resumes through a closure over itself. `finally` wraps its callback in
    /// one over the promise's constructor and the callback.
    fn captured_function(&self, closure: Address) -> Option<JSValue> {
        let captured = |index| self.trailing::<layout::NativeClosure>(closure, index);
        match self.read::<layout::NativeClosure>(closure)?.captured_count {
            1 => {
                let object = self.object(captured(0)?)?;
                let generator = (object.class == class::ASYNC_GENERATOR).then_some(object.data)?;
                Some(self.read::<layout::AsyncGenerator>(generator)?.suspended.frame.function)
            }
            2 => captured(1),
            _ => None,
        }
    }

    /// What the job will call.
    #[inline]
    pub fn callee_of_job(&self, job: Address) -> Option<JSValue> {
        let index = match self.read::<layout::Job>(job)?.argument_count {
            // `queueMicrotask` and `FinalizationRegistry`.
            1 | 2 => 0,
            // A thenable's `then`, and a promise's reaction.
            3 | 5 => 2,
            _ => return None,
        };
        self.trailing::<layout::Job>(job, index)
    }

    /// The promise that the job will settle: that of its `then`, or of its async function.
    #[inline]
    pub fn promise_of_job(&self, job: Address) -> Option<Address> {
        let first = match self.object(self.callee_of_job(job)?) {
            Some(callee)
                if matches!(callee.class, class::AWAIT_FULFILLED | class::AWAIT_REJECTED) =>
            {
                self.read::<layout::AsyncCall>(callee.data)?.settlers[0]
            }
            _ => self.trailing::<layout::Job>(job, 0)?,
        };
        match self.object(first)? {
            object if object.class == class::PROMISE => pointee(first, JS_TAG_OBJECT),
            object if object.class == class::RESOLVE_FUNCTION => {
                pointee(self.read(object.data)?, JS_TAG_OBJECT)
            }
            _ => None,
        }
    }

    /// For a `resolve` or `reject` of which either was called before: its promise, and whether it rejects.
    pub fn spent_resolver(&self, function: JSValue) -> Option<(JSValue, bool)> {
        let object = self.object(function)?;
        let resolver: layout::Resolver = self.read(object.data)?;
        let pair: layout::ResolverPair = self.read(resolver.pair)?;
        (pair.was_called != 0).then_some((resolver.promise, object.class == class::REJECT_FUNCTION))
    }

    #[inline]
    pub fn call_at(&self, frame: Address) -> Option<Call> {
        let frame: layout::Frame = self.read(frame)?;
        let function = compiled(&self.object(frame.function)?);
        Some(Call { function, pc: frame.pc, caller: frame.caller })
    }

    /// The string in the function's `name`, which is its second property. Unlike the name in its
    /// code, this is set for `const name = () => {}` and for methods.
    pub fn name_property(&self, function: Compiled) -> Option<Address> {
        let name = self.read(function.properties.wrapping_add(size_of::<JSValue>()))?;
        pointee(name, JS_TAG_STRING)
    }

    /// The site of the instruction that ends at or after `pc`, or without one, of the function.
    pub fn site(&self, code: &Code, name: Option<Address>, pc: Option<Address>) -> Option<Site> {
        let function = [self.atom(code.name), name]
            .into_iter()
            .find_map(|text| self.text(text?).filter(|name| !name.is_empty() && name != "<eval>"));
        let line = pc.and_then(|pc| self.line_at(code, pc)).unwrap_or(code.line);
        // A CommonJS wrapper begins on line 0.
        let site = Site::at(&self.text(self.atom(code.file)?)?, line.max(1).unsigned_abs());
        Some(site.named(&function.unwrap_or_default()))
    }

    fn line_at(&self, code: &Code, pc: Address) -> Option<i32> {
        let offset = pc.saturating_sub(code.start + 1);
        let table = self.bytes(code.line_table, code.line_table_length as usize);
        let line = lines::line_at(&table.unwrap_or_default(), code.line, offset);
        let ahead = (code.length as usize).checked_sub(offset)?.min(3);
        let instructions = self.bytes(code.start + offset, ahead)?;
        if !instructions.windows(2).any(|pair| pair == layout::JUMP_TO_SELF) {
            return Some(line);
        }
        let source = self.bytes(code.source, code.source_length as usize).unwrap_or_default();
        lines::endless_loop(&String::from_utf8_lossy(&source), code.line, line).or(Some(line))
    }

    fn text(&self, address: Address) -> Option<String> {
        let text = self.read(address).filter(layout::Text::is_flat_atom)?;
        let length = text.length() << usize::from(text.is_wide());
        let bytes = self.bytes(address + size_of::<layout::Text>(), length)?;
        if !text.is_wide() {
            return Some(bytes.into_iter().map(char::from).collect());
        }
        let units: Vec<_> = bytes.as_chunks().0.iter().copied().map(u16::from_ne_bytes).collect();
        Some(String::from_utf16_lossy(&units))
    }
}

#[inline]
fn compiled(object: &layout::Object) -> Option<Compiled> {
    use class::{ASYNC_FUNCTION, ASYNC_GENERATOR_FUNCTION, FUNCTION, GENERATOR_FUNCTION};
    matches!(
        object.class,
        FUNCTION | GENERATOR_FUNCTION | ASYNC_FUNCTION | ASYNC_GENERATOR_FUNCTION
    )
    .then_some(Compiled { code: object.data, properties: object.properties })
}

impl Code {
    /// Whether `pc` can be where the interpreter is, once it has fetched an instruction of this code.
    pub fn holds(&self, pc: Address) -> bool {
        pc > self.start && pc - self.start <= self.length as usize
    }
}
