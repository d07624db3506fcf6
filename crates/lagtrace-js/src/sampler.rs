//! Samples the JavaScript stack inside long callbacks.
//!
//! QuickJS's interrupt handler never fires inside a native call, and sees a stale line for the
//! innermost frame. So the watchdog stops the thread with a signal instead. The handler copies the
//! frames' addresses and finds the interpreter's position in the registers. The watchdog turns
//! them into sites.

use lagtrace_recorder::{Notes, Site};

use crate::engine::layout::{Address, Code};
use crate::engine::{Js, Memory};
use crate::sites::is_builtin;
use crate::sys::{Interrupter, REPORT_WORDS};

/// The addresses of a frame's code, name and position.
const FRAME_WORDS: usize = 3;

pub(crate) fn start(js: Js) {
    let recorder = js.event_loop().recorder();
    if !recorder.is_on() {
        return;
    }
    let memory = js.memory.checked();
    match Interrupter::for_this_thread(move |registers, words| capture(memory, registers, words)) {
        Ok(interrupter) => recorder.sample_with(move |notes: &Notes, _| {
            if let Some((at, words)) = interrupter.interrupt()
                && let Some(stack) = sites(memory, &words)
            {
                notes.sample(at, &stack, false);
            }
        }),
        Err(error) => recorder.notes().caveat(&format!("No stacks were sampled: {error}.")),
    }
}

/// Runs in the signal handler, so it neither allocates nor locks. Gives up on a frame that the
/// engine is halfway through pushing.
fn capture(
    memory: Memory,
    registers: &[Address],
    words: &mut [Address; REPORT_WORDS],
) -> Option<usize> {
    let (slots, _) = words.as_chunks_mut::<FRAME_WORDS>();
    let (mut frame, mut count) = (memory.current_frame()?, 0);
    for depth in 0..slots.len() {
        if frame == 0 {
            break;
        }
        let mut call = memory.call_at(frame)?;
        frame = call.caller;
        let Some(function) = call.function else { continue };
        if depth == 0 {
            let code: Code = memory.read(function.code)?;
            let live = registers.iter().copied().filter(|&register| code.holds(register)).max();
            call.pc = live.unwrap_or(call.pc);
        }
        slots[count] = [function.code, memory.name_property(function).unwrap_or(0), call.pc];
        count += 1;
    }
    Some(count * FRAME_WORDS)
}

/// Innermost first, without the runtime's own frames below the program's outermost.
fn sites(memory: Memory, words: &[Address]) -> Option<Vec<Site>> {
    let site = |&[code, name, pc]: &[Address; FRAME_WORDS]| {
        let code = memory.read(code).filter(|code: &Code| pc == 0 || code.holds(pc))?;
        memory.site(&code, Some(name), Some(pc))
    };
    let mut stack = words.as_chunks().0.iter().map(site).collect::<Option<Vec<_>>>()?;
    if let Some(outermost) = stack.iter().rposition(|site| !is_builtin(site)) {
        stack.truncate(outermost + 1);
    }
    Some(stack).filter(|stack| !stack.is_empty())
}
