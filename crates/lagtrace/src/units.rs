//! Parses the values of options.

use clap::builder::{PossibleValuesParser, TypedValueParser};
use lagtrace_analysis::Metric;
use lagtrace_analysis::Weight;
use lagtrace_format::Phase;

/// Each loop needs a few segments, which have a smallest size.
const MIN_TRACE_BYTES: u64 = 256 << 10;

/// A duration with its unit, in nanoseconds.
pub fn duration(text: &str) -> Result<u64, String> {
    let parsed = humantime::parse_duration(text).ok();
    (parsed.and_then(|duration| duration.as_nanos().try_into().ok()))
        .ok_or_else(|| "expected a duration with its unit, such as 50ms, 1.5s or 2m".to_owned())
}

/// A trace's size cap, in bytes.
pub fn trace_size(text: &str) -> Result<u64, String> {
    match parse_size::parse_size(text) {
        Ok(bytes) if bytes >= MIN_TRACE_BYTES => Ok(bytes),
        _ => Err("expected a size of at least 256KiB, such as 50MB or 1GiB".to_owned()),
    }
}

pub fn weight() -> impl TypedValueParser<Value = Weight> {
    PossibleValuesParser::new(["time", "delay"])
        .map(|name| if name == "delay" { Weight::Delay } else { Weight::Time })
}

pub fn metric() -> impl TypedValueParser<Value = Metric> {
    PossibleValuesParser::new(Metric::ALL.map(Metric::name)).try_map(|name| {
        Metric::ALL.into_iter().find(|metric| metric.name() == name).ok_or("no such metric")
    })
}

pub fn phase() -> impl TypedValueParser<Value = Phase> {
    PossibleValuesParser::new(Phase::ALL.map(Phase::name)).try_map(|name| {
        Phase::ALL.into_iter().find(|phase| phase.name() == name).ok_or("no such phase")
    })
}
