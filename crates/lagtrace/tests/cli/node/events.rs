//! What a recording of Node holds.

use serde_json::Value;

use super::{is_at, items, on_each_node, record, report_of, write_app};

fn count(report: &Value, is_wanted: impl Fn(&Value) -> bool) -> u64 {
    let callbacks = items(&report["loops"]).flat_map(|on| items(&on["callbacks"]));
    callbacks
        .filter(|callback| is_wanted(callback))
        .map(|callback| callback["duration"]["count"].as_u64().unwrap())
        .sum()
}

#[test]
fn each_timer_and_immediate_is_counted_once_at_its_own_line() {
    on_each_node(|node, scratch| {
        let source = "let beats = 0;
            const beat = setInterval(function beat() { console.log(this); if (++beats === 7) clearInterval(this); }, 1);
            for (let i = 0; i < 30; i++) setTimeout(() => {}, i % 3, i);
            for (let i = 0; i < 20; i++) setImmediate(function bound() { console.log(this); }.bind(beat));
            const again = setTimeout(() => { if (!again.done) again.done = again.refresh(); }, 1);
            clearTimeout(setTimeout(() => {}, 1)); clearImmediate(setImmediate(() => {}));";
        let report = report_of(node, scratch, source);
        let counts = [("interval", 2), ("timeout", 3), ("immediate", 4), ("timeout", 5)].map(
            |(kind, line)| {
                count(&report, |callback| {
                    callback["kind"] == kind && is_at(callback, "app.js", line)
                })
            },
        );
        assert_eq!(counts, [7, 30, 20, 2]);
        assert_eq!(count(&report, |callback| is_at(callback, "app.js", 6)), 0);
        assert_eq!(report["loops"][0]["timer_lateness"]["count"], 39);
        assert_eq!(
            (&report["complete"], &report["loops"][0]["runtime"]),
            (&true.into(), &"node".into())
        );
    });
}

#[test]
fn a_sleep_is_at_the_line_that_set_it() {
    on_each_node(|node, scratch| {
        let source = "const sleep = require('timers/promises').setTimeout;
            sleep(1);
            new Promise((resolve) => setTimeout(resolve, 1));";
        let report = report_of(node, scratch, source);
        let counts = [2, 3].map(|line| {
            count(&report, |callback| {
                callback["kind"] == "timeout" && is_at(callback, "app.js", line)
            })
        });
        assert_eq!(counts, [1, 1]);
    });
}

#[test]
fn a_long_drain_is_not_charged_to_the_timer_before_it() {
    on_each_node(|node, scratch| {
        let source = "const ms = 100;
            (async () => { for (const set of [setTimeout, setInterval, setImmediate]) {
                await new Promise((resolve) => set(function wake() { clearTimeout(this._repeat && this); resolve(); }));
                SPIN
            } })();";
        let report = report_of(node, scratch, source);
        let drains =
            items(&report["loops"][0]["callbacks"]).filter(|work| work["kind"] == "microtask");
        let total: f64 = drains.map(|work| work["duration"]["total_ms"].as_f64().unwrap()).sum();
        assert!(total > 270.0, "{report}");
    });
}

#[test]
fn a_late_timer_is_blamed_on_the_read_callback() {
    on_each_node(|node, scratch| {
        let source = "const ms = 300;
            require('fs').readFile(__filename, () => { setTimeout(() => {}, 100); SPIN });";
        let report = report_of(node, scratch, source);
        let delay =
            items(&report["delays"]).find(|delay| delay["victim"]["kind"] == "timeout").unwrap();
        assert_eq!(delay["scheduled_ms"], 100.0);
        assert!(delay["late_ms"].as_f64().unwrap() > 195.0, "{delay}");
        let is_the_read = |part: &Value| {
            part["kind"] == "fs.readFile" && part["phase"] == "poll" && is_at(part, "app.js", 2)
        };
        assert!(items(&delay["blame"]).any(is_the_read), "{delay}");
    });
}

#[test]
fn a_poll_too_large_for_markers_is_not_one_long_callback() {
    on_each_node(|node, scratch| {
        let source = "const dgram = require('dgram');
            let [bound, heard] = [0, 0];
            const sockets = Array.from({ length: 600 }, () => dgram.createSocket('udp4').bind(0, '127.0.0.1', () => {
                if (++bound === 600) for (const socket of sockets) socket.send('x', socket.address().port, '127.0.0.1');
            }).on('message', () => ++heard === 600 && sockets.forEach((socket) => socket.close())));";
        let report = report_of(node, scratch, source);
        assert!(count(&report, |callback| callback["kind"] == "io") >= 600, "{report}");
        assert!(count(&report, |callback| callback["kind"] == "close") >= 600, "{report}");
    });
}

