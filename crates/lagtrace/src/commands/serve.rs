use std::process::ExitCode;
use std::time::Instant;

use crate::endpoint::Endpoint;
use crate::following::{FollowArgs, follow, pause_after};
use crate::output::complain;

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

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let mut endpoint = Endpoint::bind(&args.listen)?;
    let (mut analyzer, mut recovery) = args.trace.open()?;
    follow(&mut analyzer, &mut recovery, |_, _| {})?;
    let mut was_readable = true;
    loop {
        let began = Instant::now();
        let followed = follow(&mut analyzer, &mut recovery, |_, _| {});
        endpoint.publish(followed.is_ok().then_some(&analyzer));
        if let (true, Err(error)) = (was_readable, &followed) {
            complain(&format!("{error}; serving the last values until the trace is back"));
        }
        was_readable = followed.is_ok();
        std::thread::sleep(pause_after(began.elapsed()));
    }
}
