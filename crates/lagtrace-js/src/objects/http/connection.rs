//! One client of an HTTP server. `js/internal/http/connection.js` deals with what goes wrong.
//!
//! Its requests are served one at a time, and the next is not parsed until the system has taken the
//! whole response before it. With a cap on what is read ahead, that bounds the memory a client can hold.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use rquickjs::ArrayBuffer;

use super::deadline::Deadline;
use super::message::Message;
use super::parts;
use super::recording::Recording;
use super::toolkit::{ServerClasses, Toolkit};
use crate::library::http::{BAD_METHOD, Failure, Head, Parser, Part, Role, Start};
use crate::objects::socket::Socket;
use crate::quickjs::{Atom, Instance, RawValue, Result, ValueCell, atom, context, native_class};

const MAX_READ_AHEAD: usize = 64 * 1024;

/// An idle connection outlives the time that it announces by this many milliseconds, so that a
/// client's last-moment request is not reset.
const KEEP_ALIVE_GRACE: f64 = 1000.0;

#[derive(Clone, Copy, PartialEq)]
enum Stage {
    AwaitingHead,
    Exchanging,
    Idle,
    Over,
}

pub struct Connection {
    kit: &'static Toolkit,
    classes: &'static ServerClasses,
    /// The `Connection` in JavaScript, until the connection is released.
    delegate: ValueCell,
    server: RawValue,
    socket: RawValue,
    handle: Instance<Socket>,
    parser: RefCell<Parser>,
    stage: Cell<Stage>,
    /// The request whose body is still coming.
    pub request: ValueCell,
    /// The response that is not yet sent.
    pub response: ValueCell,
    /// The program is not reading the body as fast as it comes.
    pub is_request_full: Cell<bool>,
    is_paused: Cell<bool>,
    requests_served: Cell<u32>,
    deadline: Rc<Deadline>,
    recording: Rc<Recording>,
}
native_class!(Connection, delegate, server, socket, handle, request, response);

/// A part of the input, no longer borrowed from the parser.
enum Step {
    Request {
        method: &'static str,
        url: RawValue,
        header_lines: RawValue,
        request: RawValue,
        head: Head,
    },
    Body(RawValue),
    BodyEnd {
        trailer_lines: RawValue,
    },
    Incomplete {
        is_begun: bool,
    },
    Failed(Failure),
}

impl Instance<Connection> {
    pub fn accept(
        kit: &'static Toolkit,
        classes: &'static ServerClasses,
        delegate: RawValue,
        server: RawValue,
        socket: RawValue,
    ) -> Result<Self> {
        let max_head = server.get(atom!("maxHeaderSize"))?.as_number().unwrap_or_default();
        let connection = Connection {
            kit,
            classes,
            delegate: ValueCell::new(delegate),
            handle: socket.get(atom!("_native"))?.to_value().get()?,
            server,
            socket,
            parser: Parser::new(Role::Server, max_head as usize).into(),
            stage: Stage::AwaitingHead.into(),
            request: ValueCell::default(),
            response: ValueCell::default(),
            is_request_full: false.into(),
            is_paused: false.into(),
            requests_served: 0.into(),
            deadline: Deadline::new(kit.js),
            recording: Recording::new(kit.js),
        };
        let this = Self::new(&RawValue::NULL, connection)?;
        let (reader, timed) = (this.clone(), this.clone());
        this.handle.consumer.replace(Some(Rc::new(move |bytes| reader.receive(bytes))));
        this.deadline.when_missed(move || _ = kit.js.end_callback(timed.on_deadline()));
        this.await_head()?;
        Ok(this)
    }

    fn receive(&self, bytes: &[u8]) -> Result<()> {
        let connection = &**self;
        if connection.stage.get() == Stage::Over {
            return Ok(());
        }
        connection.recording.note_read(connection.request.is_set());
        if connection.parser.borrow_mut().push(bytes) > MAX_READ_AHEAD {
            connection.set_paused(true);
        }
        self.advance()
    }

    /// Hands the program as much of the input as it is ready for.
    pub fn advance(&self) -> Result<()> {
        let connection = &**self;
        while connection.wants_input() {
            match connection.next_step()? {
                Step::Request { method, url, header_lines, request, head } => {
                    connection.recording.begin(method, url, header_lines);
                    self.begin_exchange(request, method, &head)?;
                }
                Step::Body(buffer) => {
                    let chunk = connection.classes.buffer.construct(&[buffer])?;
                    let has_room = connection.request.get().invoke(atom!("_push"), &[chunk])?;
                    connection.is_request_full.set(!has_room.is_truthy());
                }
                Step::BodyEnd { trailer_lines } => connection.end_body(trailer_lines)?,
                Step::Failed(failure) => {
                    connection.tell_delegate(atom!("onParseError"), &[parts::failure(failure)?])?;
                }
                Step::Incomplete { is_begun } => {
                    connection.set_paused(false);
                    if is_begun && connection.stage.get() == Stage::Idle {
                        connection.await_head()?;
                    }
                    break;
                }
            }
        }
        Ok(())
    }

