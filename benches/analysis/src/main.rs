//! Times the commands that read a trace, and measures their peak memory.
//!
//! ```text
//! BINARY                      the `report` rows of the comparison table
//! BINARY all                  every command on every size and shape
//! BINARY write SHAPE N PATH   only writes a trace, to profile with
//! ```

mod shapes;

use std::io::{BufRead, BufReader, Read, Write};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Instant;

use shapes::SHAPES;
use wait4::Wait4;

const MEGABYTES_TARGET: u64 = 150;
const LARGE: u64 = 100_000_000;

/// `T` stands for the trace.
const COMMANDS: [&str; 13] = [
    "report T",
    "report T --json",
    "report T --html /dev/null",
    "flamegraph T -o -",
    "export T --format folded -o -",
    "export T --format chrome -o -",
    "export T --format pprof -o -",
    "export T --format hgrm -o -",
    "export T --format hdr-log -o -",
    "export T --format openmetrics -o -",
    "check T --max-stall 1h",
    "diff T T",
    "serve T --listen 127.0.0.1:0",
];

fn main() {
    let args: Vec<_> = std::env::args().skip(1).collect();
    let trace = std::env::temp_dir().join(format!("bench-{}.lagtrace", std::process::id()));
    match args.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        [binary] => report_rows(binary, &trace),
        [binary, "all"] => every_command(binary, &trace),
        [_, "write", name, events, path] => {
            let shape = SHAPES.into_iter().find(|shape| shape.0 == name).expect("a known shape");
            shapes::write(path.as_ref(), shape, events.parse().expect("a number of events"));
        }
        _ => panic!("expected: BINARY [all | write SHAPE EVENTS PATH]"),
    }
    let _ = std::fs::remove_dir_all(trace);
}

/// A child's peak memory starts from its parent's, so this process must stay small.
fn write_apart(trace: &Path, shape: &str, events: u64) {
    let mut writer = Command::new(std::env::current_exe().expect("this program has a path"));
    writer.args(["-", "write", shape, &events.to_string()]).arg(trace);
    assert!(writer.status().expect("this program starts").success());
}

fn report_rows(binary: &str, trace: &Path) {
    for shape in SHAPES {
        write_apart(trace, shape.0, LARGE);
        let mut runs = [(); 3].map(|()| measure(binary, COMMANDS[0], trace));
        runs.sort_by(|a, b| b.0.total_cmp(&a.0));
        let [low, median, high] = runs.map(|(seconds, _)| LARGE as f64 / seconds / 1e6);
        let megabytes = runs.iter().map(|run| run.1).max().unwrap_or(0);
        let target = match shape.0 {
            "many-sites" => 15.0,
            "many-loops" => 55.0,
            _ => 30.0,
        };
        let is_met = median >= target && megabytes < MEGABYTES_TARGET;
        println!(
            "| `report`, 100M events: {} | {median:.1}M events/s ({low:.1}–{high:.1}), {megabytes} MB | | | ≥ {target}M/s, < {MEGABYTES_TARGET} MB | {} |",
            shape.0,
            if is_met { "met" } else { "missed" }
        );
    }
}

fn every_command(binary: &str, trace: &Path) {
    let sizes = [1_000, 10_000_000, LARGE].map(|events| (SHAPES[0], events));
    let traces: Vec<_> =
        sizes.into_iter().chain(SHAPES[2..6].iter().map(|&it| (it, 10_000_000))).collect();
    let mut rows = COMMANDS.map(|command| {
        let words = command.split(" -o ").next().unwrap_or(command).split(' ');
        let name: Vec<_> =
            words.filter(|word| word.len() > 1 && !word.contains(['/', ':', '1'])).collect();
        format!("| `{}` |", name.join(" ").replace(" --listen", "").replace(" --max-stall", ""))
    });
    print!("| Command |");
    for &(shape, events) in &traces {
        print!(
            " {}, {} |",
            shape.0,
            if events > 1_000 { format!("{}M", events / 1_000_000) } else { "1k".into() }
        );
        write_apart(trace, shape.0, events);
        for (row, command) in rows.iter_mut().zip(COMMANDS) {
            let (seconds, megabytes) = measure(binary, command, trace);
            *row += &format!(" {:.0} ms, {megabytes} MB |", seconds * 1e3);
        }
    }
    println!("\n|{}\n{}", " --- |".repeat(traces.len() + 1), rows.join("\n"));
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
