//! The state of a response or a client's request, which is its `_message`.

use std::cell::{Cell, RefCell};

use rquickjs::Exception;

use crate::library::http::Writer;
use crate::quickjs::{Instance, RawValue, Result, ValueCell, atom, context, native_class};

#[derive(Default)]
pub struct Message {
    pub writer: RefCell<Writer>,
    /// The server's connection, until the exchange is over.
    pub connection: ValueCell,
    pub headers_sent: Cell<bool>,
    /// `end` has come before the head, so the body's length is known.
    pub is_whole: Cell<bool>,
    pub ended: Cell<bool>,
    /// The system has taken all of it.
    pub finished: Cell<bool>,
    pub destroyed: Cell<bool>,
    pub closed: Cell<bool>,
}
native_class!(Message, connection);

impl Message {
    /// The state of an `OutgoingMessage`.
    #[inline]
    pub fn of(outgoing: &RawValue) -> Result<Instance<Self>> {
        Instance::of(&outgoing.get(atom!("_message"))?)
            .ok_or_else(|| Exception::throw_type(&context::ctx(), "this is not an OutgoingMessage"))
    }
}
