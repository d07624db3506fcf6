//! Traces that a release stored must open, whole, in every later one.
//!
//! Each folder in `tests/frozen` has a list of what it holds beside it. Neither is ever made again; a
//! new format version adds its own. What an analysis makes of a trace is free to change.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use lagtrace_analysis::{Analyzer, Options};
use lagtrace_format::{Event, Folder, Names, Reader, Record, Site};
use serde_json::{Value, json};

use crate::support::{Scratch, repository};

#[derive(Default, serde::Serialize)]
struct Contents {
    /// For each kind of event, how many there are and the sum of their times in ticks.
    events: BTreeMap<String, (u64, u64)>,
    turns: u64,
    names: BTreeSet<String>,
}

impl Contents {
    fn add(&mut self, record: Record, names: &Names) {
        let kind = format!("{:?}", record.event).split([' ', '(']).next().unwrap().to_owned();
        let (count, ticks) = self.events.entry(kind).or_default();
        (*count, *ticks) = (*count + 1, ticks.wrapping_add(record.at / 10));
        self.turns += u64::from(record.turn);
        let label = |site: &Site| {
            format!("{:?} {:?}:{:?}", site.function, site.file, site.line).replace('"', "")
        };
        match record.event {
            Event::Start { work, .. } | Event::Job { work, .. } => {
                self.names.insert(format!("{} {}", names[work].kind, label(&names[work].site)));
            }
            Event::Sample { stack, .. } => {
                self.names.extend(names.frames(stack).take(1).map(|site| label(&names[site])));
            }
            Event::Request(end) => {
                _ = self.names.insert(format!("{} {}", names[end.route], end.status))
            }
            _ => {}
        }
    }
}

/// Every record of the segments, and the totals that the digest adds to theirs.
fn contents_of(trace: &Path) -> Value {
    let (folder, mut names) = (Folder::open(trace).unwrap(), Names::default());
    let mut segments = Vec::new();
    for mut reader in Reader::open(folder.clone()).unwrap().loops {
        let mut contents = Contents::default();
        reader.read_until(u64::MAX, &mut names, |record, names| contents.add(record, names));
        while let Some(record) = reader.next_of_requests(u64::MAX, &mut names) {
            contents.add(record, &names);
        }
        let info = &reader.info;
        segments.push(json!([
            info.runtime.name(),
            info.pid,
            info.thread,
            info.program,
            info.started_unix,
            contents
        ]));
    }
    let analyzer = Analyzer::open(folder, Options::default()).unwrap();
    let digest = analyzer.profile();
    let digested = digest.loops.iter().map(|each| {
        let callbacks: u64 = each.callbacks.iter().map(|row| row.duration.count()).sum();
        let routes: BTreeMap<_, _> =
            each.routes.iter().map(|route| (&*route.name, route.count())).collect();
        json!({ "busy": each.busy(), "idle": each.idle, "callbacks": callbacks, "routes": routes })
    });
    let stalls = digest.stalls.iter().map(|stall| (stall.start, stall.duration, stall.stack.len()));
    json!({ "segments": segments, "digest": { "loops": Vec::from_iter(digested), "stalls": Vec::from_iter(stalls) } })
}

#[test]
fn every_released_version_opens_whole() {
    let frozen = repository().join("crates/lagtrace/tests/frozen");
    for name in ["v1-builtin", "v1-node", "v1-tokio", "v1-capped", "v2-node", "v2-capped"] {
        let trace = frozen.join(name).with_extension("lagtrace");
        let listed: Value =
            serde_json::from_slice(&std::fs::read(trace.with_extension("json")).unwrap()).unwrap();
        assert_eq!(contents_of(&trace), listed, "{name}");
        assert_eq!(Scratch::new().report(&[trace.to_str().unwrap()])["complete"], true, "{name}");
    }
}