    fn begin_exchange(&self, request: RawValue, method: &str, head: &Head) -> Result<()> {
        let connection = &**self;
        let Connection { kit, server, .. } = connection;
        if head.has_body || !head.is_1_1 {
            request.invoke(atom!("_begin"), &[parts::flags(head), connection.delegate.get()])?;
        }
        if (head.upgrade || method == "CONNECT")
            && connection.tell_delegate(atom!("tryHandOver"), std::slice::from_ref(&request))?
        {
            return Ok(());
        }

        connection.stage.set(Stage::Exchanging);
        if head.has_body {
            connection.deadline.set(connection.setting(atom!("requestTimeout"))?);
            connection.request.set(request.clone());
        } else {
            connection.deadline.set(0.0);
        }
        let message = Message { connection: ValueCell::new(self.to_raw()), ..Message::default() };
        let message = Instance::new(&RawValue::NULL, message)?.to_raw();
        let response = connection.classes.responses.make([
            message,
            request.clone(),
            connection.socket.clone(),
        ])?;
        connection.response.set(response.clone());
        connection.requests_served.update(|count| count.saturating_add(1));
        let limit = connection.setting(atom!("maxRequestsPerSocket"))?;
        if !head.keep_alive || f64::from(connection.requests_served.get()) == limit {
            response.set(atom!("shouldKeepAlive"), false.into())?;
        }

        let exchange = [request, response];
        if head.is_1_1 {
            if !head.has_host && connection.tell_delegate(atom!("refuseWithoutHost"), &exchange)? {
                return Ok(());
            }
            if head.has_expect && connection.tell_delegate(atom!("answerExpectation"), &exchange)? {
                return Ok(());
            }
        }
        kit.emitters.emit(server, &kit.request_event, &exchange).map(drop)
    }

    /// The system has taken the whole response.
    pub fn end_exchange(&self, response: &RawValue, message: &Message) -> Result<()> {
        let connection = &**self;
        connection.recording.answered(&connection.handle, status_of(response)?);
        connection.response.take();
        // What the program left unread must be got out of the way of the next request.
        let request = response.get(atom!("req"))?;
        if (connection.request.is_set() || request.get(atom!("_events"))?.is_truthy())
            && request.get(atom!("readableFlowing"))?.is_null()
        {
            request.invoke(atom!("resume"), &[])?;
        }
        if !response.get(atom!("shouldKeepAlive"))?.is_truthy() {
            connection.stage.set(Stage::Over);
            connection.socket.invoke(atom!("destroySoon"), &[])?;
        } else if !connection.request.is_set() {
            connection.become_idle()?;
        }
        connection.close_response(response, message)?;
        self.advance()
    }
}

impl Connection {
    /// Sends what the system takes right now, unless that would overtake the socket's own queue.
    #[inline]
    pub fn try_write(&self, bytes: &[u8]) -> Result<usize> {
        for obstacle in [atom!("writableLength"), atom!("writableCorked"), atom!("writableEnded")] {
            if self.socket.get(obstacle)?.is_truthy() {
                return Ok(0);
            }
        }
        self.handle.note_activity()?;
        let sent = self.handle.try_write(self.kit.js.event_loop(), bytes);
        self.handle.count_sent(sent);
        Ok(sent)
    }

    /// A number that the server has, or 0.
    #[inline]
    pub fn setting(&self, name: Atom) -> Result<f64> {
        Ok(self.server.get(name)?.as_number().unwrap_or_default())
    }

    /// For the trace, the request ends with the head of its reply.
    pub fn open_stream(&self) {
        self.recording.end_with_head(&self.handle);
    }

    pub fn is_idle(&self) -> bool {
        match self.stage.get() {
            Stage::AwaitingHead => self.handle.bytes_read.get() == 0,
            stage => stage == Stage::Idle,
        }
    }

    /// Whether the end of the input would cut a request short.
    pub fn is_amid_request(&self) -> bool {
        let is_amid_body = self.request.is_set() && !self.is_request_full.get();
        is_amid_body || (self.stage.get() == Stage::AwaitingHead && !self.is_idle())
    }

    /// Serves nothing more. Returns false if that was so already.
    pub fn give_up(&self) -> Result<bool> {
        if self.stage.replace(Stage::Over) == Stage::Over {
            return Ok(false);
        }
        // If a `clientError` listener leaves the socket open, this closes it.
        self.deadline.set(self.setting(atom!("headersTimeout"))?);
        Ok(true)
    }

