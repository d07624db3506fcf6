use std::io::{IsTerminal, Write};
use std::process::ExitCode;
use std::time::Instant;

use lagtrace_analysis::Live;
use lagtrace_recorder::monotonic;
use lagtrace_report::terminal::dashboard::{self, View};

use crate::following::{FollowArgs, pause_after};
use crate::screen::{Input, Screen};

/// The height of a view that is printed once.
const PRINTED_ROWS: usize = 50;

/// Watch a trace while it is being written
#[derive(clap::Args)]
#[command(after_help = "\
Keys:
  q  Quit
  s  Sort the sites by their longest run, or by their total time
  w  Show the whole run, or its last seconds

Examples:
  lagtrace record -q -o app.lagtrace -- node server.js &
  lagtrace top app.lagtrace")]
pub struct Args {
    #[command(flatten)]
    trace: FollowArgs,
    /// Of the routes and the sites, only this route's. Can be given several times
    #[arg(long = "route", value_name = "ROUTE")]
    routes: Vec<String>,
    /// Print the view once, as when the output is not a terminal
    #[arg(long)]
    once: bool,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let (analyzer, mut recovery) = args.trace.open()?;
    let mut live = Live::new(analyzer, monotonic())?;
    let mut view = View::default();
    if args.once || !std::io::stdout().is_terminal() {
        let lines = dashboard::render(&live, view, &args.routes, PRINTED_ROWS);
        writeln!(anstream::stdout(), "{}", lines.join("\n"))?;
        return Ok(ExitCode::SUCCESS);
    }
    let screen = Screen::take()?;
    loop {
        let began = Instant::now();
        live.follow(monotonic())?;
        if let Some(fresh) = recovery.replace(live.analyzer(), monotonic())? {
            live.go_on_with(fresh);
        }
        screen.draw(
            |rows| dashboard::render(&live, view, &args.routes, rows),
            &dashboard::keys(view),
        )?;
        match screen.wait(pause_after(began.elapsed()))? {
            Input::Quit | Input::Key('q') => return Ok(ExitCode::SUCCESS),
            Input::Key('s') => view.by_longest = !view.by_longest,
            Input::Key('w') => view.whole_run = !view.whole_run,
            Input::Key(_) | Input::Nothing => {}
        }
    }
}
