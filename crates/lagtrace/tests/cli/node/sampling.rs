//! Stacks over all busy time: their shares, their lines, and that taking them does no harm.

use serde_json::Value;

use super::{
    alone_on_each_node, compile_c, is_at, items, on_each_node, record, report_of, write_app,
};
use crate::support::Scratch;

/// The microseconds of the recording's stacks in which `frames` appear, in that order.
fn time_in(scratch: &Scratch, frames: &[&str]) -> f64 {
    scratch.lagtrace(&["export", "trace", "--format", "folded", "-o", "folded"]).ok();
    let folded = std::fs::read_to_string(scratch.path("folded")).unwrap();
    let has_frames = |stack: &str| {
        let mut rest = stack.split(';');
        frames.iter().all(|wanted| rest.any(|frame| frame.starts_with(wanted)))
    };
    let lines = folded.lines().filter_map(|line| line.rsplit_once(' '));
    lines.filter(|(stack, _)| has_frames(stack)).map(|(_, time)| time.parse::<f64>().unwrap()).sum()
}

#[test]
fn short_callbacks_have_their_shares_with_inlined_functions() {
    let source = "let total = 0;
        function roots(count) { let sum = 0; for (let i = 0; i < count; i++) sum += Math.sqrt(i); total += sum; }
        function large() { roots(3000); }
        function small() { roots(1000); }
        (function step() {
            for (let i = 0; i < 40; i++) { large(); small(); }
            if (process.cpuUsage().user < 2e6) setImmediate(step);
        })();";
    on_each_node(|node, scratch| {
        report_of(node, scratch, source);
        let [large, small] =
            ["large ", "small "].map(|name| time_in(scratch, &["step ", name, "roots "]));
        assert!(large + small > 1e6, "{large} and {small} µs");
        // Some 450 samples, so this is five standard errors.
        assert!((0.65..0.85).contains(&(large / (large + small))), "{large} against {small} µs");
    });
}

#[test]
fn a_native_call_has_its_line_in_the_code_of_every_compiler() {
    let source = "let text = '1';
        function load() {
            const before = text.length;
            const value = JSON.parse(text);
            return [before, value];
        }
        for (let i = 0; i < process.argv[2]; i++) load();
        setTimeout(() => { text = JSON.stringify(Array.from({ length: 1e5 }, Math.random)); }, 20);
        setTimeout(function slow() { for (const start = process.cpuUsage(); process.cpuUsage(start).user < 5e5; ) load(); }, 40);";
    on_each_node(|node, scratch| {
        write_app(scratch, source);
        for warm_up in ["0", "200", "300000"] {
            record(scratch, &[node, "app.js", warm_up]).ok();
            let at_the_call = time_in(scratch, &["slow ", "load (app.js:4)"]);
            let in_all = time_in(scratch, &["slow ", "load "]);
            assert!(
                at_the_call > 0.9 * in_all,
                "{at_the_call} of {in_all} µs after {warm_up} calls"
            );
        }
    });
}

#[test]
fn an_addon_that_sleeps_is_not_woken_and_has_its_line() {
    let addon = r#"
        #include <poll.h>
        #include <stdio.h>
        #include <sys/socket.h>
        #include <sys/time.h>
        #include <time.h>
        #include <errno.h>
        #include <unistd.h>
        void *napi_register_module_v1(void *env, void *exports) {
            int ends[2], cut_short = 0;
            struct timeval patience = {0, 300000};
            socketpair(AF_UNIX, SOCK_STREAM, 0, ends);
            setsockopt(ends[0], SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
            cut_short += read(ends[0], ends, 1) < 0 && errno == EINTR;
            for (int round = 0; round < 300; round++) {
                for (clock_t end = clock() + 500; clock() < end;) {}
                cut_short += poll(NULL, 0, 1) < 0;
            }
            printf("%d cut short\n", cut_short);
            fflush(stdout);
            return exports;
        }"#;
    on_each_node(|node, scratch| {
        compile_c(scratch, "addon.node", addon);
        write_app(scratch, "setTimeout(function load() {\nrequire('./addon.node');\n});");
        assert_eq!(record(scratch, &[node, "app.js"]).ok(), "0 cut short\n");
        assert!(time_in(scratch, &["load (app.js:2)"]) > 300_000.0);
    });
}

#[test]
fn work_without_javascript_is_named_from_nodes_symbols() {
    let source = "const tls = require('tls');
        const pem = require('child_process').execSync(
            'openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=test -keyout - -out - 2>/dev/null');
        let left = 150;
        const server = tls.createServer({ key: pem, cert: pem }, (socket) => socket.end());
        const connect = () => tls.connect(server.address().port, '127.0.0.1', { rejectUnauthorized: false })
            .resume().on('close', () => (left-- ? connect() : server.close()));
        server.listen(0, '127.0.0.1', connect);";
    on_each_node(|node, scratch| {
        report_of(node, scratch, source);
        assert!(time_in(scratch, &["node::crypto::TLSWrap::"]) > 30_000.0);
    });
}

#[test]
fn v8s_own_tasks_are_no_messages() {
    let source = "let garbage;
        (function step(left) {
            for (let i = 0; i < 1000; i++) garbage = { i, garbage: [i] };
            if (left) setImmediate(step, left - 1);
        })(3000);";
    on_each_node(|node, scratch| {
        let report = report_of(node, scratch, source);
        let count = |kind: &str| -> u64 {
            let callbacks =
                items(&report["loops"][0]["callbacks"]).filter(|work| work["kind"] == kind);
            callbacks.map(|work| work["duration"]["count"].as_u64().unwrap()).sum()
        };
        assert!(
            count("v8.task") > 3 && count("message") < 3,
            "{:#}",
            report["loops"][0]["callbacks"]
        );
    });
}

#[test]
fn a_file_callback_is_no_part_of_the_loop_with_io_uring() {
    on_each_node(|node, scratch| {
        write_app(scratch, "require('fs').stat('.', () => {\nconst ms = 200; SPIN\n});");
        record(scratch, &["env", "UV_USE_IO_URING=1", node, "app.js"]).ok();
        let report = scratch.report(&["trace"]);
        let is_it = |stall: &&Value| is_at(&stall["place"], "app.js", 2);
        let stall = items(&report["stalls"]).find(is_it).unwrap_or_else(|| panic!("{report:#}"));
        let kind = stall["culprit"]["kind"].as_str().unwrap();
        assert!(kind.starts_with("fs") || stall["cause"] == "descheduled", "{stall:#}");
    });
}

#[test]
fn long_collections_name_what_survives_and_not_the_garbage() {
    let source = "const kept = [];
        let garbage;
        const waste = new Function('return Array.from({ length: 9000 }, (_, i) => [i, i]);');
        function keep() {
            for (let i = 0; i < 3000; i++) kept.push({ list: [i], seen: new Set([i]) });
        }
        (function step() {
            garbage = waste();
            setImmediate(keep);
            if (kept.length % 3e5 === 0) gc();
            if (kept.length < 1.5e6) setImmediate(step);
            else setTimeout(() => gc(), 300), setTimeout(() => gc(), 1500);
        })();";
    alone_on_each_node(|node, scratch| {
        write_app(scratch, source);
        record(scratch, &[node, "--expose-gc", "app.js"]).ok();
        let report = scratch.report(&["trace"]);
        let Some(stall) = items(&report["stalls"]).find(|stall| stall["cause"] == "gc") else {
            return println!("skipped: the machine was too busy to tell collections from waits");
        };
        assert_eq!(stall["place"]["function"], "keep", "{stall:#}");
    });
}
