//! A Node that lacks something the probe uses still runs, and the report says what is missing.

use std::fs::{self, OpenOptions};
use std::os::unix::fs::FileExt;
use std::process::Command;

use super::{is_at, items, on_each_node, record, was_stuck_at, write_app};
use crate::support::{Ran, Scratch};

const APP: &str = "require('fs').stat('.', () => setTimeout(() => {
    const ms = 200; SPIN
    console.log('done');
}));";

const NAMES_BYTES: usize = 16 << 20;

/// A symbol to hide, the words that must then be in a warning, and whether stacks still have lines.
const HIDDEN: [(&str, &str, bool); 5] = [
    ("_ZN4node11Environment9RunTimersEP10uv_timer_s", "Phases and I/O callbacks", true),
    ("napi_queue_async_work", "The thread pool", true),
    ("_ZN2v87Isolate10GetCurrentEv", "Sites, stacks and garbage collection", false),
    ("v8dbg_SmiShiftSize", "only in long callbacks", true),
    (
        "_ZN2v87Isolate14GetStackSampleERKNS_13RegisterStateEPPvmPNS_10SampleInfoE",
        "only in long callbacks",
        true,
    ),
];

fn assert_records_less(scratch: &Scratch, command: &[&str], warning: &str, has_lines: bool) {
    assert_eq!(record(scratch, command).ok(), "done\n");
    let report = scratch.report(&["trace"]);
    assert!(report["warnings"].to_string().contains(warning), "{warning}: {}", report["warnings"]);
    assert!(items(&report["stalls"]).any(|stall| stall["duration_ms"].as_f64() > Some(150.0)));
    assert_eq!(was_stuck_at(&report, "app.js", 2), has_lines, "{warning}: {:#}", report["stalls"]);
    assert!(
        has_lines || !items(&report["stalls"]).any(|stall| is_at(&stall["place"], "app.js", 2))
    );
}

#[test]
fn each_missing_symbol_costs_only_its_own_part() {
    on_each_node(|node, scratch| {
        let path =
            Ran::from(Command::new(node).args(["-p", "process.execPath"]).output().unwrap()).ok();
        let copy = scratch.path("node");
        fs::copy(path.trim(), &copy).unwrap();
        let mut bytes = fs::read(&copy).unwrap();
        bytes.truncate(NAMES_BYTES);
        // The names that the loader knows come first in the file.
        let names: String = bytes.iter().map(|byte| char::from(byte & 0x7f)).collect();
        write_app(scratch, APP);
        for (symbol, warning, has_lines) in HIDDEN {
            let Some(at) = names.find(&format!("{symbol}\0")) else {
                return println!("skipped: this Node keeps its code in a library");
            };
            let rename = |last: u8| {
                let file = OpenOptions::new().write(true).open(&copy).unwrap();
                file.write_all_at(&[last], (at + symbol.len() - 1) as u64).unwrap();
            };
            rename(b'?');
            assert_records_less(scratch, &["./node", "app.js"], warning, has_lines);
            rename(bytes[at + symbol.len() - 1]);
        }
    });
}

#[test]
fn without_a_timer_long_callbacks_are_sampled_by_interrupts() {
    on_each_node(|node, scratch| {
        write_app(scratch, APP);
        let command = ["prlimit", "--sigpending=0", node, "app.js"];
        assert_records_less(scratch, &command, "Stacks of running threads were not sampled", true);
    });
}
