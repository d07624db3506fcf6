//! V8's own walk over the stack, which it has made for signal handlers.

use lagtrace_stacks::{Registers, ThreadId};

use super::imports::imports;
use super::v8::{Isolate, RawIsolate};

pub const MAX_FRAMES: usize = 256;

/// A `v8::RegisterState`.
#[derive(Default)]
#[repr(C)]
pub struct RegisterState {
    pc: usize,
    sp: usize,
    fp: usize,
    link: usize,
    callee_saved: usize,
}

/// Room for a `v8::SampleInfo`.
#[derive(Default)]
#[repr(C)]
pub struct SampleInfo {
    frames: usize,
    others: [usize; 15],
}

imports! {
    Api {
        c"_ZN2v87Isolate14GetStackSampleERKNS_13RegisterStateEPPvmPNS_10SampleInfoE" fn sample(RawIsolate, &RegisterState, *mut usize, usize, &mut SampleInfo);
    }
}

/// Walks one isolate's stack. The sampler that holds it is stopped before the isolate goes.
pub struct Walker {
    isolate: usize,
    thread: ThreadId,
    api: &'static Api,
}

impl Walker {
    pub fn new(isolate: Isolate) -> Option<Self> {
        Some(Self { isolate: isolate.id(), thread: ThreadId::current(), api: Api::get()? })
    }

    /// Fills in the addresses that the running function will return through, and says how many
    /// there are. On any thread but the isolate's there are none.
    pub fn walk(&self, registers: &Registers, into: &mut [usize]) -> usize {
        if ThreadId::current() != self.thread {
            return 0;
        }
        let (fp, link) = (registers.fp.unwrap_or(0), registers.link.unwrap_or(0));
        let state = RegisterState { pc: registers.pc, sp: registers.sp, fp, link, callee_saved: 0 };
        // SAFETY: the isolate is this thread's, and alive.
        unsafe { self.api.walk(self.isolate as RawIsolate, &state, into) }
    }
}

impl Api {
    /// # Safety
    /// `isolate` must be the calling thread's, and alive.
    unsafe fn walk(&self, isolate: RawIsolate, state: &RegisterState, into: &mut [usize]) -> usize {
        let mut info = SampleInfo::default();
        // SAFETY: V8 checks the registers, and writes no more frames than it is told.
        unsafe { (self.sample)(isolate, state, into.as_mut_ptr(), into.len(), &mut info) };
        info.frames.min(into.len())
    }
}

/// The code addresses of the JavaScript that has called into native code on this thread.
pub fn callers(isolate: Isolate, into: &mut [usize]) -> &[usize] {
    let sp = lagtrace_stacks::memory::stack_address();
    let state = RegisterState { pc: callers as *const () as usize, sp, ..RegisterState::default() };
    // SAFETY: an `Isolate` is its thread's. V8 starts from its record of the last exit from JavaScript.
    let count = Api::get().map_or(0, |api| unsafe { api.walk(isolate.raw, &state, into) });
    &into[..count]
}
