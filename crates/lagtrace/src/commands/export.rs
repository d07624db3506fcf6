use std::io;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{bail, ensure};
use lagtrace_analysis::{
    Bound, LoopProfile, MILLISECOND, Metric, Observer, Profile, Status, Traces, Weight,
};
use lagtrace_report::export::{Replay, chrome, folded, hdr_log, hgrm, openmetrics, pprof};
use lagtrace_report::text;

use crate::output::{Output, complain};
use crate::traces::TraceArgs;
use crate::units;

/// Browsers hold a trace in memory, at many times its size.
const LARGE_TIMELINE_BYTES: u64 = 256 << 20;

/// Write a trace in another tool's format
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  lagtrace export --format chrome -o timeline.json --from 10s --to 20s
  lagtrace export --format pprof -o profile.pb.gz
  lagtrace export --format hgrm --metric timer-lateness -o -")]
pub struct Args {
    #[command(flatten)]
    traces: TraceArgs,
    /// The format to write
    #[arg(long)]
    format: Format,
    /// The file to write, or - for standard output
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// For folded and pprof, what a stack weighs: its time, or the waiting that it caused
    #[arg(long, default_value = "time", value_parser = units::weight())]
    weight: Weight,
    /// For hgrm and hdr-log, the durations to count
    #[arg(long, default_value = "loop-delay", value_parser = units::metric())]
    metric: Metric,
    /// For hdr-log, the time that each histogram covers
    #[arg(long, value_name = "D", default_value = "1s", value_parser = units::duration)]
    interval: u64,
    /// For chrome, leave out what is shorter than this
    #[arg(long, value_name = "D", default_value = "0ms", value_parser = units::duration)]
    min_duration: u64,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Format {
    /// Folded stacks, in microseconds
    Folded,
    /// A timeline for Perfetto and Chrome's DevTools
    Chrome,
    /// A profile for pprof, with time and delay
    Pprof,
    /// HdrHistogram's percentile table, in milliseconds
    Hgrm,
    /// HdrHistogram's interval log, in nanoseconds
    HdrLog,
    /// The metrics of `lagtrace serve`, for the whole trace
    Openmetrics,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let Args { traces, format, output: path, weight, metric, interval, min_duration } = args;
    let traces = traces.open()?;
    if matches!(format, Format::Chrome | Format::HdrLog) && traces.folders.len() > 1 {
        bail!("this format has one time axis, so it takes one trace at a time");
    }
    if matches!(format, Format::Hgrm | Format::HdrLog)
        && !matches!(metric, Metric::Phase | Metric::Callback)
        && !traces.scope.phases.is_empty()
    {
        bail!("{} belongs to no phase: use --phase with --metric phase or callback", metric.name());
    }
    ensure!(interval >= MILLISECOND, "--interval must be at least 1ms");

    let output = Output::open(&path)?;
    let mut survey = hdr_log::Survey::new(metric, interval);
    let profile =
        if format == Format::HdrLog { traces.observe(&mut survey)? } else { traces.analyse()? };
    crate::traces::warn_of_losses(&profile);
    output.write(|out| match format {
        Format::Folded => folded::write(&profile, weight, out),
        Format::Chrome => {
            replay(traces, profile, |replayed| chrome::write(replayed, min_duration, out))
        }
        Format::Pprof => pprof::write(&profile, weight, out),
        Format::Hgrm => hgrm::write(&metric.of(&profile), out),
        Format::HdrLog => replay(traces, profile, |replayed| hdr_log::write(replayed, survey, out)),
        Format::Openmetrics => openmetrics::write(&profile, out),
    })?;
    if format == Format::Chrome {
        warn_if_too_large(&path);
    }
    Ok(ExitCode::SUCCESS)
}

fn replay(
    mut traces: Traces,
    mut profile: Profile,
    write: impl FnOnce(&Replay) -> io::Result<()>,
) -> io::Result<()> {
    if profile.detail_from > profile.from {
        let start = text::duration(profile.detail_from);
        complain(&format!("the export begins at {start}: the size cap dropped the detail before"));
    }
    if profile.loops.iter().any(|on| on.status == Status::Running) {
        traces.scope.to = Some(Bound::Elapsed(profile.end()));
    }
    profile.loops.iter_mut().for_each(LoopProfile::forget_sites);
    profile.routes = Vec::new();
    #[cfg(target_os = "linux")]
    crate::sys::return_freed_memory();
    let read =
        |observer: &mut dyn Observer| traces.observe(observer).map(drop).map_err(io::Error::other);
    write(&Replay { profile: &profile, read: &read })
}

fn warn_if_too_large(path: &Path) {
    if let Some(bytes) =
        path.metadata().ok().map(|file| file.len()).filter(|&bytes| bytes > LARGE_TIMELINE_BYTES)
    {
        let megabytes = text::number(bytes / 1_000_000);
        complain(&format!(
            "a browser may fail to open {megabytes} MB: narrow it with --from and --to, or --min-duration"
        ));
    }
}
