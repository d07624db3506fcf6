//! Takes a JavaScript stack as code addresses, at any instant.
//!
//! V8's own walk serves a thread that runs. It leaves out the innermost function, finds nothing
//! during a collection, and cannot be used from outside on a thread that is blocked. For those the
//! probe follows the frame pointers itself, with checked reads.

use std::sync::Arc;

use lagtrace_recorder::{Origin, RequestId, Site};
use lagtrace_stacks::{Capture, Module, Registers, Snapshot, memory, native};

use crate::code_map;
use crate::requests::Owner;
use crate::sites::is_probes_own;
use crate::sys::imports::find;
use crate::sys::stack_sample::{self, MAX_FRAMES, Walker};
use crate::sys::v8::Isolate;

/// V8 keeps what its generated code needs at the start of the isolate.
const ISOLATE_WORDS: usize = 8 << 10;
/// The probe's own frames, between JavaScript and [`JsCapture::new`], take less than this.
const PROBES_STACK_BYTES: usize = 256 << 10;

/// Enough for Node's own C++, from the loop down to a cipher.
const NATIVE_STACK_BYTES: usize = 96 << 10;

/// What is read at the instant of a sample.
pub struct JsStack {
    /// Where the innermost function may be, the likeliest first.
    innermost: [usize; 3],
    /// What V8 found,
    callers: [usize; MAX_FRAMES],
    caller_count: usize,
    /// or else what [`follow_frames`] did.
    followed: [[usize; 2]; MAX_FRAMES],
    followed_count: usize,
    /// Taken only where no JavaScript is on the stack, as in a TLS handshake.
    native: Snapshot,
    /// How many promise jobs had run.
    pub microtasks: Option<u64>,
    pub request: Option<RequestId>,
}

impl JsStack {
    /// Innermost first, with the functions that were inlined.
    pub fn frames(&self, isolate: usize) -> Vec<Site> {
        let known = |candidates: &[usize]| code_map::first_known(isolate, candidates);
        let mut addresses = self.callers[..self.caller_count].to_vec();
        addresses
            .extend(self.followed[..self.followed_count].iter().filter_map(|pair| known(pair)));
        // Around a fast call into C++, V8 does find the innermost function.
        let is_missing = |innermost| {
            known(&addresses)
                .is_none_or(|first| !code_map::are_in_same_code(isolate, [innermost, first]))
        };
        if let Some(innermost) = known(&self.innermost)
            && is_missing(innermost)
        {
            addresses.insert(0, innermost);
        }
        let frames = code_map::frames(isolate, &addresses);
        if !frames.is_empty() {
            return frames;
        }
        let mut frames = native::sites(&self.native, Origin::Runtime);
        // The probe is a shared library, as an addon is, but no code that its user could change.
        frames.retain(|site| !site.file.as_deref().is_some_and(is_probes_own));
        frames
    }
}

pub struct JsCapture {
    walker: Walker,
    /// The address of V8's record of the frame through which JavaScript has called native code.
    exit_frame: Option<usize>,
    microtask_counter: Option<usize>,
    c_library: Option<Module>,
    owner: Arc<Owner>,
}

impl JsCapture {
    /// Call it from a function that JavaScript has called.
    pub fn new(isolate: Isolate, owner: Arc<Owner>) -> Option<Self> {
        Some(Self {
            walker: Walker::new(isolate)?,
            c_library: find(c"writev").and_then(|function| Module::at(function as usize)),
            exit_frame: find_exit_frame(isolate),
            microtask_counter: isolate.remote().microtask_counter(),
            owner,
        })
    }

    pub fn sees_blocked_stacks(&self) -> bool {
        self.exit_frame.is_some()
    }

    /// Reads what does not depend on the stack, and gives the exit frame if there is one.
    fn begin(&self, into: &mut JsStack) -> Option<usize> {
        into.microtasks = self.microtask_counter.and_then(memory::word).map(|count| count as u64);
        (into.innermost, into.caller_count, into.followed_count) = ([0; 3], 0, 0);
        into.native.clear();
        into.request = self.owner.sample();
        self.exit_frame.and_then(memory::word).filter(|&fp| fp != 0)
    }
}

