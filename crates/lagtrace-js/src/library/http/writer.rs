//! Lays out one HTTP/1 message, with the headers that Node adds and in Node's order.

use std::cell::RefCell;
use std::time::{SystemTime, UNIX_EPOCH};

use super::fields::{FieldValue, Fields, write_latin1, write_line};

/// What the headers that are added depend on, apart from the program's own headers.
pub struct Terms {
    pub has_body: bool,
    /// The first piece of the body will also be the last.
    pub is_whole: bool,
    pub peer_is_1_1: bool,
    pub keep_alive: bool,
    pub keep_alive_seconds: Option<u32>,
    pub send_date: bool,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Framing {
    #[default]
    NoBody,
    Plain,
    /// The head still lacks its `Content-Length`.
    Measured,
    Chunked,
}

#[derive(Default)]
pub struct Writer {
    pub headers: Fields,
    pub trailers: Fields,
    /// Waits to go out with the first piece of the body.
    head: Vec<u8>,
    framing: Framing,
}

impl Writer {
    /// Fixes the head, and says whether the connection may stay open afterwards.
    pub fn start(&mut self, first_line: &str, terms: &Terms) -> bool {
        let (headers, head) = (&self.headers, &mut self.head);
        let has = |name| headers.get(name).is_some();
        let coding = headers.get("transfer-encoding");
        let is_declared = coding.is_some() || has("content-length");
        self.framing = match coding {
            _ if !terms.has_body => Framing::NoBody,
            Some(coding) if coding.lists("chunked") => Framing::Chunked,
            _ if is_declared || !terms.peer_is_1_1 => Framing::Plain,
            _ if terms.is_whole && !has("trailer") => Framing::Measured,
            _ => Framing::Chunked,
        };
        let ends_with_connection = self.framing == Framing::Plain && !is_declared;
        let connection = headers.get("connection");
        let keep_alive = !ends_with_connection
            && connection.map_or(terms.keep_alive, |value| !value.lists("close"));

        head.reserve(512);
        write_latin1(head, first_line);
        headers.write_to(head);
        if terms.send_date && !has("date") {
            write_date(head);
        }
        if connection.is_none() {
            write_line(head, "Connection", if keep_alive { "keep-alive" } else { "close" });
            if let Some(seconds) =
                terms.keep_alive_seconds.filter(|_| keep_alive && !has("keep-alive"))
            {
                head.extend_from_slice(b"Keep-Alive: timeout=");
                head.extend_from_slice(itoa::Buffer::new().format(seconds).as_bytes());
                head.extend_from_slice(b"\r\n");
            }
        }
        if self.framing == Framing::Chunked && !is_declared {
            write_line(head, "Transfer-Encoding", "chunked");
        }
        keep_alive
    }

    pub fn is_event_stream(&self) -> bool {
        let types = self.headers.get("content-type").map(FieldValue::texts).unwrap_or_default();
        types.first().is_some_and(|media_type| media_type.starts_with("text/event-stream"))
    }

    /// The bytes to send for the next piece of the body.
    pub fn frame(&mut self, piece: &[u8], is_last: bool) -> Vec<u8> {
        let mut out = std::mem::take(&mut self.head);
        if !out.is_empty() {
            if self.framing == Framing::Measured {
                write_line(&mut out, "Content-Length", itoa::Buffer::new().format(piece.len()));
            }
            out.extend_from_slice(b"\r\n");
        }
        match self.framing {
            Framing::NoBody => {}
            Framing::Plain | Framing::Measured => out.extend_from_slice(piece),
            Framing::Chunked => {
                if !piece.is_empty() {
                    out.extend_from_slice(format!("{:x}\r\n", piece.len()).as_bytes());
                    out.reserve(piece.len() + b"\r\n0\r\n\r\n".len());
                    out.extend_from_slice(piece);
                    out.extend_from_slice(b"\r\n");
                }
                if is_last {
                    out.extend_from_slice(b"0\r\n");
                    self.trailers.write_to(&mut out);
                    out.extend_from_slice(b"\r\n");
                }
            }
        }
        out
    }
}

fn write_date(head: &mut Vec<u8>) {
    thread_local!(static LATEST: RefCell<(u64, String)> = RefCell::default());
    let now = SystemTime::now();
    let second = now.duration_since(UNIX_EPOCH).map_or(0, |age| age.as_secs());
    LATEST.with_borrow_mut(|latest| {
        if latest.0 != second {
            *latest = (second, httpdate::fmt_http_date(now));
        }
        write_line(head, "Date", &latest.1);
    });
}
