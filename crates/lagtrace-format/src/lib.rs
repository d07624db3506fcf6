//! The event vocabulary of lagtrace, with the writer and reader of its traces.
