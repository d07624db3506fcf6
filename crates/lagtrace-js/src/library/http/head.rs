//! A message's head, and what it says of the body and the connection.

use std::mem::MaybeUninit;

use httparse::{Error, Header, ParserConfig, Request, Response, Status};

use super::failure::{BAD_METHOD, Failure, HEAD_TOO_LARGE};

/// Node's default for `maxHeadersCount`.
const MAX_HEADERS: usize = 2000;
const MAX_TRAILERS: usize = 100;

const BAD_LENGTH: Failure =
    Failure { code: "HPE_INVALID_CONTENT_LENGTH", reason: "Invalid character in Content-Length" };
const TWO_LENGTHS: Failure =
    Failure { code: "HPE_UNEXPECTED_CONTENT_LENGTH", reason: "Duplicate Content-Length" };
const BAD_CODING: Failure =
    Failure { code: "HPE_INVALID_TRANSFER_ENCODING", reason: "Invalid Transfer-Encoding" };
const BARE_LINE_FEED: Failure = Failure { code: "HPE_CR_EXPECTED", reason: "Missing expected CR" };

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Server,
    Client,
}

pub enum Start<'a> {
    Request { method: &'a str, target: &'a str },
    Response { status: u16, reason: &'a str },
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Body {
    None,
    Sized(u64),
    Chunked,
    UntilClose,
}

/// What a head says of its message and its connection.
pub struct Head {
    pub is_1_1: bool,
    pub keep_alive: bool,
    pub upgrade: bool,
    pub has_host: bool,
    pub has_expect: bool,
    pub has_body: bool,
}

pub(super) struct Parsed<'a> {
    pub length: usize,
    pub start: Start<'a>,
    pub fields: String,
    pub head: Head,
    pub body: Body,
}

impl<'a> Parsed<'a> {
    /// The head at the start of `bytes`, or `None` if it is not all there.
    pub fn head(bytes: &'a [u8], role: Role, is_bodiless: bool) -> Result<Option<Self>, Failure> {
        let mut slots = [const { MaybeUninit::uninit() }; MAX_HEADERS];
        let (status, start, version, headers) = if role == Role::Server {
            let mut request = Request::new(&mut []);
            let status = request.parse_with_uninit_headers(bytes, &mut slots);
            let start = Start::Request {
                method: request.method.unwrap_or_default(),
                target: request.path.unwrap_or_default(),
            };
            (status, start, request.version, request.headers)
        } else {
            let mut response = Response::new(&mut []);
            let status = ParserConfig::default().parse_response_with_uninit_headers(
                &mut response,
                bytes,
                &mut slots,
            );
            let start = Start::Response {
                status: response.code.unwrap_or_default(),
                reason: response.reason.unwrap_or_default(),
            };
            (status, start, response.version, response.headers)
        };
        let Status::Complete(length) = status? else { return Ok(None) };
        check_line_ends(&bytes[..length])?;

        let body = match (&start, declared_body(headers)?) {
            (Start::Request { .. }, Some(Body::UntilClose)) => return Err(BAD_CODING),
            (Start::Request { .. }, declared) => declared.unwrap_or(Body::None),
            (Start::Response { status: ..200 | 204 | 304, .. }, _) => Body::None,
            (Start::Response { .. }, _) if is_bodiless => Body::None,
            (Start::Response { .. }, declared) => declared.unwrap_or(Body::UntilClose),
        };
        let has = |name| values(headers, name).next().is_some();
        let says = |word: &str| {
            tokens(headers, "connection").any(|token| token.eq_ignore_ascii_case(word.as_bytes()))
        };
        let is_1_1 = version == Some(1);
        let head = Head {
            is_1_1,
            keep_alive: body != Body::UntilClose
                && if is_1_1 { !says("close") } else { says("keep-alive") },
            upgrade: has("upgrade") && says("upgrade"),
            has_host: has("host"),
            has_expect: has("expect"),
            has_body: body != Body::None,
        };
        Ok(Some(Self { length, start, fields: one_to_a_line(headers), head, body }))
    }
}

/// A message that can be read in two ways is refused, as a proxy in front might read it in the other.
fn declared_body(headers: &[Header]) -> Result<Option<Body>, Failure> {
    let mut lengths = values(headers, "content-length");
    match (lengths.next(), tokens(headers, "transfer-encoding").last()) {
        (None, None) => Ok(None),
        (Some(_), Some(_)) => Err(BAD_CODING),
        (None, Some(last)) if last.eq_ignore_ascii_case(b"chunked") => Ok(Some(Body::Chunked)),
        (None, Some(_)) => Ok(Some(Body::UntilClose)),
        (Some(_), None) if lengths.next().is_some() => Err(TWO_LENGTHS),
        (Some(digits), None) => {
            let text = str::from_utf8(digits).ok().filter(|text| !text.starts_with('+'));
            let length = text.and_then(|text| text.parse().ok()).ok_or(BAD_LENGTH)?;
            Ok(Some(if length == 0 { Body::None } else { Body::Sized(length) }))
        }
    }
}

fn values<'a>(headers: &[Header<'a>], name: &'static str) -> impl Iterator<Item = &'a [u8]> {
    headers
        .iter()
        .filter(move |header| header.name.eq_ignore_ascii_case(name))
        .map(|header| header.value)
}

fn tokens<'a>(headers: &[Header<'a>], name: &'static str) -> impl Iterator<Item = &'a [u8]> {
    values(headers, name)
        .flat_map(|value| value.split(|&byte| byte == b','))
        .map(<[u8]>::trim_ascii)
}

/// The bytes of a value are Latin-1.
fn one_to_a_line(headers: &[Header]) -> String {
    let mut text = String::with_capacity(
        headers.iter().map(|header| header.name.len() + header.value.len() + 2).sum(),
    );
    for header in headers {
        text.push_str(header.name);
        text.push('\n');
        match str::from_utf8(header.value) {
            Ok(value) if value.is_ascii() => text.push_str(value),
            _ => text.extend(header.value.iter().copied().map(char::from)),
        }
        text.push('\n');
    }
    text.pop();
    text
}

pub(super) fn trailers(bytes: &[u8]) -> Result<Option<(usize, String)>, Failure> {
    match httparse::parse_headers(bytes, &mut [httparse::EMPTY_HEADER; MAX_TRAILERS])? {
        Status::Complete((length, fields)) => {
            check_line_ends(&bytes[..length]).map(|()| Some((length, one_to_a_line(fields))))
        }
        Status::Partial => Ok(None),
    }
}

/// httparse takes a line feed alone for the end of a line; Node does not.
pub(super) fn check_line_ends(lines: &[u8]) -> Result<(), Failure> {
    let all_whole = memchr::memchr_iter(b'\n', lines).all(|at| lines[..at].ends_with(b"\r"));
    if all_whole { Ok(()) } else { Err(BARE_LINE_FEED) }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        let (code, reason) = match error {
            Error::TooManyHeaders => return HEAD_TOO_LARGE,
            Error::NewLine => return BARE_LINE_FEED,
            Error::Token => return BAD_METHOD,
            Error::Version => ("HPE_INVALID_CONSTANT", "Expected HTTP/"),
            Error::Status => ("HPE_INVALID_STATUS", "Invalid status code"),
            Error::HeaderName => ("HPE_INVALID_HEADER_TOKEN", "Invalid header token"),
            Error::HeaderValue => ("HPE_INVALID_HEADER_TOKEN", "Invalid header value char"),
        };
        Self { code, reason }
    }
}
