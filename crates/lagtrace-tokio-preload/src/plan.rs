//! What `lagtrace` tells the probe of the program.

use std::fmt;
use std::ops::Range;

/// Where a program has Tokio's parts. Addresses are those in its file.
#[derive(Debug, PartialEq)]
pub struct Plan {
    /// The file's inode, so that no other program takes the plan for its own.
    pub inode: usize,
    /// Tokio's `CONTEXT`, among the thread-local variables.
    pub context: Range<usize>,
    /// The function that polls a task, for each type of task.
    pub polls: Vec<usize>,
    /// The function that queues a woken one.
    pub schedules: Vec<usize>,
}

impl Plan {
    /// The most functions that the probe can stand in for.
    pub const MAX_FUNCTIONS: usize = 4_096;

    /// Reads what [`Display`](fmt::Display) wrote.
    pub fn parse(text: &str) -> Option<Self> {
        let numbers = text.split(' ').map(|number| usize::from_str_radix(number, 16).ok());
        let numbers: Vec<_> = numbers.collect::<Option<_>>()?;
        let (&[inode, start, end, poll_count], functions) = numbers.split_first_chunk()?;
        let (polls, schedules) = functions.split_at_checked(poll_count)?;
        let (polls, schedules) = (polls.to_vec(), schedules.to_vec());
        Some(Self { inode, context: start..end, polls, schedules })
    }
}

impl fmt::Display for Plan {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { inode, context, polls, schedules } = self;
        write!(out, "{inode:x} {:x} {:x} {:x}", context.start, context.end, polls.len())?;
        polls.iter().chain(schedules).try_for_each(|address| write!(out, " {address:x}"))
    }
}