    /// Lets go of the socket, and returns what was read and not parsed. It leaves no cycle behind,
    /// so that the connection is freed at once and not by a collection.
    pub fn release(&self) -> Vec<u8> {
        self.stage.set(Stage::Over);
        self.deadline.cancel();
        self.handle.consumer.take();
        self.delegate.take();
        self.set_paused(false);
        self.parser.borrow_mut().take_unparsed()
    }

    /// The socket has closed.
    pub fn abort(&self) -> Result<()> {
        let (request, response) = (self.request.take(), self.response.take());
        if response.is_undefined() {
            self.recording.aborted(0);
            if !request.is_undefined() {
                request.invoke(atom!("_abort"), &[])?;
            }
            return Ok(());
        }
        let message = Message::of(&response)?;
        self.recording.aborted(if message.headers_sent.get() { status_of(&response)? } else { 0 });
        response.get(atom!("req"))?.invoke(atom!("_abort"), &[])?;
        self.close_response(&response, &message)
    }

    #[inline]
    fn wants_input(&self) -> bool {
        let is_ready = if self.request.is_set() {
            !self.is_request_full.get()
        } else {
            !self.response.is_set()
        };
        is_ready && self.stage.get() != Stage::Over && self.handle.stream.get().is_some()
    }

    #[inline]
    fn next_step(&self) -> Result<Step> {
        let mut parser = self.parser.borrow_mut();
        Ok(match parser.next(false) {
            Ok(Part::Head { start: Start::Request { method, target }, fields, head }) => {
                let Some((method, method_string)) = self.kit.methods.get_key_value(method) else {
                    return Ok(Step::Failed(BAD_METHOD));
                };
                let (url, header_lines) = (RawValue::string(target)?, RawValue::string(&fields)?);
                let properties =
                    [self.socket.clone(), header_lines.clone(), method_string.clone(), url.clone()];
                Step::Request {
                    method,
                    url,
                    header_lines,
                    request: self.classes.requests.make(properties)?,
                    head,
                }
            }
            Ok(Part::Head { .. }) => unreachable!("a server's parser reads only requests"),
            Ok(Part::Body(bytes)) => {
                Step::Body(RawValue::of(ArrayBuffer::new_copy(context::ctx(), bytes))?)
            }
            Ok(Part::End(trailers)) => {
                Step::BodyEnd { trailer_lines: RawValue::string(&trailers)? }
            }
            Ok(Part::Incomplete(held)) => Step::Incomplete { is_begun: held > 0 },
            Err(failure) => Step::Failed(failure),
        })
    }

    fn end_body(&self, trailer_lines: RawValue) -> Result<()> {
        self.request.take().invoke(atom!("_complete"), &[trailer_lines])?;
        if !self.response.is_set() {
            return self.become_idle();
        }
        self.deadline.set(0.0);
        Ok(())
    }

    #[inline]
    fn close_response(&self, response: &RawValue, message: &Message) -> Result<()> {
        message.connection.take();
        message.destroyed.set(true);
        message.closed.set(true);
        self.kit.emitters.emit_if_heard(response, &self.kit.close_event, &[]).map(drop)
    }

    fn await_head(&self) -> Result<()> {
        self.stage.set(Stage::AwaitingHead);
        let limit = self.setting(atom!("headersTimeout"))?;
        self.deadline.set(if limit > 0.0 { limit } else { self.setting(atom!("requestTimeout"))? });
        Ok(())
    }

    #[inline]
    fn become_idle(&self) -> Result<()> {
        if self.stage.get() != Stage::Over {
            self.stage.set(Stage::Idle);
            let limit = self.setting(atom!("keepAliveTimeout"))?;
            self.deadline.set(if limit > 0.0 { limit + KEEP_ALIVE_GRACE } else { 0.0 });
        }
        Ok(())
    }

    fn on_deadline(&self) -> Result<()> {
        match self.stage.get() {
            Stage::Idle | Stage::Over => self.socket.invoke(atom!("destroy"), &[]).map(drop),
            _ => self.tell_delegate(atom!("onRequestTimeout"), &[]).map(drop),
        }
    }

    #[inline]
    fn set_paused(&self, is_paused: bool) {
        if self.is_paused.replace(is_paused) != is_paused {
            self.handle.set_reading(self.kit.js.event_loop(), !is_paused);
        }
    }

    fn tell_delegate(&self, method: Atom, arguments: &[RawValue]) -> Result<bool> {
        Ok(self.delegate.get().invoke(method, arguments)?.is_truthy())
    }
}

#[inline]
fn status_of(response: &RawValue) -> Result<u16> {
    Ok(response.get(atom!("statusCode"))?.to_integer()? as u16)
}
