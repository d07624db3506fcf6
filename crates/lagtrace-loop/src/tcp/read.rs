//! Reading from a stream.

use std::cell::RefCell;
use std::rc::Rc;

use lagtrace_recorder::Ready;

use super::stream::Stream;
use crate::handle::Loop;
use crate::state::tcp::reader::{OnRead, Received};
use crate::state::tcp::stream::StreamState;

const READ_SIZE: usize = 64 * 1024;

/// Without a cap, one fast sender would keep the loop in the poll phase for ever.
const READS_PER_TURN: usize = 32;

impl Stream {
    /// Starts reading: `callback` runs in the poll phase for whatever arrives. It replaces any
    /// earlier callback.
    #[track_caller]
    pub fn read<F: FnMut(&Loop, Received<'_>) + 'static>(self, ev: &Loop, callback: F) {
        let name = ev.name::<F>("tcp.read");
        // The earlier callback ends up here, so that its captures are dropped outside the borrow.
        let mut callback = Some(OnRead { name, closure: Rc::new(RefCell::new(callback)) });
        self.update(ev, |state| {
            std::mem::swap(&mut state.reader.callback, &mut callback);
            state.reader.paused = false;
        });
    }

    /// Stops reading until [`resume`](Self::resume), so that TCP slows the sender down.
    pub fn pause(self, ev: &Loop) {
        self.update(ev, |state| state.reader.paused = true);
    }

    /// Goes on reading after [`pause`](Self::pause).
    pub fn resume(self, ev: &Loop) {
        self.update(ev, |state| state.reader.paused = false);
    }

    pub(super) fn serve_reads(self, ev: &Loop) {
        let mut buffer = std::mem::take(&mut ev.0.sockets.borrow_mut().read_buffer);
        buffer.resize(READ_SIZE, 0);
        for _ in (0..READS_PER_TURN).take_while(|_| !ev.is_stopping()) {
            let buffer = &mut buffer[..];
            let read = self.update(ev, |state| read_once(state, ev, buffer));
            let Some((callback, ready, received)) = read.flatten() else { break };
            ev.dispatch(callback.name, ready, || callback.closure.borrow_mut()(ev, received));
        }
        ev.0.sockets.borrow_mut().read_buffer = buffer;
    }
}

#[inline]
fn read_once<'a>(
    StreamState { socket, reader, writer, .. }: &mut StreamState<Loop>,
    ev: &Loop,
    buffer: &'a mut [u8],
) -> Option<(OnRead<Loop>, Ready, Received<'a>)> {
    if !reader.has_work() {
        return None;
    }
    ev.0.trace.take_over();
    let mut ready = Ready::Unknown;
    if let Some(arrivals) = ev.0.arrivals.get() {
        let arrived = reader.arrival(socket, arrivals).unwrap_or_else(|| ev.now());
        ev.0.last_arrival.set(arrived);
        ready = Ready::Since(arrived);
    }
    let received = reader.read(socket, buffer)?;
    let mut callback = reader.callback.clone()?;
    callback.name.request = writer.awaiting_answer;
    Some((callback, ready, received))
}
