//! The methods of `OutgoingMessage` and `ServerResponse` that every reply goes through.

use std::borrow::Cow;

use rquickjs::TypedArray;

use super::connection::Connection;
use super::headers;
use super::message::Message;
use super::toolkit::Toolkit;
use crate::library::bytes::Bytes;
use crate::library::http::Terms;
use crate::quickjs::{Call, Instance, RawValue, Result, atom, context};

const STATUS_CODES: std::ops::RangeInclusive<i32> = 100..=999;

#[inline]
fn connection_of(message: &Message) -> Option<Instance<Connection>> {
    Instance::of(&message.connection.get())
}

/// `response.writeHead(status[, reason][, headers])`.
pub fn write_head(kit: &Toolkit, call: &Call) -> Result<RawValue> {
    let (js, response) = (kit.js, call.this);
    let message = &*Message::of(response)?;
    headers::check_unsent(js, message, "write")?;
    let status = call[0].to_integer()?;
    if !STATUS_CODES.contains(&status) {
        let text = format!("Invalid status code: {}", call[0].to_text()?.lossy());
        return Err(js.throw_coded("RangeError", "ERR_HTTP_INVALID_STATUS_CODE", text));
    }
    if call[1].is_string() {
        response.set(atom!("_statusMessage"), call[1].clone())?;
    }
    let first_line = first_line(kit, response, status)?;
    let more_headers = if call[1].is_string() || call[2].is_truthy() { &call[2] } else { &call[1] };
    if more_headers.is_truthy() {
        response.invoke(atom!("_addHeaders"), std::slice::from_ref(more_headers))?;
    }

    let connection = connection_of(message);
    let terms = terms(kit, response, status, connection.as_deref(), message.is_whole.get())?;
    let keep_alive = start(message, &first_line, &terms);
    if keep_alive != terms.keep_alive {
        response.set(atom!("shouldKeepAlive"), keep_alive.into())?;
    }
    if response.get(atom!("statusCode"))?.as_number() != Some(status.into()) {
        response.set(atom!("statusCode"), status.into())?;
    }
    if let Some(connection) = connection
        && !terms.is_whole
        && message.writer.borrow().is_event_stream()
    {
        connection.open_stream();
    }
    Ok(response.clone())
}

/// Fixes the head, and says whether the connection may stay open afterwards.
#[inline]
pub fn start(message: &Message, first_line: &str, terms: &Terms) -> bool {
    message.headers_sent.set(true);
    message.writer.borrow_mut().start(first_line, terms)
}

#[inline]
fn first_line(kit: &Toolkit, response: &RawValue, status: i32) -> Result<Cow<'static, str>> {
    let reason = response.get(atom!("_statusMessage"))?;
    if !reason.is_truthy() {
        return kit.status_line(status).map(Cow::Borrowed);
    }
    let reason = RawValue::string(&reason.to_text()?.lossy())?;
    headers::checked_value(kit.js, "statusMessage", &reason)?;
    Ok(format!("HTTP/1.1 {status} {}\r\n", reason.to_text()?.lossy()).into())
}

#[inline]
fn terms(
    kit: &Toolkit,
    response: &RawValue,
    status: i32,
    connection: Option<&Connection>,
    is_whole: bool,
) -> Result<Terms> {
    let request = response.get(atom!("req"))?;
    let is_head = request.get(atom!("method"))?.is(&kit.methods["HEAD"]);
    let keep_alive_ms =
        connection.map_or(Ok(0.0), |connection| connection.setting(atom!("keepAliveTimeout")))?;
    Ok(Terms {
        has_body: !is_head && !matches!(status, ..200 | 204 | 304),
        is_whole,
        peer_is_1_1: request.get(atom!("httpVersionMinor"))?.as_number() == Some(1.0),
        keep_alive: response.get(atom!("shouldKeepAlive"))?.is_truthy(),
        keep_alive_seconds: (keep_alive_ms > 0.0).then_some((keep_alive_ms / 1000.0) as u32),
        send_date: response.get(atom!("sendDate"))?.is_truthy(),
    })
}

/// `message.end([data[, encoding]][, callback])`.
pub fn end(kit: &Toolkit, call: &Call) -> Result<RawValue> {
    let (outgoing, nothing) = (call.this, &RawValue::UNDEFINED);
    let message = &*Message::of(outgoing)?;
    let (data, encoding, callback) = match (call[0].is_function(), call[1].is_function()) {
        (true, _) => (nothing, nothing, &call[0]),
        (_, true) => (&call[0], nothing, &call[1]),
        _ => (&call[0], &call[1], &call[2]),
    };
    let chunk = if !data.is_truthy() {
        RawValue::string("")?
    } else if data.is_string() && encoding.is_undefined() {
        data.clone()
    } else {
        outgoing.invoke(atom!("_toChunk"), &[data.clone(), encoding.clone()])?
    };
    if message.ended.get() {
        outgoing.invoke(atom!("_endAgain"), &[data.clone(), callback.clone()])?;
        return Ok(outgoing.clone());
    }
    if callback.is_truthy() {
        outgoing.invoke(atom!("once"), &[RawValue::string("finish")?, callback.clone()])?;
    }
    if !message.headers_sent.get() {
        message.is_whole.set(true);
        outgoing.invoke(atom!("_startMessage"), std::slice::from_ref(&chunk))?;
    }
    message.ended.set(true);
    if !message.destroyed.get() {
        let bytes = Bytes::of(&chunk)?.with(|piece| message.writer.borrow_mut().frame(piece, true));
        send_last(kit, outgoing, message, &bytes)?;
    }
    Ok(outgoing.clone())
}

#[inline]
fn send_last(kit: &Toolkit, outgoing: &RawValue, message: &Message, bytes: &[u8]) -> Result<()> {
    let sent = connection_of(message).map_or(Ok(0), |connection| connection.try_write(bytes))?;
    if sent > 0 && sent == bytes.len() {
        kit.js.call_in_tick(
            kit.finish_work,
            outgoing.get(atom!("_finish"))?,
            outgoing.clone(),
            Box::default(),
        );
        return Ok(());
    }
    let rest = RawValue::of(TypedArray::<u8>::new_copy(context::ctx(), &bytes[sent..]))?;
    outgoing.invoke(atom!("_sendLast"), &[rest]).map(drop)
}

/// The system has taken the whole message.
pub fn finish(kit: &Toolkit, outgoing: &RawValue) -> Result<()> {
    let message = &*Message::of(outgoing)?;
    let connection = connection_of(message);
    message.finished.set(true);
    if connection.is_some() {
        outgoing.set(atom!("socket"), RawValue::NULL)?;
    }
    kit.emitters.emit_if_heard(outgoing, &kit.finish_event, &[])?;
    connection.map_or(Ok(()), |connection| connection.end_exchange(outgoing, message))
}
