//! `lagtrace serve`, with real programs, rude clients and a real Prometheus.

use std::collections::BTreeMap;
use std::io::{Read, Write};
use std::net::TcpStream;
use std::process::Command;
use std::time::Duration;

use lagtrace_format::{Folder, Lane};
use rustix::process::Signal;
use serde_json::Value;

use crate::support::background::{Background, HANGS_ON_DEMAND};
use crate::support::readers::{list, promtool, promtool_check_metrics, read_with};
use crate::support::{LoopScript, Scratch, repository, wait_for};

const ALERTS: &str = "examples/prometheus/alerts.yml";

fn serve(scratch: &Scratch, trace: &str) -> (Background, String) {
    wait_for("the trace", || Folder::open(&scratch.path(trace)).ok());
    let mut command = scratch.command(&["serve", trace, "--listen", "0"]);
    let (server, address) =
        Background::listening(&mut command, scratch, &format!("{trace}.serve"), "http://");
    assert!(address.starts_with("127.0.0.1:"), "{address}");
    (server, address)
}

fn record(scratch: &Scratch, args: &[&str]) -> Background {
    Background::start(&mut scratch.command(args), scratch, &format!("{}.log", args[0]))
}

/// The head and the body of the answer.
fn send(address: &str, request: &str) -> (String, String) {
    let mut stream = TcpStream::connect(address).unwrap();
    // Shorter than the time for which the server puts up with a silent client.
    stream.set_read_timeout(Some(Duration::from_secs(8))).unwrap();
    stream.write_all(request.as_bytes()).unwrap();
    let mut answer = String::new();
    stream.read_to_string(&mut answer).unwrap();
    let (head, body) = answer.split_once("\r\n\r\n").unwrap();
    (head.to_owned(), body.to_owned())
}

pub fn get(address: &str, path: &str) -> String {
    send(address, &format!("GET {path} HTTP/1.0\r\n\r\n")).1
}

struct Scrape(BTreeMap<String, f64>);

impl Scrape {
    fn of(address: &str) -> Self {
        let sample = |line: &str| {
            line.rsplit_once(' ').map(|(series, value)| (series.into(), value.parse().unwrap()))
        };
        Self(
            get(address, "/metrics")
                .lines()
                .filter(|line| !line.starts_with('#'))
                .filter_map(sample)
                .collect(),
        )
    }

    /// The sum of the series that have all these words.
    fn sum(&self, words: &[&str]) -> f64 {
        self.0
            .iter()
            .filter(|(series, _)| words.iter().all(|word| series.contains(word)))
            .map(|(_, value)| value)
            .sum()
    }

    fn assert_no_counter_is_behind(&self, earlier: &Self) {
        let is_counter = |series: &str| {
            ["_total", "_bucket", "_count", "_sum"].iter().any(|suffix| series.contains(suffix))
        };
        for (series, value) in earlier.0.iter().filter(|(series, _)| is_counter(series)) {
            assert!(self.0[series] >= *value, "{series} went from {value} to {}", self.0[series]);
        }
    }
}

fn wait_for_scrape(address: &str, what: &str, is_ready: impl Fn(&Scrape) -> bool) -> Scrape {
    wait_for(what, || Some(Scrape::of(address)).filter(&is_ready))
}

