//! Two ways to read the engine's structs: trusting their pointers, or having the kernel check them.
#![allow(unsafe_code)]

use std::mem::{MaybeUninit, offset_of};
use std::ptr;

use rquickjs::qjs::{self, JSValue};

use super::layout::{self, Address};

/// A type that any bytes make a value of.
///
/// # Safety
///
/// It must hold nothing but integers and raw pointers.
pub unsafe trait Plain {}

macro_rules! plain {
    ($($name:ty),*) => { $(
        // SAFETY: these hold only integers and `JSValue`s, which are a union of such and a tag.
        unsafe impl Plain for $name {}
    )* };
}
plain!(Address, JSValue, layout::AsyncCall, layout::AsyncGenerator, layout::Code, layout::Frame);
plain!(layout::Job, layout::NativeClosure, layout::Object, layout::RuntimeHead, layout::Text);
plain!(layout::BlockHeader, layout::Class, layout::Resolver, layout::ResolverPair);

/// Reads the memory of one runtime.
#[derive(Clone, Copy)]
pub struct Memory {
    runtime: Address,
    tables: Address,
    state: Address,
    checked: bool,
}

impl Memory {
    /// Finds the runtime's fields by values that its API put into them. The fields before them
    /// vary with the platform.
    ///
    /// # Safety
    ///
    /// The runtime must never be freed, and must hold `info` and `interrupt_handler`. Until made
    /// [`checked`](Self::checked), the result may be used only on the runtime's thread, outside
    /// signal handlers, and on addresses that lead from the runtime or from a live value.
    pub unsafe fn of(runtime: *mut qjs::JSRuntime, info: Address, handler: Address) -> Self {
        let mut memory = Self { runtime: runtime as Address, tables: 0, state: 0, checked: false };
        let find = |wanted| {
            let mut fields = (memory.runtime..).step_by(size_of::<Address>());
            fields.find(|&field| memory.read::<Address>(field) == Some(wanted)).unwrap_or_default()
        };
        (memory.tables, memory.state) =
            (find(info), find(handler) - offset_of!(layout::RuntimeState, interrupt_handler));
        memory
    }

    /// For reading while the engine is in mid-step: a wild pointer gives `None`, not a crash.
    pub fn checked(self) -> Self {
        Self { checked: true, ..self }
    }

    #[inline]
    pub fn read<T: Plain>(&self, address: Address) -> Option<T> {
        let mut value = MaybeUninit::<T>::uninit();
        // SAFETY: `value` has room for the bytes, and any bytes make a `T`.
        unsafe {
            self.copy(address, value.as_mut_ptr().cast(), size_of::<T>())
                .then(|| value.assume_init())
        }
    }

    pub fn bytes(&self, address: Address, length: usize) -> Option<Vec<u8>> {
        /// Above any real table or function; a length read from freed memory may be anything.
        const LONGEST: usize = 1 << 26;
        let mut bytes = (length <= LONGEST).then(|| vec![0; length])?;
        // SAFETY: `bytes` has room for `length` bytes.
        unsafe { self.copy(address, bytes.as_mut_ptr(), length) }.then_some(bytes)
    }

    /// # Safety
    ///
    /// `to` must have room for `length` bytes.
    #[inline]
    unsafe fn copy(&self, from: Address, to: *mut u8, length: usize) -> bool {
        if from == 0 {
            return false;
        }
        // SAFETY: the caller vouches for `to`. The kernel checks `from`, or else the contract of
        // `Memory::of` makes it a live struct.
        unsafe {
            if self.checked {
                to.write_bytes(0, length);
                return lagtrace_stacks::memory::read(
                    from,
                    std::slice::from_raw_parts_mut(to, length),
                ) == length;
            }
            ptr::copy_nonoverlapping(from as *const u8, to, length);
        }
        true
    }

    #[inline]
    pub fn allocated_bytes(&self) -> Option<usize> {
        self.read::<layout::RuntimeHead>(self.runtime).map(|head| head.malloc_size)
    }

    pub fn atom(&self, atom: u32) -> Option<Address> {
        let table: Address = self.read(self.tables + offset_of!(layout::RuntimeTables, atoms))?;
        self.read(table.wrapping_add(atom as usize * size_of::<Address>()))
    }

    #[inline]
    pub fn current_frame(&self) -> Option<Address> {
        self.read(self.state + offset_of!(layout::RuntimeState, current_frame))
    }

    /// Where the engine describes one of its classes.
    pub fn class_entry(&self, class: u16) -> Option<Address> {
        let table: Address = self.read(self.tables + offset_of!(layout::RuntimeTables, classes))?;
        let entry = table + usize::from(class) * size_of::<layout::Class>();
        (self.read::<layout::Class>(entry)?.number == u32::from(class)).then_some(entry)
    }

    #[inline]
    pub fn next_job(&self) -> Option<Address> {
        self.job_at_end(offset_of!(layout::Link, next))
    }

    pub fn last_job(&self) -> Option<Address> {
        self.job_at_end(offset_of!(layout::Link, previous))
    }

    #[inline]
    fn job_at_end(&self, link: usize) -> Option<Address> {
        let list = self.state + offset_of!(layout::RuntimeState, jobs);
        self.read(list + link).filter(|&job| job != list)
    }
}

/// What `value` points to, if it has that tag.
#[inline]
pub fn pointee(value: JSValue, tag: i32) -> Option<Address> {
    // SAFETY: both only take the value apart.
    unsafe {
        (qjs::JS_VALUE_GET_TAG(value) == tag).then(|| qjs::JS_VALUE_GET_PTR(value) as Address)
    }
}
