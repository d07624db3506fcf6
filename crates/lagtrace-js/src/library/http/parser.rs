//! Cuts a stream of bytes into HTTP/1 messages: a head, the pieces of a body, and an end.

use httparse::Status;

use super::failure::{Failure, HEAD_TOO_LARGE};
use super::head::{self, Body, Head, Parsed, Role, Start};

/// Node's limit on a chunk's size and extensions.
const MAX_CHUNK_LINE: usize = 16 * 1024;

/// A drained buffer larger than this is given back, so that idle connections stay small.
const KEPT_CAPACITY: usize = 4096;

const CHUNK_LINE_TOO_LARGE: Failure =
    Failure { code: "HPE_CHUNK_EXTENSIONS_OVERFLOW", reason: "Chunk extensions overflow" };
const BAD_CHUNK: Failure =
    Failure { code: "HPE_INVALID_CHUNK_SIZE", reason: "Invalid character in chunk size" };

pub enum Part<'a> {
    Head {
        start: Start<'a>,
        /// Names and values in turn, one to a line: JavaScript splits them only if the program asks.
        fields: String,
        head: Head,
    },
    Body(&'a [u8]),
    /// Ends a body, with its trailers laid out as a head's fields. A message without a body has no end.
    End(String),
    /// More input is needed. This many bytes of an unfinished part are held.
    Incomplete(usize),
}

#[derive(Clone, Copy)]
enum State {
    Head,
    Sized(u64),
    UntilClose,
    ChunkSize,
    Chunk(u64),
    Trailers,
}

pub struct Parser {
    role: Role,
    max_head: usize,
    state: State,
    input: Vec<u8>,
    parsed: usize,
}

impl Parser {
    pub fn new(role: Role, max_head: usize) -> Self {
        Self { role, max_head, state: State::Head, input: Vec::new(), parsed: 0 }
    }

    /// Returns how many bytes wait to be parsed.
    pub fn push(&mut self, bytes: &[u8]) -> usize {
        self.input.drain(..std::mem::take(&mut self.parsed));
        self.input.extend_from_slice(bytes);
        self.input.len()
    }

    pub fn take_unparsed(&mut self) -> Vec<u8> {
        self.push(&[]);
        std::mem::take(&mut self.input)
    }

    fn unparsed(&self) -> &[u8] {
        &self.input[self.parsed..]
    }

    /// Whether the body under way is one that the end of the input completes.
    pub fn ends_with_input(&self) -> bool {
        matches!(self.state, State::UntilClose)
    }

    /// `is_bodiless` is set for the response to a request, such as `HEAD`, that gets no body.
    pub fn next(&mut self, is_bodiless: bool) -> Result<Part<'_>, Failure> {
        if self.unparsed().is_empty() && self.input.capacity() > KEPT_CAPACITY {
            (self.input, self.parsed) = (Vec::new(), 0);
        }
        loop {
            let rest = &self.input[self.parsed..];
            let (length, state, part) = match self.state {
                State::Sized(0) => (0, State::Head, Some(Part::End(String::new()))),
                _ if rest.is_empty() => return Ok(Part::Incomplete(0)),
                State::Head => {
                    let window = &rest[..rest.len().min(self.max_head)];
                    let Some(Parsed { length, start, fields, head, body }) =
                        Parsed::head(window, self.role, is_bodiless)?
                    else {
                        return incomplete(rest, self.max_head, HEAD_TOO_LARGE);
                    };
                    let state = match body {
                        Body::None => State::Head,
                        Body::Sized(length) => State::Sized(length),
                        Body::Chunked => State::ChunkSize,
                        Body::UntilClose => State::UntilClose,
                    };
                    (length, state, Some(Part::Head { start, fields, head }))
                }
                State::UntilClose => (rest.len(), State::UntilClose, Some(Part::Body(rest))),
                State::Chunk(0) => match rest {
                    [b'\r'] => return Ok(Part::Incomplete(1)),
                    [b'\r', b'\n', ..] => (2, State::ChunkSize, None),
                    _ => return Err(BAD_CHUNK),
                },
                State::Sized(left) | State::Chunk(left) => {
                    let length = left.min(rest.len() as u64);
                    let state = match self.state {
                        State::Sized(_) => State::Sized(left - length),
                        _ => State::Chunk(left - length),
                    };
                    (length as usize, state, Some(Part::Body(&rest[..length as usize])))
                }
                State::ChunkSize => match chunk_size(&rest[..rest.len().min(MAX_CHUNK_LINE)])? {
                    None => return incomplete(rest, MAX_CHUNK_LINE, CHUNK_LINE_TOO_LARGE),
                    Some((length, 0)) => (length, State::Trailers, None),
                    Some((length, size)) => (length, State::Chunk(size), None),
                },
                State::Trailers => match head::trailers(&rest[..rest.len().min(self.max_head)])? {
                    None => return incomplete(rest, self.max_head, HEAD_TOO_LARGE),
                    Some((length, fields)) => (length, State::Head, Some(Part::End(fields))),
                },
            };
            self.parsed += length;
            self.state = state;
            if let Some(part) = part {
                return Ok(part);
            }
        }
    }
}

fn incomplete(held: &[u8], limit: usize, too_large: Failure) -> Result<Part<'static>, Failure> {
    if held.len() < limit { Ok(Part::Incomplete(held.len())) } else { Err(too_large) }
}

/// The length of a chunk's first line, and the size that it gives.
fn chunk_size(bytes: &[u8]) -> Result<Option<(usize, u64)>, Failure> {
    match httparse::parse_chunk_size(bytes) {
        _ if !bytes[0].is_ascii_hexdigit() => Err(BAD_CHUNK),
        Ok(Status::Complete((length, size))) => {
            head::check_line_ends(&bytes[..length]).map(|()| Some((length, size)))
        }
        Ok(Status::Partial) => Ok(None),
        Err(_) => Err(BAD_CHUNK),
    }
}