#[test]
fn it_speaks_both_text_formats_and_outlasts_rude_clients() {
    let scratch = Scratch::new();
    LoopScript::new(&scratch.trace("t")).late_timer("app.js").finish();
    let (_server, address) = serve(&scratch, "t");
    let mut silent = Vec::new();
    for index in 0..200 {
        let mut stream = TcpStream::connect(&address).unwrap();
        let words = ["", "GET /metr", "GET /metrics HTTP/1.1\r\n\r\n"][index % 3];
        stream.write_all(words.as_bytes()).unwrap();
        silent.push(stream);
    }

    promtool_check_metrics(&scratch.write("plain", get(&address, "/metrics?x=1")));
    let (head, body) =
        send(&address, "GET /metrics HTTP/1.1\r\naccept: application/openmetrics-text\r\n\r\n");
    assert!(head.contains("Content-Type: application/openmetrics-text; version=1.0.0"), "{head}");
    let samples = read_with("openmetrics.py", &scratch.write("open", body));
    let blocked = list(&samples)
        .iter()
        .find(|sample| sample["name"] == "lagtrace_blocked_seconds_total")
        .unwrap();
    assert_eq!((blocked["type"].as_str(), blocked["value"].as_f64()), (Some("counter"), Some(0.3)));

    let long = format!("GET /metrics HTTP/1.1\r\nCookie: {}\r\n\r\n", "x".repeat(20_000));
    for (request, status) in [
        ("GET /../manifest HTTP/1.1\r\n\r\n", "404"),
        ("POST /metrics HTTP/1.1\r\nContent-Length: 2\r\n\r\nhi", "405"),
        ("\u{16}\u{3}\u{1}", "400"),
        (&long, "400"),
    ] {
        assert_eq!(&send(&address, request).0[9..12], status);
    }
    assert_eq!(send(&address, "HEAD /metrics HTTP/1.1\r\n\r\n").1, "");
    assert!(scratch.lagtrace(&["serve", "--listen", &address]).refusal().contains("cannot listen"));
}

#[test]
fn it_answers_while_the_loop_hangs_and_after_the_trace_is_gone() {
    let scratch = Scratch::new();
    scratch.write("app.js", HANGS_ON_DEMAND);
    let program = record(&scratch, &["run", "-q", "-o", "t", "app.js"]);
    let (_server, address) = serve(&scratch, "t");
    wait_for_scrape(&address, "a timer", |scrape| scrape.sum(&["lateness_seconds_count"]) > 0.0);

    scratch.write("hang", "");
    let hung = wait_for_scrape(&address, "the hang", |scrape| {
        scrape.sum(&["ongoing", "watch (app.js:3)"]) > 1.0
    });
    std::fs::remove_file(scratch.path("hang")).unwrap();
    let after = wait_for_scrape(&address, "its end", |scrape| {
        scrape.sum(&["blocked"]) >= hung.sum(&["ongoing"])
    });
    // Though it was looked at several times, the hang is one visit to its phase.
    let visits = |bound| after.sum(&["phase_seconds_bucket", "timers", bound]);
    assert!(visits("+Inf") > visits("\"1.0\""));

    drop(program);
    let ended =
        wait_for_scrape(&address, "the end", |scrape| scrape.sum(&["lagtrace_recording"]) == 0.0);
    std::fs::remove_dir_all(scratch.path("t")).unwrap();
    wait_for_scrape(&address, "the loss", |scrape| scrape.sum(&["events_lost"]) == 1.0)
        .assert_no_counter_is_behind(&ended);

    let _restarted = record(&scratch, &["run", "-q", "-o", "t", "app.js"]);
    let timers = |scrape: &Scrape| scrape.sum(&["lateness_seconds_count"]);
    wait_for_scrape(&address, "the restart", |scrape| timers(scrape) > timers(&ended))
        .assert_no_counter_is_behind(&ended);
}

