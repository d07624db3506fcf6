//! One module for each command, with its `Args` and its `run`.

mod attach;
mod completions;
mod export;
mod flamegraph;
mod record;
mod report;
mod run;

use std::process::ExitCode;

#[derive(clap::Subcommand)]
pub enum Command {
    Run(run::Args),
    Record(record::Args),
    Attach(attach::Args),
    Report(report::Args),
    Flamegraph(flamegraph::Args),
    Export(export::Args),
    Bench(crate::bench::Args),
    Completions(completions::Args),
}

impl Command {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        match self {
            Self::Run(args) => run::run(args),
            Self::Record(args) => record::run(args),
            Self::Attach(args) => attach::run(args),
            Self::Report(args) => report::run(args),
            Self::Flamegraph(args) => flamegraph::run(args),
            Self::Export(args) => export::run(args),
            Self::Bench(args) => crate::bench::run(args),
            Self::Completions(args) => completions::run(args),
        }
    }
}
