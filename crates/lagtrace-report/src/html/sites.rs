//! The rows of the site table. A site that ran on several loops is one row.

use std::cmp::Reverse;

use lagtrace_analysis::{Callback, Dist, LoopProfile, Profile};
use rustc_hash::FxHashMap;
use serde::Serialize;

use super::works::Works;

/// The table has this many sites with the most time, and as many with the longest single runs.
const MAX_ROWS_BY_EACH: usize = 5_000;

#[derive(Serialize)]
pub struct Table {
    rows: Vec<Row>,
    /// How many sites there are, listed or not.
    count: usize,
}

#[derive(Serialize)]
struct Row {
    work: u32,
    phase: usize,
    count: u64,
    total: u64,
    p50: Option<u64>,
    p99: Option<u64>,
    max: u64,
}

struct Group<'a> {
    first: &'a Callback,
    on: &'a LoopProfile,
    others: Vec<&'a Dist>,
    total: u64,
    max: u64,
}

pub fn table(profile: &Profile, works: &mut Works) -> Table {
    let mut groups = group_by_site(profile);
    let count = groups.len();
    groups.sort_by_key(|group| Reverse(group.total));
    groups[MAX_ROWS_BY_EACH.min(count)..].sort_by_key(|group| Reverse(group.max));
    let rows = groups.iter().take(2 * MAX_ROWS_BY_EACH).map(|group| {
        let mut all = group.first.duration.clone();
        group.others.iter().for_each(|dist| all.merge(dist));
        let [p50, p99] = all.quantiles([0.5, 0.99]);
        Row {
            work: works.id(&group.first.work, group.on),
            phase: group.first.phase as usize,
            count: all.count(),
            total: group.total,
            p50,
            p99,
            max: group.max,
        }
    });
    Table { rows: rows.collect(), count }
}

fn group_by_site(profile: &Profile) -> Vec<Group<'_>> {
    let mut groups = Vec::new();
    let mut index_of = FxHashMap::default();
    for on in &profile.loops {
        for callback @ Callback { work, phase, duration } in &on.callbacks {
            let Some(max) = duration.max() else { continue };
            let file = work.site.file.as_deref().map(|file| on.short_path(file));
            let key = (&work.kind, &work.site.function, file, work.site.line, &work.route, phase);
            let index = *index_of.entry(key).or_insert(groups.len());
            match groups.get_mut(index) {
                None => groups.push(Group {
                    first: callback,
                    on,
                    others: Vec::new(),
                    total: duration.total(),
                    max,
                }),
                Some(group) => {
                    group.others.push(duration);
                    group.total = group.total.saturating_add(duration.total());
                    group.max = group.max.max(max);
                }
            }
        }
    }
    groups
}
