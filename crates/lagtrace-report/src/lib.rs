//! Words and pictures from a lagtrace [`Profile`](lagtrace_analysis::Profile).
//!
//! [`findings`] says what went wrong and what to do about it. The [`terminal`]'s summary, the
//! [`html`] report and the [`budgets`] show those findings, and [`export`] writes other tools' formats.

pub mod budgets;
pub mod clock;
pub mod diff;
pub mod export;
pub mod findings;
pub mod html;
mod relevance;
mod routes;
pub mod terminal;
pub mod text;
pub mod unrecorded;
mod warnings;

pub use warnings::warnings;
