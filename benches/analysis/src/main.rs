//! Times the commands that read a trace, and measures their peak memory.
//!
//! ```text
//! BINARY                      the `report` rows of the comparison table
//! BINARY all [SHAPE...]       every command, on a small and a large trace of each shape
//! BINARY write SHAPE N PATH   only writes a trace, to profile with
//! ```

mod pen;
mod service;
mod shapes;

use std::io::{BufRead, BufReader, Read, Write};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Instant;

use shapes::{SHAPES, Shape};
use wait4::Wait4;

const MEGABYTES_TARGET: u64 = 150;
/// How much longer than `report` it may take with `--html`.
const HTML_TARGET: f64 = 1.3;
const EVENTS_COMPARED: u64 = 100_000_000;
const SMALL: u64 = 10_000;
const LARGE: u64 = 10_000_000;

/// `T` stands for the trace.
const REPORT: &str = "report T";
const HTML: &str = "report T --html -";
const COMMANDS: [&str; 15] = [
    REPORT,
    "report T --json",
    HTML,
    "report T --from 2s --to 3s",
    "flamegraph T -o -",
    "export T --format folded -o -",
    "export T --format chrome -o -",
    "export T --format pprof -o -",
    "export T --format hgrm -o -",
    "export T --format hdr-log -o -",
    "export T --format openmetrics -o -",
    "check T --max-stall 1h",
    "diff T T",
    "top T --once",
    "serve T --listen 127.0.0.1:0",
];

fn main() {
    let args: Vec<_> = std::env::args().skip(1).collect();
    let trace = std::env::temp_dir().join(format!("bench-{}.lagtrace", std::process::id()));
    match args.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        [binary] => report_rows(binary, &trace),
        [binary, "all"] => {
            SHAPES.into_iter().for_each(|shape| every_command(binary, shape, &trace))
        }
        [binary, "all", ref names @ ..] => {
            names.iter().for_each(|name| every_command(binary, Shape::named(name), &trace));
        }
        [_, "write", name, size, path] => {
            Shape::named(name).write(path.as_ref(), size.parse().expect("a number"));
        }
        _ => panic!("expected: BINARY [all [SHAPE...] | write SHAPE SIZE PATH]"),
    }
    let _ = std::fs::remove_dir_all(trace);
}

/// A child's peak memory starts from its parent's, so this process must stay small.
fn write_apart(trace: &Path, shape: Shape, size: u64) {
    let mut writer = Command::new(std::env::current_exe().expect("this program has a path"));
    writer.args(["-", "write", shape.name, &size.to_string()]).arg(trace);
    assert!(writer.status().expect("this program starts").success());
}

fn report_rows(binary: &str, trace: &Path) {
    for shape in SHAPES.into_iter().filter(|shape| shape.unit == "events") {
        write_apart(trace, shape, EVENTS_COMPARED);
        let rounds =
            [(); 3].map(|()| [REPORT, HTML].map(|command| measure(binary, command, trace)));
        let peak = |command: usize| rounds.iter().map(|round| round[command].1).max().unwrap_or(0);
        let verdict = |is_fast: bool, megabytes| match is_fast && megabytes < MEGABYTES_TARGET {
            true => "met",
            false => "missed",
        };

        let [low, median, high] =
            sorted(rounds.map(|[report, _]| EVENTS_COMPARED as f64 / report.0 / 1e6));
        let (name, megabytes) = (shape.name, peak(0));
        let target = match name {
            "many-sites" => 15.0,
            "many-loops" => 55.0,
            _ => 30.0,
        };
        println!(
            "| `report`, 100M events: {name} | {median:.1}M events/s ({low:.1}–{high:.1}), {megabytes} MB | | | ≥ {target}M/s, < {MEGABYTES_TARGET} MB | {} |",
            verdict(median >= target, megabytes)
        );

        let [low, median, high] = sorted(rounds.map(|[report, html]| html.0 / report.0));
        let megabytes = peak(1);
        println!(
            "| `report --html`: {name} | {megabytes} MB | `report` | {median:.2} ({low:.2}–{high:.2}) | ≤ {HTML_TARGET}, < {MEGABYTES_TARGET} MB | {} |",
            verdict(median <= HTML_TARGET, megabytes)
        );
    }
}

fn sorted(mut figures: [f64; 3]) -> [f64; 3] {
    figures.sort_by(f64::total_cmp);
    figures
}

fn every_command(binary: &str, shape: Shape, trace: &Path) {
    let [small, large] = [SMALL, LARGE].map(|size| {
        write_apart(trace, shape, size);
        COMMANDS.map(|command| {
            let (seconds, megabytes) = measure(binary, command, trace);
            format!("{:.0} ms, {megabytes} MB", seconds * 1e3)
        })
    });
    let Shape { name, unit, .. } = shape;
    println!("| {name} | {SMALL} {unit} | {LARGE} {unit} |\n| --- | --- | --- |");
    for ((command, small), large) in COMMANDS.into_iter().zip(small).zip(large) {
        println!("| `{command}` | {small} | {large} |");
    }
    println!();
}

/// Seconds and peak megabytes. For `serve`, from its start to the end of the first scrape.
fn measure(binary: &str, command: &str, trace: &Path) -> (f64, u64) {
    let args =
        command.split(' ').map(|word| if word == "T" { trace.as_os_str() } else { word.as_ref() });
    let is_server = command.starts_with("serve");
    let began = Instant::now();
    let mut child = Command::new(binary)
        .args(args)
        .stdout(Stdio::null())
        .stderr(if is_server { Stdio::piped() } else { Stdio::null() })
        .spawn()
        .expect("lagtrace starts");
    if let Some(stderr) = child.stderr.as_mut() {
        scrape(stderr);
        child.kill().expect("the server is ours");
    }
    let ended = child.wait4().expect("lagtrace ends");
    assert!(is_server || ended.status.success(), "{command} failed");
    (began.elapsed().as_secs_f64(), ended.rusage.maxrss / 1_000_000)
}

fn scrape(announcement: impl Read) {
    let mut lines = BufReader::new(announcement).lines().map_while(Result::ok);
    let address = |line: String| Some(line.split_once("http://")?.1.split_once('/')?.0.to_owned());
    let address = lines.find_map(address).expect("the server says where it listens");
    let mut stream = std::net::TcpStream::connect(address).expect("the server listens");
    stream.write_all(b"GET /metrics HTTP/1.0\r\n\r\n").expect("the server reads");
    let mut reply = String::new();
    stream.read_to_string(&mut reply).expect("the server answers");
    assert!(reply.contains("# EOF"), "{reply}");
}
