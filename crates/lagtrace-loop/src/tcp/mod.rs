//! TCP listeners and streams.

pub mod listener;
mod read;
pub mod stream;
mod write;

use self::listener::Listener;
use self::stream::Stream;
use crate::handle::Loop;

impl Loop {
    pub(crate) fn serve_ready_sockets(&self) {
        let ready = self.0.sockets.borrow().ready.len();
        for _ in 0..ready {
            let next = self.next_unless_stopping(|| self.0.sockets.borrow_mut().ready.pop_front());
            let Some(token) = next else { break };
            let is_stream = self.0.sockets.borrow().streams.contains_key(&token);
            if is_stream { Stream(token).serve(self) } else { Listener(token).serve(self) }
        }
    }
}
