use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::ensure;
use lagtrace_analysis::{Flame, Profile, Weight};
use lagtrace_report::diff::{Diff, flamegraph, json};
use lagtrace_report::terminal::comparison;

use crate::output::Output;
use crate::traces::{ScopeArgs, find};
use crate::units;

/// Compare two traces by phase and site
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  lagtrace diff main.lagtrace branch.lagtrace
  lagtrace diff main.lagtrace branch.lagtrace --from 5s --flamegraph diff.svg")]
pub struct Args {
    /// The earlier trace
    before: PathBuf,
    /// The later trace
    after: PathBuf,
    /// Print every phase and site, as JSON
    #[arg(long)]
    json: bool,
    /// Also draw a differential flamegraph into this SVG file, or only that to - for standard output
    #[arg(short = 'o', long, value_name = "FILE")]
    flamegraph: Option<PathBuf>,
    /// What makes a frame wide: its time, or the waiting that it caused
    #[arg(long, default_value = "time", value_parser = units::weight())]
    weight: Weight,
    #[command(flatten)]
    scope: ScopeArgs,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let prints_svg = args.flamegraph.as_deref() == Some(Path::new("-"));
    ensure!(!(prints_svg && args.json), "the JSON and the flamegraph cannot share standard output");
    let picture = args.flamegraph.as_deref().map(Output::open).transpose()?;
    let (before, after) = (analyse(&args.before, &args)?, analyse(&args.after, &args)?);
    let diff = Diff::new(&before, &after);
    if let Some(picture) = picture {
        picture.write(|out| flamegraph::write(&diff, args.weight, out))?;
    }
    if args.json {
        Output::standard().write(|out| json::write(&diff, out))?;
    } else if !prints_svg {
        anstream::stdout().write_all(comparison::render(&diff).as_bytes())?;
    }
    Ok(ExitCode::SUCCESS)
}

fn analyse(path: &Path, args: &Args) -> anyhow::Result<Profile> {
    let mut profile = args.scope.clone().traces(vec![find(Some(path))?])?.analyse()?;
    let has_time = profile.loops.iter().any(|on| on.duration() > 0);
    ensure!(has_time, "{} has no recorded time to compare", path.display());
    if args.flamegraph.is_none() {
        profile.loops.iter_mut().for_each(|on| on.flame = Flame::default());
    }
    profile.pool_sites();
    Ok(profile)
}
