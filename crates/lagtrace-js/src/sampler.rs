//! Samples the JavaScript stack.
//!
//! QuickJS's interrupt handler never fires inside a native call, and sees a stale line for the
//! innermost frame. So a sample copies the frames' addresses from outside the engine, and finds the
//! interpreter's position in the registers. The watchdog turns them into sites.

use lagtrace_recorder::{Look, Notes, Sampler, Site};
use lagtrace_stacks::{Capture, Registers, Sampling, ThreadId};

use crate::engine::Js;
use crate::quickjs::Memory;
use crate::quickjs::layout::{Address, Code};
use crate::sites::is_builtin;

const MAX_FRAMES: usize = 128;

pub(crate) fn start(js: Js) {
    let recorder = js.event_loop().recorder();
    if !recorder.is_on() || recorder.is_virtual() {
        return;
    }
    let memory = js.memory.checked();
    let sampling = Sampling::start(ThreadId::current(), FrameCopier(memory), recorder.notes());
    recorder.sample_with(JsSampler { memory, sampling });
}

struct JsSampler {
    memory: Memory,
    sampling: Sampling<FrameCopier>,
}

impl Sampler for JsSampler {
    fn look(&mut self, notes: &Notes, look: Look) {
        self.sampling.look(notes, look, |sample| {
            notes.sample(sample.moment, &sites(self.memory, sample.stack).unwrap_or_default());
        });
    }

    fn lets_watchdog_doze(&self) -> bool {
        true
    }
}

struct FrameCopier(Memory);

/// The addresses of a frame's code, name and position.
struct Frame {
    code: Address,
    name: Address,
    pc: Address,
}

impl Capture for FrameCopier {
    type Stack = Vec<Frame>;

    fn room(&self) -> Vec<Frame> {
        Vec::with_capacity(MAX_FRAMES)
    }

    fn running(&self, registers: &Registers, into: &mut Vec<Frame>) {
        into.clear();
        if copy_frames(self.0, &registers.general, into).is_none() {
            into.clear();
        }
    }
}

/// Stays within the room that `frames` has. Gives up on a frame that the engine is halfway through
/// pushing.
fn copy_frames(memory: Memory, registers: &[Address], frames: &mut Vec<Frame>) -> Option<()> {
    let mut frame = memory.current_frame()?;
    for depth in 0..MAX_FRAMES {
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
        let name = memory.name_property(function).unwrap_or(0);
        frames.push(Frame { code: function.code, name, pc: call.pc });
    }
    Some(())
}

/// Innermost first, without the runtime's own frames below the program's outermost.
fn sites(memory: Memory, frames: &[Frame]) -> Option<Vec<Site>> {
    let site = |&Frame { code, name, pc }: &Frame| {
        let code = memory.read(code).filter(|code: &Code| pc == 0 || code.holds(pc))?;
        memory.site(&code, Some(name), Some(pc))
    };
    let mut stack = frames.iter().map(site).collect::<Option<Vec<_>>>()?;
    if let Some(outermost) = stack.iter().rposition(|site| !is_builtin(site)) {
        stack.truncate(outermost + 1);
    }
    Some(stack)
}