#[test]
fn workers_cluster_and_children_are_loops_of_one_trace() {
    on_each_node(|node, scratch| {
        let source = "const [cluster, threads, ms] = [require('cluster'), require('worker_threads'), 120];
            if (!threads.isMainThread) setImmediate(() => { SPIN });
            else if (cluster.isWorker) setImmediate(() => { SPIN process.exit(); });
            else if (process.send) setImmediate(() => { SPIN });
            else new threads.Worker(__filename).on('exit', () => cluster.fork().on('exit', () => require('child_process').fork(__filename)));";
        let report = report_of(node, scratch, source);
        let threads: Vec<_> =
            items(&report["loops"]).map(|on| on["thread"].as_str().unwrap()).collect();
        assert_eq!(threads, ["main", "worker-1", "main", "main"]);
        for index in 1..=3 {
            assert!(items(&report["loops"][index]["callbacks"]).any(|callback| is_at(
                callback,
                "app.js",
                index + 1
            )));
        }
        assert_eq!(report["complete"], true);
    });
}

#[test]
fn npm_stays_out_of_the_summary() {
    let scratch = crate::support::Scratch::new();
    scratch.write("package.json", r#"{ "scripts": { "start": "node app.js" } }"#);
    scratch.write(".npmrc", "update-notifier=false");
    write_app(&scratch, "const ms = 150; setTimeout(() => { SPIN });");
    let ran = scratch.lagtrace(&["record", "--", "npm", "start", "--silent"]);
    assert_eq!(items(&scratch.report(&[])["loops"]).count(), 2);
    assert_eq!(ran.stderr.matches("% busy").count(), 1, "{ran:#?}");
    assert!(!ran.stderr.contains("node_modules"), "{ran:#?}");
}

#[test]
fn a_module_in_an_awkward_folder_is_named_by_its_path() {
    on_each_node(|node, scratch| {
        let source = format!(
            "\u{feff}const ms = 150;\r\nawait null;\r\nsetTimeout(() => {{ {} }});\r\n",
            super::SPIN
        );
        scratch.write("é #1 %20/app.mjs", source);
        record(scratch, &[node, "é #1 %20/app.mjs"]).ok();
        let report = scratch.report(&["trace"]);
        assert!(items(&report["loops"][0]["callbacks"]).any(|callback| is_at(
            callback,
            "é #1 %20/app.mjs",
            3
        )));
    });
}

#[test]
fn importing_libraries_at_the_start_is_no_stall() {
    on_each_node(|node, scratch| {
        scratch.write("node_modules/slow/index.js", format!("const ms = 150; {}", super::SPIN));
        scratch.write("app.mjs", "import 'slow';\nsetTimeout(() => {}, 1);");
        record(scratch, &[node, "app.mjs"]).ok();
        let report = scratch.report(&["trace"]);
        assert!(report["loops"][0]["phases"]["main"]["total_ms"].as_f64().unwrap() > 150.0);
        assert!(
            items(&report["stalls"]).all(|stall| stall["cause"] == "descheduled"),
            "{}",
            report["stalls"]
        );
    });
}

#[test]
fn a_worker_thread_and_an_app_under_pm2_go_by_the_programs_script() {
    on_each_node(|node, scratch| {
        scratch.write("shop.js", "new (require('worker_threads').Worker)('0', { eval: true });");
        std::fs::create_dir_all(scratch.path("pm2/lib")).unwrap();
        scratch.write(
            "pm2/lib/ProcessContainer.js",
            "require(JSON.parse(process.env.pm2_env).pm_exec_path);",
        );
        let settings =
            serde_json::json!({ "name": "shop", "pm_exec_path": scratch.path("shop.js") });
        let command = ["env", &format!("pm2_env={settings}"), node, "pm2/lib/ProcessContainer.js"];
        super::record(scratch, &command).ok();
        let report = scratch.report(&["trace"]);
        let programs: Vec<_> =
            items(&report["loops"]).map(|each| each["program"].as_str().unwrap()).collect();
        assert!(
            programs.len() == 2 && programs.iter().all(|path| path.ends_with("shop.js")),
            "{programs:?}"
        );
    });
}
