//! Serves a live trace's metrics at `/metrics`.

use std::net::{Ipv4Addr, TcpListener};
use std::sync::{Arc, Mutex, PoisonError};

use anyhow::Context;
use lagtrace_analysis::Analyzer;
use lagtrace_report::export::openmetrics::{Dialect, Metrics};

use crate::http::{self, Request, Response};
use crate::output::complain;

const DIALECTS: [Dialect; 2] = [Dialect::Portable, Dialect::OpenMetrics];

pub struct Endpoint {
    /// Clients wait in its queue until there are metrics to give them.
    unserved: Option<TcpListener>,
    metrics: Metrics,
    page: Arc<Page>,
}

/// The latest metrics in each dialect. A scrape never waits for the analysis.
#[derive(Default)]
struct Page(Mutex<[Arc<str>; 2]>);

impl Endpoint {
    /// `address` is `HOST:PORT`, or a port on loopback.
    pub fn bind(address: &str) -> anyhow::Result<Self> {
        let listener = match address.trim_start_matches(':').parse::<u16>() {
            Ok(port) => TcpListener::bind((Ipv4Addr::LOCALHOST, port)),
            Err(_) => TcpListener::bind(address),
        };
        let listener = listener.with_context(|| format!("cannot listen on {address}"))?;
        Ok(Self { unserved: Some(listener), metrics: Metrics::default(), page: Arc::default() })
    }

    /// Serves what the analyzer has read. Without one, the last values stay, marked as stale.
    pub fn publish(&mut self, analyzer: Option<&Analyzer>) {
        match analyzer {
            Some(analyzer) => self.metrics.update(analyzer.profile(), &analyzer.ongoing_stalls()),
            None => self.metrics.lose_trace(),
        }
        let texts = DIALECTS.map(|dialect| self.metrics.text(dialect).into());
        *self.page.0.lock().unwrap_or_else(PoisonError::into_inner) = texts;
        if let Some(listener) = self.unserved.take() {
            complain(
                &self
                    .serve(listener)
                    .unwrap_or_else(|error| format!("cannot serve metrics: {error}")),
            );
        }
    }

    /// Gives the words that say where.
    fn serve(&self, listener: TcpListener) -> std::io::Result<String> {
        let (address, page) = (listener.local_addr()?, Arc::clone(&self.page));
        let serve = move || http::serve(&listener, &|request| page.respond(&request));
        lagtrace_recorder::spawn_without_signals("lagtrace-http", serve)?;
        Ok(format!("serving metrics at http://{address}/metrics"))
    }
}

impl Page {
    fn respond(&self, request: &Request) -> Response {
        if request.path != "/metrics" {
            return Response::text("404 Not Found", "lagtrace's metrics are at /metrics.");
        }
        let index = usize::from(request.accept.contains("application/openmetrics-text"));
        let body = Arc::clone(&self.0.lock().unwrap_or_else(PoisonError::into_inner)[index]);
        Response { status: "200 OK", content_type: DIALECTS[index].content_type(), body }
    }
}
