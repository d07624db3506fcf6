//! The work that every contestant does, each run in a process of its own.

use anyhow::{Result, bail};

#[derive(Clone, Copy)]
pub enum Workload {
    /// Each immediate queues the next.
    Immediates(u64),
    /// The same with a socket open.
    Listening(u64),
    /// The same again, and every turn asks the kernel for events, as libuv's always do.
    Polling(u64),
    /// Sets all the timers at once, for 1 to `durations` ms in rotation, and runs them.
    Timers { count: u64, durations: u64 },
    /// Each 2 ms timer prints how many nanoseconds late it is, and sets the next.
    Lateness(u64),
}

impl Workload {
    pub fn to_arguments(self) -> [String; 3] {
        let (name, count, durations) = match self {
            Self::Immediates(count) => ("immediates", count, 0),
            Self::Listening(count) => ("listening", count, 0),
            Self::Polling(count) => ("polling", count, 0),
            Self::Timers { count, durations } => ("timers", count, durations),
            Self::Lateness(count) => ("lateness", count, 0),
        };
        [name.into(), count.to_string(), durations.to_string()]
    }

    pub fn parse(name: &str, count: &str, durations: &str) -> Result<Self> {
        let count = count.parse()?;
        Ok(match name {
            "immediates" => Self::Immediates(count),
            "listening" => Self::Listening(count),
            "polling" => Self::Polling(count),
            "timers" => Self::Timers { count, durations: durations.parse()? },
            "lateness" => Self::Lateness(count),
            _ => bail!("no workload is named {name}"),
        })
    }
}
