//! Follows a recording as it is made, for its metrics and its stall log.

use std::path::PathBuf;
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use lagtrace_analysis::{DEFAULT_THRESHOLD, Recovery};
use lagtrace_format::Folder;

use super::stall_log::StallLog;
use crate::endpoint::Endpoint;
use crate::following::{follow, pause_after};

/// With the analysis's own lag, this gets a stall into the log within a second.
const PAUSE: Duration = Duration::from_millis(250);

#[derive(clap::Args)]
pub struct LiveArgs {
    /// Serve metrics to Prometheus at HOST:PORT, or at a port on loopback
    #[arg(long, value_name = "ADDRESS", help_heading = "Services")]
    listen: Option<String>,
    /// Append a line of JSON for each stall to this file, or to /dev/stdout or /dev/stderr
    #[arg(long, value_name = "FILE", help_heading = "Services")]
    stall_log: Option<PathBuf>,
}

pub struct Outlets {
    endpoint: Option<Endpoint>,
    log: Option<StallLog>,
}

impl LiveArgs {
    /// `None` if nothing was asked for.
    pub fn open(&self) -> anyhow::Result<Option<Outlets>> {
        let endpoint = self.listen.as_deref().map(Endpoint::bind).transpose()?;
        let log = self.stall_log.as_deref().map(StallLog::open).transpose()?;
        Ok((endpoint.is_some() || log.is_some()).then_some(Outlets { endpoint, log }))
    }
}

impl Outlets {
    /// Goes on until `stopped` is closed, and then reads the rest.
    pub fn feed(mut self, trace: &Folder, stopped: &Receiver<()>) {
        let mut recovery = Recovery::new(DEFAULT_THRESHOLD);
        let (mut analyzer, mut next_metrics, mut is_last) = (None, Instant::now(), false);
        loop {
            // An unreadable trace is reported by the metrics, and when the recording ends.
            analyzer = analyzer.or_else(|| recovery.open(trace.clone()).ok());
            let (log, began) = (&mut self.log, Instant::now());
            let followed = analyzer.as_mut().and_then(|analyzer| {
                let logged = follow(analyzer, &mut recovery, |ended, analyzer| {
                    if let Some(log) = log {
                        log.add(ended, &analyzer.ongoing_stalls(), analyzer.profile());
                    }
                });
                logged.ok().map(|()| &*analyzer)
            });
            if let Some(endpoint) = self.endpoint.as_mut().filter(|_| began >= next_metrics) {
                endpoint.publish(followed);
                next_metrics = began + pause_after(began.elapsed());
            }
            if is_last {
                return self.log.into_iter().for_each(StallLog::finish);
            }
            is_last = stopped.recv_timeout(PAUSE) != Err(RecvTimeoutError::Timeout);
        }
    }
}
