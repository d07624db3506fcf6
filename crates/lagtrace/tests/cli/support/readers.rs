//! Other people's readers of lagtrace's exports. `scripts/setup` installs them.

use std::fs::File;
use std::path::Path;
use std::process::Command;

use serde_json::Value;

use super::{Ran, repository};

/// What a script in `tests/readers` makes of a file.
#[track_caller]
pub fn read_with(script: &str, file: &Path) -> Value {
    let python = repository().join("target/venv/bin/python");
    let program = if script.ends_with(".py") { python.as_path() } else { Path::new("node") };
    let script = repository().join("crates/lagtrace/tests/readers").join(script);
    let output = Command::new(program).arg(script).arg(file).output();
    serde_json::from_str(&Ran::from(output.expect("run scripts/setup first")).ok()).unwrap()
}

#[track_caller]
pub fn promtool(configure: impl FnOnce(&mut Command) -> &mut Command) {
    let output = configure(&mut Command::new("promtool")).output();
    Ran::from(output.expect("run scripts/setup first")).ok();
}

#[track_caller]
pub fn promtool_check_metrics(file: &Path) {
    promtool(|command| command.args(["check", "metrics"]).stdin(File::open(file).unwrap()));
}

pub fn list(value: &Value) -> &[Value] {
    value.as_array().unwrap_or_else(|| panic!("not a list: {value}"))
}

/// The sum of the numbers at a JSON pointer into each item.
pub fn sum<'a>(items: impl IntoIterator<Item = &'a Value>, pointer: &str) -> f64 {
    items.into_iter().map(|item| item.pointer(pointer).and_then(Value::as_f64).unwrap()).sum()
}

#[track_caller]
pub fn assert_near(found: f64, expected: f64, tolerance: f64) {
    assert!((found - expected).abs() <= tolerance, "{found} is not {expected} ± {tolerance}");
}
