//! Folds the loops that ended long ago into one for each program, as when a worker runs each job.

use lagtrace_format::LoopInfo;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::{LoopProfile, Profile};

/// This many of the latest stay as they are, as the runs of a service that was restarted should.
const MAX_UNFOLDED: usize = 16;
/// Further programs are folded together.
const MAX_PROGRAMS: usize = 32;
const OTHER_PROGRAMS: &str = "[other programs]";

/// `gone` are the indexes of the loops that have no segment left.
pub fn fold_old_loops(profile: &mut Profile, gone: &[usize]) {
    let mut old: Vec<_> =
        gone.iter().copied().filter(|&index| profile.loops[index].folded == 0).collect();
    old.sort_by_key(|&index| profile.loops[index].end);
    old.truncate(old.len().saturating_sub(MAX_UNFOLDED));
    let old: FxHashSet<_> = old.into_iter().collect();
    if old.is_empty() {
        return;
    }
    let mut folds = Folds::of(profile);
    for &index in gone.iter().filter(|index| old.contains(index)) {
        let each = &mut profile.loops[index];
        (each.info, each.folded) = (folds.join(&each.info).clone(), 1);
    }
    profile.join_equal_loops();
}

/// Gives the loops of a window the names that the whole digest has for them by now.
pub fn follow(window: &mut Profile, whole: &Profile) {
    let unfolded: FxHashSet<_> = whole.loops.iter().map(|each| each.info.id()).collect();
    let mut folds = Folds::of(whole);
    for each in window
        .loops
        .iter_mut()
        .filter(|each| !unfolded.contains(&each.info.id()) || is_folded_away(each, whole))
    {
        (each.info, each.folded) = (folds.join(&each.info).clone(), each.folded.max(1));
    }
    window.join_equal_loops();
}

/// A fold keeps the id of its first loop.
fn is_folded_away(each: &LoopProfile, whole: &Profile) -> bool {
    each.folded == 0
        && whole.loops.iter().any(|fold| {
            fold.folded > 0
                && fold.info.started == each.info.started
                && fold.info.id() == each.info.id()
        })
}

/// The folds of a profile, by runtime, host, program and kind of thread.
struct Folds(FxHashMap<(&'static str, [String; 3]), LoopInfo>);

impl Folds {
    fn of(profile: &Profile) -> Self {
        let folds = profile.loops.iter().filter(|each| each.folded > 0);
        Self(folds.map(|each| (key(&each.info), each.info.clone())).collect())
    }

    /// The fold that a loop belongs to, which it begins if there is none.
    fn join(&mut self, info: &LoopInfo) -> &LoopInfo {
        let mut info = LoopInfo { thread: kind_of_thread(&info.thread), ..info.clone() };
        if self.0.len() >= MAX_PROGRAMS && !self.0.contains_key(&key(&info)) {
            info = LoopInfo {
                program: OTHER_PROGRAMS.into(),
                thread: "*".into(),
                host: String::new(),
                ..info
            };
        }
        self.0.entry(key(&info)).or_insert(info)
    }
}

fn key(info: &LoopInfo) -> (&'static str, [String; 3]) {
    (info.runtime.name(), [&info.host, &info.program, &info.thread].map(String::clone))
}

/// `worker-*` for `worker-17`.
fn kind_of_thread(thread: &str) -> String {
    match thread.trim_end_matches(|letter: char| letter.is_ascii_digit()) {
        stem if stem.len() < thread.len() => format!("{stem}*"),
        _ => thread.to_owned(),
    }
}
