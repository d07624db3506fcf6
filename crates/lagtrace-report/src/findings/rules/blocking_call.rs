//! Rust code made a call that puts its thread to sleep.

use super::{Case, Platform, Verdict};

/// Parts of function names, the call in words, and what Tokio has in its place.
const CALLS: [(&[&str], &str, &str); 8] = [
    (
        &["thread::sleep", "thread::functions::sleep", "nanosleep"],
        "thread::sleep",
        "`tokio::time::sleep(…).await`",
    ),
    (&["std::process::"], "a wait for a child process", "`tokio::process::Command`"),
    (&["std::net::"], "blocking network I/O", "`tokio::net`"),
    (&["std::io::stdio::"], "blocking standard I/O", "`tokio::io::stdin` or `stdout`"),
    (&["std::io::pipe::"], "blocking I/O on a pipe", "`tokio::net::unix::pipe`"),
    (&["std::fs::"], "blocking file I/O", "`tokio::fs`"),
    (&["std::sync::mpsc::", "crossbeam_channel::"], "a blocking channel", "`tokio::sync::mpsc`"),
    (&["futures_executor::"], "a nested block_on", "`.await`"),
];

pub fn judge(case: &Case) -> Option<Verdict> {
    // Tokio's own sockets are the standard library's underneath, and never block.
    if case.enters(&["/mio-"]) {
        return None;
    }
    let (_, call, twin) = CALLS.iter().find(|(names, ..)| case.calls(names))?;
    let elsewhere = case.platform.elsewhere();
    let remedy = match case.platform {
        Platform::Tokio => format!("Use {twin}, or move the call to {elsewhere}."),
        _ => format!("Move the call to {elsewhere}."),
    };
    let what = format!("{} blocked the loop in {call}", case.who());
    Some(Verdict { rule: "blocking-call", what, remedy })
}
