use std::net::{Ipv4Addr, TcpListener};
use std::process::ExitCode;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Instant;

use anyhow::Context;
use lagtrace_analysis::{Analyzer, Recovery};
use lagtrace_report::export::openmetrics::{Dialect, Metrics};

use crate::following::{FollowArgs, pause_after};
use crate::http::{self, Request, Response};

/// Serve a live trace's metrics to Prometheus
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  lagtrace record -q -o app.lagtrace -- node server.js &
  lagtrace serve app.lagtrace
  lagtrace serve app.lagtrace --listen 0.0.0.0:9753")]
pub struct Args {
    #[command(flatten)]
    trace: FollowArgs,
    /// Where to listen: HOST:PORT, or a port on loopback. Port 0 picks a free one
    #[arg(long, value_name = "ADDRESS", default_value = "127.0.0.1:9753")]
    listen: String,
}

/// The latest metrics in each dialect. A scrape never waits for the analysis.
#[derive(Default)]
struct Page(Mutex<[Arc<str>; 2]>);

const DIALECTS: [Dialect; 2] = [Dialect::Portable, Dialect::OpenMetrics];

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let listener = match args.listen.parse::<u16>() {
        Ok(port) => TcpListener::bind((Ipv4Addr::LOCALHOST, port)),
        Err(_) => TcpListener::bind(&args.listen),
    };
    let listener = listener.with_context(|| format!("cannot listen on {}", args.listen))?;
    let address = listener.local_addr()?;
    let (mut analyzer, mut recovery) = args.trace.open()?;
    let (mut metrics, page) = (Metrics::default(), Arc::new(Page::default()));
    let mut look = || {
        let followed = follow(&mut analyzer, &mut recovery);
        match followed {
            Ok(()) => metrics.update(analyzer.profile(), &analyzer.ongoing_stalls()),
            Err(_) => metrics.lose_trace(),
        }
        page.publish(&metrics);
        followed
    };
    look()?;

    let served = Arc::clone(&page);
    std::thread::Builder::new().spawn(move || http::serve(&listener, &|it| served.respond(&it)))?;
    crate::complain(&format!("serving metrics at http://{address}/metrics"));
    let mut was_readable = true;
    loop {
        let began = Instant::now();
        let followed = look();
        if let (true, Err(error)) = (was_readable, &followed) {
            crate::complain(&format!("{error}; serving the last values until the trace is back"));
        }
        was_readable = followed.is_ok();
        std::thread::sleep(pause_after(began.elapsed()));
    }
}

fn follow(analyzer: &mut Analyzer<'static>, recovery: &mut Recovery) -> anyhow::Result<()> {
    let now = lagtrace_recorder::monotonic();
    analyzer.follow(now)?;
    if let Some(fresh) = recovery.replace(analyzer, now)? {
        *analyzer = fresh;
    }
    Ok(())
}

impl Page {
    fn publish(&self, metrics: &Metrics) {
        let texts = DIALECTS.map(|dialect| metrics.text(dialect).into());
        *self.0.lock().unwrap_or_else(PoisonError::into_inner) = texts;
    }

    fn respond(&self, request: &Request) -> Response {
        if request.path != "/metrics" {
            return Response::text("404 Not Found", "lagtrace's metrics are at /metrics.");
        }
        let index = usize::from(request.accept.contains("application/openmetrics-text"));
        let body = Arc::clone(&self.0.lock().unwrap_or_else(PoisonError::into_inner)[index]);
        Response { status: "200 OK", content_type: DIALECTS[index].content_type(), body }
    }
}
