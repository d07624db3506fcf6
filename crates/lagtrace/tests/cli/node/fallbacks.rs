//! A Node that lacks something the probe uses still runs, and the report says what is missing.

use std::fs::{self, OpenOptions};
use std::os::unix::fs::FileExt;
use std::path::PathBuf;
use std::process::Command;

use serde_json::Value;

use super::{compile_c, is_at, items, on_each_node, record, was_stuck_at, write_app};
use crate::support::{Ran, Scratch};

const APP: &str = "require('fs').stat('.', () => setTimeout(() => {
    const ms = 200; SPIN
    console.log('done');
}));";

const NAMES_BYTES: usize = 16 << 20;
const STACK_SAMPLE: &str =
    "_ZN2v87Isolate14GetStackSampleERKNS_13RegisterStateEPPvmPNS_10SampleInfoE";

/// A symbol to hide, the words that must then be in a warning, and whether stacks still have lines.
const HIDDEN: [(&str, &str, bool); 5] = [
    ("_ZN4node11Environment9RunTimersEP10uv_timer_s", "Phases and I/O callbacks", true),
    ("napi_queue_async_work", "The thread pool", true),
    ("_ZN2v87Isolate10GetCurrentEv", "Sites, stacks and garbage collection", false),
    ("v8dbg_SmiShiftSize", "only in long callbacks", true),
    (STACK_SAMPLE, "only in long callbacks", true),
];

/// A symbol, the C that takes its place, and the words that must then be in a warning.
const MISLEADING: [(&str, &str, &str); 2] = [
    (
        "v8dbg_class_BytecodeArray__data__uintptr_t",
        "int SYMBOL = 8;",
        "only the first line of each function",
    ),
    (STACK_SAMPLE, "void SYMBOL(void) {}", "No stacks were sampled in blocking calls"),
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

/// A copy of Node, `./node`, whose symbols can be hidden from the loader.
struct Doctored {
    path: PathBuf,
    /// The names that the loader knows come first in the file.
    names: String,
}

impl Doctored {
    /// `None` if this Node keeps its code in a library.
    fn copy_of(node: &str, scratch: &Scratch) -> Option<Self> {
        let path =
            Ran::from(Command::new(node).args(["-p", "process.execPath"]).output().unwrap()).ok();
        fs::copy(path.trim(), scratch.path("node")).unwrap();
        let bytes = fs::read(scratch.path("node")).unwrap();
        let names: String =
            bytes.iter().take(NAMES_BYTES).map(|byte| char::from(byte & 0x7f)).collect();
        if !names.contains(STACK_SAMPLE) {
            println!("skipped: this Node keeps its code in a library");
            return None;
        }
        Some(Self { path: scratch.path("node"), names })
    }

    fn without(&self, symbol: &str, test: impl FnOnce()) {
        let last = self.names.find(&format!("{symbol}\0")).unwrap() + symbol.len() - 1;
        let rename = |letter: u8| {
            let file = OpenOptions::new().write(true).open(&self.path).unwrap();
            file.write_all_at(&[letter], last as u64).unwrap();
        };
        rename(b'?');
        test();
        rename(self.names.as_bytes()[last]);
    }
}

#[test]
fn each_missing_symbol_costs_only_its_own_part() {
    on_each_node(|node, scratch| {
        let Some(copy) = Doctored::copy_of(node, scratch) else { return };
        write_app(scratch, APP);
        for (symbol, warning, has_lines) in HIDDEN {
            copy.without(symbol, || {
                assert_records_less(scratch, &["./node", "app.js"], warning, has_lines);
            });
        }
    });
}

#[test]
fn a_layout_that_does_not_fit_costs_only_its_own_part() {
    on_each_node(|node, scratch| {
        let Some(copy) = Doctored::copy_of(node, scratch) else { return };
        write_app(
            scratch,
            "setTimeout(function spin() {\n const ms = 200; SPIN\n console.log('done') });",
        );
        for (symbol, stand_in, warning) in MISLEADING {
            compile_c(scratch, "stand-in.so", &stand_in.replace("SYMBOL", symbol));
            copy.without(symbol, || {
                let command = "LD_PRELOAD=./stand-in.so:$LD_PRELOAD ./node app.js";
                assert_eq!(record(scratch, &["sh", "-c", command]).ok(), "done\n");
            });
            let report = scratch.report(&["trace"]);
            assert!(report["warnings"].to_string().contains(warning), "{}", report["warnings"]);
            let is_in_spin =
                |stall: &Value| items(&stall["stack"]).any(|site| site["function"] == "spin");
            assert!(items(&report["stalls"]).any(is_in_spin), "{warning}: {:#}", report["stalls"]);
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
