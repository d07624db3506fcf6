//! Names callbacks in the trace.

use lagtrace_recorder::{Origin, Site, WorkId, kind};

use crate::engine::Engine;
use crate::quickjs::layout::{Address, Code};
use crate::quickjs::{Compiled, RawValue};
use crate::site_cache::{Key, Named};

/// Built-in code seldom calls deeper than this before it schedules something.
const DEEPEST_SEARCH: usize = 16;

pub(crate) fn is_builtin(site: &Site) -> bool {
    matches!(site.origin, Origin::Runtime | Origin::Loader)
}

impl Engine {
    /// The name for a call of `callback` that is being scheduled: where it is defined.
    ///
    /// One that is not the program's own, such as `resolve` in `setTimeout(resolve, 200)`, is named
    /// by the program's line that is scheduling it.
    #[inline]
    pub fn work(&self, kind: &'static str, callback: &RawValue) -> WorkId {
        let function = self.memory.function_behind(callback.as_raw());
        let defined = function.and_then(|function| self.named(kind, function, None));
        if let Some(Named { work, is_builtin: false }) = defined {
            return work;
        }
        match self.calling_line(kind).or(defined) {
            Some(named) => named.work,
            None => self.work_without_site(kind),
        }
    }

    #[inline]
    pub(crate) fn job_work(&self, job: Address) -> WorkId {
        let callee = self.memory.callee_of_job(job);
        let function = callee.and_then(|callee| self.memory.function_behind(callee));
        let named = function.and_then(|function| self.named(kind::MICROTASK, function, None));
        named.map_or_else(|| self.work_without_site(kind::MICROTASK), |named| named.work)
    }

    pub(crate) fn script_work(&self, file: &str) -> WorkId {
        self.event_loop().recorder().work(kind::SCRIPT, &Site::at(file, 1))
    }

    pub fn work_without_site(&self, kind: &'static str) -> WorkId {
        let key = Key { kind: (kind.as_ptr() as Address, kind.len()), ..Key::default() };
        let mut known = self.sites.0.borrow_mut();
        known.entry(key).or_insert_with(|| self.intern(kind, &Site::default())).work
    }

    fn calling_line(&self, kind: &'static str) -> Option<Named> {
        let innermost = self.memory.call_at(self.memory.current_frame()?);
        std::iter::successors(innermost, |call| self.memory.call_at(call.caller))
            .take(DEEPEST_SEARCH)
            .filter_map(|call| self.named(kind, call.function?, Some(call.pc)))
            .find(|named| !named.is_builtin)
    }

    #[inline]
    fn named(&self, kind: &'static str, function: Compiled, pc: Option<Address>) -> Option<Named> {
        let code: Code = self.memory.read(function.code)?;
        let key = Key {
            kind: (kind.as_ptr() as Address, kind.len()),
            file_and_name: [code.file, code.name],
            line_and_column: [code.line, code.column],
            instruction: pc.map_or(0, |pc| pc.saturating_sub(code.start)),
        };
        if let Some(&named) = self.sites.0.borrow().get(&key) {
            return Some(named);
        }
        let site = self.memory.site(&code, self.memory.name_property(function), pc)?;
        let named = self.intern(kind, &site);
        key.file_and_name.iter().for_each(|&atom| self.pin_atom(atom));
        self.sites.0.borrow_mut().insert(key, named);
        Some(named)
    }

    fn intern(&self, kind: &'static str, site: &Site) -> Named {
        Named { work: self.event_loop().recorder().work(kind, site), is_builtin: is_builtin(site) }
    }
}
