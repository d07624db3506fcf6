//! What can go wrong.

/// Why a trace could not be analysed.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// It could not be opened.
    #[error(transparent)]
    Trace(#[from] lagtrace_format::Error),
    /// Nothing of it is readable.
    #[error("{} is damaged: none of its segments can be read", .0.display())]
    Unreadable(std::path::PathBuf),
    /// The [`Scope`](crate::Scope) names a time of day, and the trace has none.
    #[error("the trace has no times of day: give a duration from its start, such as 90s")]
    NoWallClock,
    /// The [`Scope`](crate::Scope) names a time that the clock showed at these two seconds of the trace.
    #[error("the clock was set back over that time, so it is both {:.3}s and {:.3}s into the trace: give one of these", .0[0], .0[1])]
    AmbiguousTime([f64; 2]),
    /// The [`Scope`](crate::Scope) names a route that the traces lack.
    #[error("there is no route {route}: the trace has {}", if known.is_empty() { "no requests".to_owned() } else { known.join(", ") })]
    NoSuchRoute {
        /// The route that was asked for.
        route: String,
        /// Some of those that there are.
        known: Vec<String>,
    },
    /// The [`Scope`](crate::Scope) names a loop that the traces lack.
    #[error("there is no loop {index}: the trace has {count} loop{}, numbered from 0", if *count == 1 { "" } else { "s" })]
    NoSuchLoop {
        /// The loop that was asked for.
        index: usize,
        /// How many there are.
        count: usize,
    },
}
