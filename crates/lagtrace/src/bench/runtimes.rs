//! Runs an experiment's script on each JavaScript runtime, in a fresh process every time.

use std::io::ErrorKind;
use std::process::{Command, Stdio};

use anyhow::{Context, ensure};
use serde::Serialize;
use serde::de::DeserializeOwned;

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Runtime {
    Builtin,
    Node,
    Rust,
    Tokio,
}

impl Runtime {
    pub fn label(self) -> &'static str {
        ["built-in", "Node", "Rust API", "Tokio"][self as usize]
    }
}

pub struct Runtimes {
    node_version: Option<String>,
}

impl Runtimes {
    pub fn find() -> anyhow::Result<Self> {
        let node_version = match output_of(Command::new("node").arg("--version")) {
            Ok(version) => Some(version.trim().to_owned()),
            Err(error)
                if error.downcast_ref().map(std::io::Error::kind) == Some(ErrorKind::NotFound) =>
            {
                None
            }
            Err(error) => return Err(error.context("cannot run the node on the PATH")),
        };
        Ok(Self { node_version })
    }

    pub fn node_version(&self) -> Option<&str> {
        self.node_version.as_deref()
    }

    pub fn javascript(&self) -> Vec<Runtime> {
        let node = self.node_version.as_ref().map(|_| Runtime::Node);
        [Runtime::Builtin].into_iter().chain(node).collect()
    }
}

/// Runs `source` with `arguments` on one of the JavaScript runtimes, and reads the JSON it prints.
pub fn run_script<T: DeserializeOwned>(
    runtime: Runtime,
    source: &str,
    arguments: &[u64],
) -> anyhow::Result<T> {
    let scratch = tempfile::tempdir().context("cannot make a temporary folder")?;
    let script = scratch.path().join("bench.cjs");
    std::fs::write(&script, source)
        .with_context(|| format!("cannot write {}", script.display()))?;

    let mut command = Command::new("node");
    if runtime == Runtime::Builtin {
        command = Command::new(std::env::current_exe()?);
        command.args(["run", "-q", "-o"]).arg(scratch.path().join("bench.lagtrace"));
    }
    command.arg(script).args(arguments.iter().map(u64::to_string));
    let results = output_of(&mut command).and_then(|printed| Ok(serde_json::from_str(&printed)?));
    results.with_context(|| format!("the experiment failed on {}", runtime.label()))
}

fn output_of(command: &mut Command) -> anyhow::Result<String> {
    // What it preloads would print, and would be measured along with the runtime.
    let output = command.env_remove("NODE_OPTIONS").stderr(Stdio::inherit()).output()?;
    ensure!(output.status.success(), "{}", output.status);
    Ok(String::from_utf8(output.stdout)?)
}
