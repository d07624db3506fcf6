//! One module for each command, with its `Args` and its `run`.

#[cfg(target_os = "linux")]
mod attach;
mod check;
mod completions;
mod diff;
mod export;
mod flamegraph;
#[cfg(target_os = "linux")]
mod record;
mod report;
mod run;
mod serve;
mod top;

use std::process::ExitCode;

#[derive(clap::Subcommand)]
pub enum Command {
    Run(run::Args),
    #[cfg(target_os = "linux")]
    Record(record::Args),
    #[cfg(target_os = "linux")]
    Attach(attach::Args),
    Report(report::Args),
    Flamegraph(flamegraph::Args),
    Export(export::Args),
    Check(check::Args),
    Diff(diff::Args),
    Top(top::Args),
    Serve(serve::Args),
    Bench(crate::bench::Args),
    Completions(completions::Args),
}

impl Command {
    /// `grammar` gives the whole command line, of which this is a part.
    pub fn run(self, grammar: fn() -> clap::Command) -> anyhow::Result<ExitCode> {
        match self {
            Self::Run(args) => run::run(args),
            #[cfg(target_os = "linux")]
            Self::Record(args) => record::run(args),
            #[cfg(target_os = "linux")]
            Self::Attach(args) => attach::run(args),
            Self::Report(args) => report::run(args),
            Self::Flamegraph(args) => flamegraph::run(args),
            Self::Export(args) => export::run(args),
            Self::Check(args) => check::run(args),
            Self::Diff(args) => diff::run(args),
            Self::Top(args) => top::run(args),
            Self::Serve(args) => serve::run(args),
            Self::Bench(args) => crate::bench::run(args),
            Self::Completions(args) => completions::run(args, grammar()),
        }
    }
}