impl Capture for JsCapture {
    type Stack = JsStack;

    fn room(&self) -> JsStack {
        JsStack {
            innermost: [0; 3],
            callers: [0; MAX_FRAMES],
            caller_count: 0,
            followed: [[0; 2]; MAX_FRAMES],
            followed_count: 0,
            native: Snapshot::with_room(NATIVE_STACK_BYTES),
            microtasks: None,
            request: None,
        }
    }

    fn running(&self, registers: &Registers, into: &mut JsStack) {
        let exit_frame = self.begin(into);
        into.caller_count = self.walker.walk(registers, &mut into.callers);
        let Some(fp) = exit_frame.or(registers.fp) else { return };
        if exit_frame.is_none() {
            // Many of V8's built-in routines make no frame, so the innermost frame is their caller's.
            let interpreted = Frame::at(fp).and_then(|frame| frame.bytecode_address());
            let leaf_caller = registers.return_address_of_leaf();
            into.innermost = [registers.pc, leaf_caller.unwrap_or(0), interpreted.unwrap_or(0)];
        }
        if into.caller_count == 0 {
            into.followed_count = follow_frames(fp, &mut into.followed);
        }
        // Most samples without JavaScript are in a system call, whose stack is not worth its cost.
        let is_in_c_library =
            self.c_library.as_ref().is_some_and(|library| library.holds(registers.pc));
        if into.caller_count == 0 && exit_frame.is_none() && !is_in_c_library {
            into.native.fill(registers, usize::MAX);
        }
    }

    fn blocked(&self, _: &Registers, into: &mut JsStack) {
        if let Some(fp) = self.begin(into) {
            into.followed_count = follow_frames(fp, &mut into.followed);
        }
    }
}

/// The words around a frame pointer. The first four mean something only in an interpreted frame.
struct Frame {
    bytecode_offset: usize,
    bytecode: usize,
    function: usize,
    context: usize,
    caller: usize,
    return_address: usize,
}

impl Frame {
    fn at(fp: usize) -> Option<Self> {
        let [bytecode_offset, bytecode, _, function, context, caller, return_address] =
            memory::words(fp.checked_sub(5 * size_of::<usize>())?)?;
        Some(Self { bytecode_offset, bytecode, function, context, caller, return_address })
    }

    /// Where the interpreter is, if this looks like one of its frames.
    fn bytecode_address(&self) -> Option<usize> {
        let are_objects =
            [self.bytecode, self.function, self.context].iter().all(|word| word & 7 == 1);
        let offset = crate::heap::small_integer(self.bytecode_offset)?;
        are_objects.then(|| self.bytecode.wrapping_add_signed(offset as isize))
    }
}

/// Fills in two addresses for each frame that called the one at `fp`: one for if it runs machine
/// code, and one for if it is interpreted. Says how many frames there are.
fn follow_frames(mut fp: usize, into: &mut [[usize; 2]]) -> usize {
    let Some(mut frame) = Frame::at(fp) else { return 0 };
    for (count, slot) in into.iter_mut().enumerate() {
        let Some(caller) = Frame::at(frame.caller).filter(|_| frame.caller > fp) else {
            return count;
        };
        *slot = [frame.return_address, caller.bytecode_address().unwrap_or(0)];
        (fp, frame) = (frame.caller, caller);
    }
    into.len()
}

/// Finds the field from which [`follow_frames`] sees what V8 sees. That checks the frame layout too.
fn find_exit_frame(isolate: Isolate) -> Option<usize> {
    // Under the inspector, many frames of C++ lie between the outer ones.
    let mut expected = [0; 2];
    let expected = stack_sample::callers(isolate, &mut expected);
    let here = memory::stack_address();
    let leads_there = |&fp: &usize| {
        let mut found = [[0; 2]; 32];
        let count = follow_frames(fp, &mut found);
        !expected.is_empty()
            && expected.iter().all(|address| found[..count].as_flattened().contains(address))
    };
    let words = memory::copy_words(isolate.id(), ISOLATE_WORDS);
    let index = words
        .iter()
        .position(|fp| (here..here + PROBES_STACK_BYTES).contains(fp) && leads_there(fp))?;
    Some(isolate.id() + index * size_of::<usize>())
}
