//! What the tables of a profile have in common.

use std::collections::hash_map::Entry;
use std::hash::Hash;
use std::sync::Arc;

use lagtrace_format::{Site, Work};
use rustc_hash::FxHashMap;

/// The kind of work for time that the trace does not cover.
pub const UNRECORDED: &str = "unrecorded";
/// The kind of work for many small parts of a blame taken together.
pub const OTHER: &str = "other";

/// The work of kind [`OTHER`].
pub(crate) fn other_work() -> Arc<Work> {
    Arc::new(Work { kind: OTHER.into(), site: Site::default(), route: None })
}

/// Adds `theirs` to `ours`, joining the rows that have the same key.
pub(crate) fn merge_rows<Row, Key: Eq + Hash>(
    ours: &mut Vec<Row>,
    theirs: impl IntoIterator<Item = Row>,
    key: impl Fn(&Row) -> Key,
    add: impl Fn(&mut Row, Row),
) {
    let mut index_of = None::<FxHashMap<_, _>>;
    for row in theirs {
        let index_of = index_of.get_or_insert_with(|| ours.iter().map(&key).zip(0..).collect());
        match index_of.entry(key(&row)) {
            Entry::Occupied(found) => add(&mut ours[*found.get()], row),
            Entry::Vacant(vacant) => {
                vacant.insert(ours.len());
                ours.push(row);
            }
        }
    }
}
