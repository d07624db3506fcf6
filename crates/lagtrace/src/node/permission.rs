//! Under Node's permission model, a preload that may not be read keeps the program from starting.

use std::ffi::OsStr;
use std::fs::File;
use std::io::Read;
use std::process::Command;

use anyhow::{Result, ensure};

const FLAGS: [&str; 2] = ["--permission", "--experimental-permission"];
const MAX_SCRIPT_BYTES: u64 = 64 << 10;

/// Looks for the model's flag in the command, and in the shell script or npm script that it names.
pub fn check(command: &Command, node_options: &OsStr) -> Result<()> {
    let words = [command.get_program(), node_options].into_iter().chain(command.get_args());
    let words: Vec<_> = words.map(|word| word.to_string_lossy().into_owned()).collect();
    let package = std::fs::read("package.json").unwrap_or_default();
    let package: serde_json::Value = serde_json::from_slice(&package).unwrap_or_default();
    let scripts = words.iter().filter_map(|word| {
        package["scripts"][word].as_str().map(str::to_owned).or_else(|| commands_in(word))
    });
    let text = Vec::from_iter(scripts.chain(words.iter().cloned())).join(" ");
    let has = |flag: &str| text.split([' ', '\t', '\n', '"', '\'']).any(|word| word == flag);
    let may_load_probe = ["--allow-addons", "--allow-fs-read=*"].into_iter().all(has);
    ensure!(
        !FLAGS.into_iter().any(has) || may_load_probe,
        "under its permission model, the probe needs --allow-addons and --allow-fs-read=*"
    );
    Ok(())
}

/// All of a shell script, or the first line of any other script.
fn commands_in(path: &str) -> Option<String> {
    std::fs::metadata(path).ok().filter(|found| found.is_file())?;
    let mut bytes = Vec::new();
    File::open(path).ok()?.take(MAX_SCRIPT_BYTES).read_to_end(&mut bytes).ok()?;
    let text = String::from_utf8_lossy(&bytes);
    let shebang = text.lines().next().filter(|line| line.starts_with("#!"));
    let is_shell = path.ends_with(".sh") || shebang.is_some_and(|line| line.ends_with("sh"));
    (if is_shell { Some(&*text) } else { shebang }).map(str::to_owned)
}