#[test]
fn counters_never_go_back_while_old_segments_are_dropped() {
    let scratch = Scratch::new();
    let source = "setInterval(() => { for (let i = 0; i < 100; i++) setImmediate(() => {}); }, 2);
        setTimeout(process.exit, 120_000);";
    scratch.write("app.js", source);
    let program = record(
        &scratch,
        &["record", "-q", "-o", "t", "--max-size", "256KiB", "--", "node", "app.js"],
    );
    let (server, address) = serve(&scratch, "t");
    let folder = Folder::open(&scratch.path("t")).unwrap();
    let dropped = || {
        let segments = folder.segments().unwrap();
        segments.iter().find(|segment| segment.lane == Lane::Main).map_or(0, |first| first.sequence)
    };
    let mut last = Scrape::of(&address);
    wait_for("segments to be dropped", || {
        let scrape = Scrape::of(&address);
        scrape.assert_no_counter_is_behind(&last);
        last = scrape;
        (dropped() >= 20).then_some(())
    });

    // It makes up for the segments that come and go while it is stopped.
    server.signal(Signal::STOP);
    let newest = folder.segments().unwrap().iter().map(|segment| segment.sequence).max().unwrap();
    wait_for("unread segments to be dropped", || (dropped() > newest + 2).then_some(()));
    drop(program);
    server.signal(Signal::CONT);
    let ended =
        wait_for_scrape(&address, "the end", |scrape| scrape.sum(&["lagtrace_recording"]) == 0.0);
    ended.assert_no_counter_is_behind(&last);
    let timers = &scratch.report(&["t"])["loops"][0]["timer_lateness"]["count"];
    assert_eq!(Some(ended.sum(&["lateness_seconds_count"])), timers.as_f64());
    assert_eq!(ended.sum(&["events_lost"]), 0.0);
}

#[test]
fn prometheus_answers_a_p99_over_two_processes() {
    let scratch = Scratch::new();
    let program =
        |work| format!("setInterval(() => {{ {work} }}, 100); setTimeout(process.exit, 120_000);");
    scratch.write("calm.js", program(""));
    scratch.write(
        "slow.js",
        program("Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 700);"),
    );
    let _programs = [
        record(&scratch, &["run", "-q", "-o", "calm", "calm.js"]),
        record(&scratch, &["record", "-q", "-o", "slow", "--", "node", "slow.js"]),
    ];
    let [(_calm, calm), (_slow, slow)] = ["calm", "slow"].map(|trace| serve(&scratch, trace));
    let config = format!(
        "global: {{ scrape_interval: 1s }}\nrule_files: [{:?}]\n\
         scrape_configs: [{{ job_name: lagtrace, static_configs: [{{ targets: [{calm:?}, {slow:?}] }}] }}]\n",
        repository().join(ALERTS)
    );
    scratch.write("prometheus.yml", config);
    let mut command = Command::new("prometheus");
    command.current_dir(scratch.path("")).args([
        "--config.file=prometheus.yml",
        "--storage.tsdb.path=data",
        "--web.listen-address=127.0.0.1:0",
    ]);
    let marker = r#"msg="Listening on" address="#;
    let (_prometheus, address) =
        Background::listening(&mut command, &scratch, "prometheus.log", marker);
    let query = |query: &str| -> Option<f64> {
        let query =
            percent_encoding::utf8_percent_encode(query, percent_encoding::NON_ALPHANUMERIC);
        let answer: Value =
            serde_json::from_str(&get(&address, &format!("/api/v1/query?query={query}"))).ok()?;
        answer["data"]["result"][0]["value"][1].as_str()?.parse().ok()
    };
    wait_for("four scrapes of each", || {
        query("count(count_over_time(lagtrace_loops[1m]) >= 4) == 2")
    });

    let quantile = |share, labels| {
        let rates = format!("rate(lagtrace_loop_delay_seconds_bucket{{{labels}}}[1m])");
        query(&format!("histogram_quantile({share}, sum by (le) ({rates}))")).unwrap()
    };
    let (both, slow_alone) = (quantile(0.99, ""), quantile(0.99, r#"program="slow.js""#));
    assert!((0.5..5.0).contains(&both) && both < slow_alone, "{both} {slow_alone}");
    // The calm process has half of all instants.
    assert!(quantile(0.3, "") < 0.1 && quantile(0.3, r#"program="slow.js""#) > 0.01);
    assert!(
        query(r#"sum(lagtrace_blocked_seconds_total{culprit="interval slow.js:1"})"#) >= Some(0.7)
    );
}

#[test]
fn promtool_accepts_the_alerts_and_sees_them_fire() {
    promtool(|command| command.args(["check", "rules"]).arg(repository().join(ALERTS)));
    let tests = repository().join("examples/prometheus/alerts.test.yml");
    promtool(|command| command.args(["test", "rules"]).arg(tests));
}
