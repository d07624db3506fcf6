//! Runs the commands that the README and the manual show.

use std::path::Path;

use crate::support::{Scratch, repository};

/// These wait for a process or a key, need a server's trace, or build for minutes. Their own tests run
/// them, and here only their arguments are checked.
const NOT_RUN: &[&str] = &[
    "attach",
    "top",
    "serve",
    "bench",
    "cargo",
    "--route",
    "--max-p99-loop-wait",
    "./target/release/server",
];

/// The arguments of each `lagtrace` command in a page's code blocks.
fn commands(page: &str) -> impl Iterator<Item = Vec<&str>> {
    let blocks = page.split("```").skip(1).step_by(2);
    let shell = blocks.filter(|block| block.starts_with("sh\n") || block.starts_with("console\n"));
    shell.flat_map(str::lines).filter_map(|line| {
        let line = line.trim_start_matches("$ ");
        let arguments =
            line.strip_prefix("lagtrace ").or(line.strip_prefix("cargo run --release -- "))?;
        Some(arguments.split_whitespace().take_while(|word| !["#", "&"].contains(word)).collect())
    })
}

/// The repository's examples, and stand-ins for the reader's own program and traces.
fn readers_folder() -> Scratch {
    let scratch = Scratch::new();
    std::os::unix::fs::symlink(repository().join("examples"), scratch.path("examples")).unwrap();
    for name in ["app.js", "server.js", "server.mjs"] {
        scratch.write(name, "setTimeout(() => {}, 1);");
    }
    scratch.write("package.json", r#"{"scripts": {"start": "node app.js"}}"#);
    for name in ["before.lagtrace", "after.lagtrace"] {
        scratch.lagtrace(&["run", "-q", "-o", name, "app.js"]).ok();
    }
    scratch
}

fn run_page(path: &Path) -> usize {
    let (page, scratch) = (std::fs::read_to_string(path).unwrap(), readers_folder());
    let run = |mut arguments: Vec<&str>| {
        if arguments.iter().any(|word| NOT_RUN.contains(word)) {
            let end = arguments.iter().position(|&word| word == "--").unwrap_or(arguments.len());
            arguments.insert(end, "--help");
        }
        let ran = scratch.lagtrace(&arguments);
        let is_over_budget = arguments[0] == "check" && ran.status == Some(1);
        assert!(ran.status == Some(0) || is_over_budget, "{path:?}: {arguments:?}: {ran:#?}");
    };
    commands(&page).map(run).count()
}

#[test]
fn every_command_in_the_docs_works() {
    let pages = repository().join("docs").read_dir().unwrap().map(|entry| entry.unwrap().path());
    let pages = pages.filter(|path| path.is_file()).chain([repository().join("README.md")]);
    assert!(pages.map(|page| run_page(&page)).sum::<usize>() > 30);
}
