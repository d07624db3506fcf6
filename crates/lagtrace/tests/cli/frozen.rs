//! Traces that a release stored must open, whole, in every later one.
//!
//! Each folder in `tests/frozen` has its report beside it. Neither is ever made again; a new format
//! version adds its own. Later reports may have more fields, but not other values.

use serde_json::Value;

use crate::support::{Scratch, repository};

#[track_caller]
fn assert_contains(found: &Value, frozen: &Value, at: &str) {
    match (found, frozen) {
        (Value::Object(_), Value::Object(fields)) => {
            fields
                .iter()
                .for_each(|(name, it)| assert_contains(&found[name], it, &format!("{at}.{name}")));
        }
        (Value::Array(found), Value::Array(frozen)) if found.len() == frozen.len() => {
            found
                .iter()
                .zip(frozen)
                .for_each(|(found, it)| assert_contains(found, it, &format!("{at}[]")));
        }
        _ => assert_eq!(found, frozen, "{at}"),
    }
}

#[test]
fn version_1_opens_whole() {
    for name in ["builtin", "node", "tokio", "capped"] {
        let path = |extension| {
            repository().join(format!("crates/lagtrace/tests/frozen/v1-{name}.{extension}"))
        };
        let frozen = serde_json::from_slice(&std::fs::read(path("json")).unwrap()).unwrap();
        let report = Scratch::new().report(&[path("lagtrace").to_str().unwrap()]);
        assert_contains(&report, &frozen, name);
        assert_eq!(report["complete"], true);
    }
}
