//! Lets programs build and run where no stack can be taken.

use std::io;
use std::ops::Range;

use crate::{Module, Registers, WaitWatcher};

/// Whether stacks can be taken on this platform.
pub const IS_SUPPORTED: bool = false;

/// Not possible here.
pub fn watch_waits<W: WaitWatcher>(_: &Module) -> bool {
    false
}

fn unsupported() -> io::Error {
    io::Error::other("that takes Linux on x86-64 or arm64")
}

/// A thread of this process.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ThreadId;

impl ThreadId {
    /// The calling thread.
    pub fn current() -> Self {
        Self
    }

    /// Unknown here.
    pub(crate) fn all() -> Option<Vec<Self>> {
        None
    }

    /// Unknown here.
    pub(crate) fn count() -> usize {
        0
    }

    /// Unknown here.
    pub fn number(self) -> i32 {
        0
    }

    /// Unknown here.
    pub fn name(self) -> String {
        String::new()
    }

    /// Unknown here.
    pub(crate) fn thread_local_like(self, _: usize) -> Option<usize> {
        None
    }

    pub(crate) fn cpu_time(self) -> u64 {
        0
    }
}

pub(crate) enum CpuTimer {}

impl CpuTimer {
    pub fn start(_: ThreadId, _: u64, _: impl FnMut(&Registers)) -> io::Result<Self> {
        Err(unsupported())
    }

    pub fn has_its_signal(&self) -> bool {
        match *self {}
    }
}

pub(crate) enum BlockedThread {}

impl BlockedThread {
    pub fn new(_: ThreadId) -> io::Result<Self> {
        Err(unsupported())
    }

    pub fn registers(&self) -> Option<Registers> {
        match *self {}
    }
}

pub(crate) fn check_memory() -> io::Result<()> {
    Err(unsupported())
}

pub(crate) fn read_memory(_: usize, _: &mut [u8]) -> usize {
    0
}

pub(crate) fn modules() -> Vec<Module> {
    Vec::new()
}

pub(crate) fn constants_of_executable(_: &Module, _: Range<usize>) -> Option<&'static [u8]> {
    None
}
