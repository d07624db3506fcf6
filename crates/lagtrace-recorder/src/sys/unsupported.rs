//! Lets programs build and run where lagtrace cannot record.

use std::io;
use std::sync::LazyLock;
use std::thread::JoinHandle;
use std::time::Instant;

pub const CAN_RECORD: bool = false;

/// Nanoseconds on a monotonic clock.
pub fn monotonic() -> u64 {
    static ORIGIN: LazyLock<Instant> = LazyLock::new(Instant::now);
    ORIGIN.elapsed().as_nanos() as u64
}

pub fn process_cpu_time() -> u64 {
    0
}

pub fn cycles() -> u64 {
    0
}

pub fn cycles_are_steady() -> bool {
    false
}

pub fn host_name() -> String {
    String::new()
}

pub fn forks() -> u32 {
    0
}

pub fn count_forks() {}

/// Does nothing, as there is no recording to end.
pub fn at_exit(_: extern "C" fn()) {}

/// Starts a thread.
pub fn spawn_without_signals(
    name: &str,
    run: impl FnOnce() + Send + 'static,
) -> io::Result<JoinHandle<()>> {
    std::thread::Builder::new().name(name.to_owned()).spawn(run)
}

pub enum Thread {}

impl Thread {
    pub fn current() -> Option<Self> {
        None
    }

    pub fn numbered(_: i32) -> Option<Self> {
        None
    }

    pub fn cpu_time(&self) -> Option<u64> {
        match *self {}
    }

    pub fn runnable_time(&self) -> u64 {
        match *self {}
    }
}

pub fn stamping_socket() -> Option<std::net::UdpSocket> {
    None
}

pub fn peek_timestamp(_: i32) -> Option<u64> {
    None
}
