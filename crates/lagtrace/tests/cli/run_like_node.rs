//! `lagtrace run` against the real `node`: the same output and the same exit status.

use std::path::{Path, PathBuf};
use std::process::Command;

use crate::support::{Ran, Scratch, repository};

fn scripts_in(folder: &str) -> Vec<PathBuf> {
    let entries = repository().join(folder).read_dir().unwrap();
    let is_script = |path: &PathBuf| {
        path.extension().is_some_and(|extension| extension == "js" || extension == "mjs")
    };
    let scripts: Vec<_> = entries.map(|entry| entry.unwrap().path()).filter(is_script).collect();
    assert!(!scripts.is_empty());
    scripts
}

fn on_node(scratch: &Scratch, script: &Path) -> Ran {
    Command::new("node").arg(script).current_dir(scratch.path("")).output().unwrap().into()
}

fn on_lagtrace(scratch: &Scratch, script: &Path) -> Ran {
    scratch.lagtrace(&["run", "-q", "-o", "trace", script.to_str().unwrap()])
}

/// Every script in `tests/same-as-node` is a test.
#[test]
fn scripts_behave_as_on_node() {
    let scratch = Scratch::new();
    let differing =
        scripts_in("crates/lagtrace/tests/same-as-node").into_iter().filter_map(|script| {
            let (node, ours) = (on_node(&scratch, &script), on_lagtrace(&scratch, &script));
            assert!(!node.stdout.is_empty(), "{} prints nothing: {node:#?}", script.display());
            let mut lines = node.stdout.lines().zip(ours.stdout.lines());
            let first = lines.find(|(theirs, ours)| theirs != ours);
            (node.stdout != ours.stdout || node.status != ours.status).then(|| {
                let statuses = (node.status, ours.status);
                format!(
                    "{}: {statuses:?}, Node's first {first:#?}\n{}",
                    script.display(),
                    ours.stderr
                )
            })
        });
    let differing: Vec<_> = differing.collect();
    assert!(differing.is_empty(), "{}", differing.join("\n"));
}

/// On Node a timer of the entry script only usually beats its immediate, so it gets a few tries.
#[test]
fn the_ordering_examples_print_nodes_order_on_every_run() {
    let scratch = Scratch::new();
    for script in scripts_in("examples/order") {
        let ours = on_lagtrace(&scratch, &script).ok();
        assert!(
            (0..10).any(|_| on_node(&scratch, &script).ok() == ours),
            "{}: {ours}",
            script.display()
        );
        for _ in 0..10 {
            assert_eq!(on_lagtrace(&scratch, &script).ok(), ours, "{}", script.display());
        }
    }
}

#[test]
fn generated_programs_agree_with_node() {
    let mut compare = Command::new("node");
    compare.arg(repository().join("scripts/order/compare.js"));
    compare.args(["--count", "200", "--", env!("CARGO_BIN_EXE_lagtrace"), "run", "-q"]);
    assert_eq!(Ran::from(compare.output().unwrap()).ok(), "200 of 200 programs agree with Node\n");
}
