//! Recording real Node. `LAGTRACE_TEST_NODES` lists the Nodes to test on, with colons between.

mod attach;
mod events;
mod fallbacks;
mod harm;
mod launchers;
mod sampling;
mod source_maps;
mod stalls;
mod unpacking;

use std::process::Command;
use std::sync::RwLock;

use serde_json::Value;

use crate::support::{Ran, Running, Scratch, items, send};

/// Holds the loop for `ms` of CPU time, however busy the machine is, on the line where it is written.
const SPIN: &str = "for (const cpu = () => Object.values(process.cpuUsage()).reduce((a, b) => a + b), \
    end = cpu() + ms * 1000; cpu() < end; );";

static CPUS: RwLock<()> = RwLock::new(());

pub fn on_each_node(test: impl Fn(&str, &Scratch)) {
    let _shared = CPUS.read();
    run_on_each_node(test);
}

/// For tests whose causes would be `descheduled` if the others ran beside them.
fn alone_on_each_node(test: impl Fn(&str, &Scratch)) {
    let _alone = CPUS.write();
    run_on_each_node(test);
}

fn run_on_each_node(test: impl Fn(&str, &Scratch)) {
    for node in std::env::var("LAGTRACE_TEST_NODES").unwrap_or("node".into()).split(':') {
        println!("on {node}");
        test(node, &Scratch::new());
    }
}

/// Records a command into the scratch folder's `trace`.
pub fn record(scratch: &Scratch, command: &[&str]) -> Ran {
    scratch.lagtrace(&[&["record", "-q", "-o", "trace", "--"], command].concat())
}

/// Runs `source` as `app.js`, in which `SPIN` stands for [`SPIN`], and gives the report.
fn report_of(node: &str, scratch: &Scratch, source: &str) -> Value {
    write_app(scratch, source);
    record(scratch, &[node, "app.js"]).ok();
    scratch.report(&["trace"])
}

pub fn write_app(scratch: &Scratch, source: &str) {
    scratch.write("app.js", source.replace("SPIN", SPIN));
}

/// Builds a shared library in the scratch folder.
fn compile_c(scratch: &Scratch, library: &str, source: &str) {
    scratch.write("library.c", source);
    let mut compile = Command::new("cc");
    compile.current_dir(scratch.path("")).args(["-shared", "-fPIC", "-o", library, "library.c"]);
    Ran::from(compile.output().unwrap()).ok();
}

/// Whether a site is at that line of a file of that name.
fn is_at(site: &Value, file: &str, line: usize) -> bool {
    site["line"] == line
        && site["file"].as_str().is_some_and(|path| path.ends_with(&format!("/{file}")))
}

/// Whether any stall was sampled with that line on its stack.
fn was_stuck_at(report: &Value, file: &str, line: usize) -> bool {
    items(&report["stalls"]).any(|stall| items(&stall["stack"]).any(|site| is_at(site, file, line)))
}
