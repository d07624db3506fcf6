//! As much of an HTTP server as a metrics endpoint needs: one request to a connection.
//!
//! Each connection has its own thread, so a slow client holds up no other. When there are too many,
//! the oldest is closed, so a crowd of silent clients cannot keep a new one out.

use std::collections::VecDeque;
use std::io::{self, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::{Arc, Weak};
use std::time::Duration;

const MAX_CONNECTIONS: usize = 128;
const MAX_REQUEST_BYTES: usize = 16 << 10;
/// A client that neither sends nor takes a byte for this long is dropped.
const TIMEOUT: Duration = Duration::from_secs(10);

pub struct Request<'a> {
    /// Without its query.
    pub path: &'a str,
    pub accept: &'a str,
}

pub struct Response {
    pub status: &'static str,
    pub content_type: &'static str,
    pub body: Arc<str>,
}

impl Response {
    pub fn text(status: &'static str, line: &str) -> Self {
        Self { status, content_type: "text/plain; charset=utf-8", body: format!("{line}\n").into() }
    }
}

/// Answers `GET` and `HEAD` requests for as long as the process lives.
pub fn serve(listener: &TcpListener, respond: &(dyn Fn(Request) -> Response + Sync)) {
    let mut connections = VecDeque::<Weak<TcpStream>>::new();
    std::thread::scope(|scope| {
        for accepted in listener.incoming() {
            connections.retain(|stream| stream.strong_count() > 0);
            let is_full = accepted.is_err() || connections.len() >= MAX_CONNECTIONS;
            if let Some(oldest) =
                connections.pop_front_if(|_| is_full).and_then(|open| open.upgrade())
            {
                let _ = oldest.shutdown(Shutdown::Both);
            }
            let Ok(stream) = accepted.map(Arc::new) else {
                // Most likely out of file descriptors, until some connection ends.
                std::thread::sleep(Duration::from_millis(10));
                continue;
            };
            connections.push_back(Arc::downgrade(&stream));
            // Whatever fails here concerns this client alone.
            let _ =
                std::thread::Builder::new().spawn_scoped(scope, move || answer(&stream, respond));
        }
    });
}

fn answer(mut stream: &TcpStream, respond: &dyn Fn(Request) -> Response) -> io::Result<()> {
    stream.set_read_timeout(Some(TIMEOUT))?;
    stream.set_write_timeout(Some(TIMEOUT))?;
    stream.set_nodelay(true)?;
    let (mut received, mut length) = (vec![0; MAX_REQUEST_BYTES], 0);
    let (response, has_body) = loop {
        match stream.read(&mut received[length..])? {
            0 => return Ok(()),
            more => length += more,
        }
        let mut headers = [httparse::EMPTY_HEADER; 100];
        let mut request = httparse::Request::new(&mut headers);
        match request.parse(&received[..length]) {
            Ok(httparse::Status::Complete(_)) => {
                break (route(&request, respond), request.method != Some("HEAD"));
            }
            Ok(httparse::Status::Partial) if length < received.len() => {}
            _ => {
                break (
                    Response::text("400 Bad Request", "The request is malformed or too long."),
                    true,
                );
            }
        }
    };
    let Response { status, content_type, body } = response;
    let head = format!(
        "HTTP/1.1 {status}\r\nContent-Type: {content_type}\r\nContent-Length: {}\r\n\
         Allow: GET, HEAD\r\nConnection: close\r\n\r\n",
        body.len()
    );
    stream.write_all(head.as_bytes())?;
    stream.write_all(if has_body { body.as_bytes() } else { &[] })?;
    // Closing with input still unread would reset the connection, and could cost the client the answer.
    stream.shutdown(Shutdown::Write)?;
    io::copy(&mut stream.take(MAX_REQUEST_BYTES as u64), &mut io::sink()).map(drop)
}

fn route(request: &httparse::Request, respond: &dyn Fn(Request) -> Response) -> Response {
    if !matches!(request.method, Some("GET" | "HEAD")) {
        return Response::text("405 Method Not Allowed", "Only GET and HEAD are answered.");
    }
    let accept = request.headers.iter().find(|header| header.name.eq_ignore_ascii_case("accept"));
    respond(Request {
        path: request.path.and_then(|target| target.split('?').next()).unwrap_or_default(),
        accept: accept.and_then(|header| str::from_utf8(header.value).ok()).unwrap_or_default(),
    })
}
