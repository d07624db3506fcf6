//! The handle under a `net.Socket`.

use std::cell::{Cell, RefCell};
use std::io;
use std::rc::Rc;

use lagtrace_loop::{Loop, Stream};

use crate::quickjs::{RawValue, Result, ValueCell, native_class};

type Consumer = Rc<dyn Fn(&[u8]) -> Result<()>>;
type WriteWatcher = Box<dyn FnOnce(&[u8])>;

#[derive(Default)]
pub struct Socket {
    /// `None` before it connects, and once it is closed.
    pub stream: Cell<Option<Stream>>,
    pub bytes_read: Cell<u64>,
    /// Without a write that is under way, which the stream counts among its own.
    pub bytes_sent: Cell<u64>,
    /// The system reports an error only once, so it waits here for a write that has a callback.
    pub write_error: Cell<Option<io::Error>>,
    /// Takes the bytes that are read, so that JavaScript need not see them.
    pub consumer: RefCell<Option<Consumer>>,
    /// Sees the bytes of the next write before they go out.
    pub before_next_write: Cell<Option<WriteWatcher>>,
    /// A function that is called for each read and write, while the socket has a timeout.
    pub on_activity: ValueCell,
}
native_class!(Socket, on_activity);

impl Socket {
    #[inline]
    pub fn note_activity(&self) -> Result<()> {
        if self.on_activity.is_set() {
            self.on_activity.get().call(&RawValue::UNDEFINED, &[])?;
        }
        Ok(())
    }

    /// Sends what the system takes right now, and says how much that was.
    pub fn try_write(&self, ev: &Loop, bytes: &[u8]) -> usize {
        if let Some(watcher) = self.before_next_write.take() {
            watcher(bytes);
        }
        let outcome = match (self.write_error.take(), self.stream.get()) {
            (Some(error), _) => Err(error),
            (None, Some(stream)) => stream.try_write(ev, bytes),
            (None, None) => Ok(0),
        };
        outcome.unwrap_or_else(|error| {
            self.write_error.set(Some(error));
            0
        })
    }

    pub fn count_sent(&self, length: usize) {
        self.bytes_sent.update(|total| total + length as u64);
    }

    pub fn set_reading(&self, ev: &Loop, is_reading: bool) {
        match self.stream.get() {
            Some(stream) if is_reading => stream.resume(ev),
            Some(stream) => stream.pause(ev),
            None => {}
        }
    }
}
