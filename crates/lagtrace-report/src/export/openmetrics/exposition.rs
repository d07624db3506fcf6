//! The text of metric families.

use std::fmt;

use prometheus_client::collector::Collector;
use prometheus_client::encoding::text::encode;
use prometheus_client::encoding::{DescriptorEncoder, MetricEncoder, NoLabelSet};
use prometheus_client::metrics::MetricType;
use prometheus_client::registry::Registry;

use super::series::{BOUNDS, Buckets, Labels};

/// OpenMetrics names a counter's family `x`, and Prometheus's older text format names it `x_total`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Dialect {
    /// For a client that asked for OpenMetrics.
    OpenMetrics,
    /// Valid in both formats, since counters go without a type. `promtool` reads only the older one.
    #[default]
    Portable,
}

impl Dialect {
    /// What an HTTP response calls it.
    pub fn content_type(self) -> &'static str {
        match self {
            Self::OpenMetrics => "application/openmetrics-text; version=1.0.0; charset=utf-8",
            Self::Portable => "text/plain; version=0.0.4; charset=utf-8",
        }
    }
}

/// Metric families, for the library to encode.
#[derive(Debug, Default)]
pub struct Exposition {
    families: Vec<Family>,
    dialect: Dialect,
}

#[derive(Debug)]
struct Family {
    name: String,
    help: &'static str,
    kind: MetricType,
    series: Vec<(Labels, Reading)>,
}

#[derive(Debug)]
enum Reading {
    Value(f64),
    Histogram(Box<Buckets>),
}

impl Exposition {
    pub fn new(dialect: Dialect) -> Self {
        Self { dialect, families: Vec::new() }
    }

    pub fn histogram<'a>(
        &mut self,
        name: &str,
        help: &'static str,
        series: impl IntoIterator<Item = (Labels, &'a Buckets)>,
    ) {
        let reading = |(labels, buckets): (_, &Buckets)| {
            (labels, Reading::Histogram(Box::new(buckets.clone())))
        };
        let series = series.into_iter().map(reading).collect();
        self.families.push(Family {
            name: name.to_owned(),
            help,
            kind: MetricType::Histogram,
            series,
        });
    }

    pub fn counter(
        &mut self,
        name: &str,
        help: &'static str,
        series: impl IntoIterator<Item = (Labels, f64)>,
    ) {
        match self.dialect {
            Dialect::OpenMetrics => self.values(name, help, MetricType::Counter, series),
            Dialect::Portable => {
                self.values(&format!("{name}_total"), help, MetricType::Unknown, series)
            }
        }
    }

    pub fn gauge(
        &mut self,
        name: &str,
        help: &'static str,
        series: impl IntoIterator<Item = (Labels, f64)>,
    ) {
        self.values(name, help, MetricType::Gauge, series);
    }

    fn values(
        &mut self,
        name: &str,
        help: &'static str,
        kind: MetricType,
        series: impl IntoIterator<Item = (Labels, f64)>,
    ) {
        let series =
            series.into_iter().map(|(labels, value)| (labels, Reading::Value(value))).collect();
        self.families.push(Family { name: name.to_owned(), help, kind, series });
    }

    pub fn end(self) -> String {
        let mut registry = Registry::with_prefix("lagtrace");
        registry.register_collector(Box::new(self));
        let mut text = String::new();
        encode(&mut text, &registry).expect("a string takes any text");
        // The two formats have different words for no type.
        let is_untyped = |line: &str| line.starts_with("# TYPE ") && line.ends_with(" unknown\n");
        text.split_inclusive('\n').filter(|line| !is_untyped(line)).collect()
    }
}

impl Collector for Exposition {
    fn encode(&self, mut encoder: DescriptorEncoder) -> fmt::Result {
        for Family { name, help, kind, series } in &self.families {
            let mut family = encoder.encode_descriptor(name, help, None, *kind)?;
            for (labels, reading) in series {
                match &labels.0[..] {
                    [] => reading.encode(*kind, &mut family)?,
                    labels => reading.encode(*kind, &mut family.encode_family(&labels)?)?,
                }
            }
        }
        Ok(())
    }
}

impl Reading {
    fn encode(&self, kind: MetricType, encoder: &mut MetricEncoder) -> fmt::Result {
        match (self, kind) {
            (Self::Value(value), MetricType::Counter) => {
                encoder.encode_counter::<NoLabelSet, _, f64>(value, None)
            }
            (Self::Value(value), _) => encoder.encode_gauge(value),
            (Self::Histogram(buckets), _) => {
                let bounds = BOUNDS.iter().map(|&bound| bound as f64 / 1e6).chain([f64::INFINITY]);
                let mut below = 0;
                let within = buckets.within.into_iter().chain([buckets.count]);
                let counts = within.map(|within| within - std::mem::replace(&mut below, within));
                let counts: Vec<_> = bounds.zip(counts).collect();
                encoder.encode_histogram::<NoLabelSet>(
                    buckets.total as f64 / 1e9,
                    buckets.count,
                    &counts,
                    None,
                )
            }
        }
    }
}
