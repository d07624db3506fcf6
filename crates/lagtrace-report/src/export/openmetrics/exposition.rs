//! The text of metric families.

use super::series::{BOUNDS, Buckets, Labels};

/// OpenMetrics names a counter's family `x`, and Prometheus's older text format names it `x_total`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    /// For a client that asked for OpenMetrics.
    OpenMetrics,
    /// Valid in both formats, since counters go without a type. `promtool` reads only the older one.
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

pub struct Exposition {
    dialect: Dialect,
    text: String,
}

impl Exposition {
    pub fn new(dialect: Dialect) -> Self {
        Self { dialect, text: String::new() }
    }

    pub fn histogram<'a>(
        &mut self,
        name: &str,
        help: &str,
        series: impl IntoIterator<Item = (Labels, &'a Buckets)>,
    ) {
        self.family(name, Some("histogram"), help);
        for (labels, buckets) in series {
            // The debug form keeps the `.0` that OpenMetrics wants on a whole bound.
            let bounds = BOUNDS.iter().map(|&bound| format!("{:?}", bound as f64 / 1e6));
            for (bound, count) in bounds.zip(buckets.within).chain([("+Inf".into(), buckets.count)])
            {
                self.sample(name, "_bucket", &labels.and("le", &bound), count);
            }
            self.sample(name, "_count", &labels, buckets.count);
            self.sample(name, "_sum", &labels, buckets.total as f64 / 1e9);
        }
    }

    pub fn counter(
        &mut self,
        name: &str,
        help: &str,
        series: impl IntoIterator<Item = (Labels, f64)>,
    ) {
        match self.dialect {
            Dialect::OpenMetrics => self.family(name, Some("counter"), help),
            Dialect::Portable => self.family(&format!("{name}_total"), None, help),
        }
        series.into_iter().for_each(|(labels, value)| self.sample(name, "_total", &labels, value));
    }

    pub fn gauge(
        &mut self,
        name: &str,
        help: &str,
        series: impl IntoIterator<Item = (Labels, f64)>,
    ) {
        self.family(name, Some("gauge"), help);
        series.into_iter().for_each(|(labels, value)| self.sample(name, "", &labels, value));
    }

    pub fn end(self) -> String {
        self.text + "# EOF\n"
    }

    fn family(&mut self, name: &str, kind: Option<&str>, help: &str) {
        self.text += &format!("# HELP lagtrace_{name} {help}\n");
        self.text.extend(kind.map(|kind| format!("# TYPE lagtrace_{name} {kind}\n")));
    }

    fn sample(&mut self, name: &str, suffix: &str, labels: &Labels, value: impl std::fmt::Display) {
        self.text += &match labels.0.as_str() {
            "" => format!("lagtrace_{name}{suffix} {value}\n"),
            labels => format!("lagtrace_{name}{suffix}{{{labels}}} {value}\n"),
        };
    }
}
