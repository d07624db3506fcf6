//! Takes the stack of a thread that is blocked in the kernel, without waking it.

use std::path::PathBuf;
use std::{fs, io};

use super::memory;
use super::snapshot::{Registers, Snapshot, SnapshotBuffer};
use crate::sys::StackBase;

pub(super) struct BlockedThread {
    /// Holds "running", or a line that ends with the stack pointer and the program counter.
    syscall_file: PathBuf,
    buffer: SnapshotBuffer,
}

impl BlockedThread {
    /// For the calling thread. Fails if the system does not let a process look at itself.
    pub fn new(stack_base: StackBase) -> io::Result<Self> {
        let syscall_file = fs::canonicalize("/proc/thread-self/syscall")?;
        fs::read(&syscall_file)?;
        memory::read_array::<1>(&raw const stack_base as u64)
            .ok_or_else(io::Error::last_os_error)?;
        Ok(Self { syscall_file, buffer: SnapshotBuffer::new(stack_base) })
    }

    /// `None` if the thread is running, or is ready to.
    pub fn snapshot(&mut self) -> Option<Snapshot> {
        let registers = self.registers()?;
        self.buffer.fill(registers);
        // The copy is worthless if the thread has moved on meanwhile.
        (self.registers()? == registers).then(|| self.buffer.snapshot())
    }

    fn registers(&self) -> Option<Registers> {
        let line = fs::read_to_string(&self.syscall_file).ok()?;
        let mut fields = line.split_whitespace().rev();
        let mut address = || u64::from_str_radix(fields.next()?.strip_prefix("0x")?, 16).ok();
        Some(Registers { pc: address()?, sp: address()?, bp: None })
    }
}
