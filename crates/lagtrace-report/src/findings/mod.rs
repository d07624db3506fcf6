//! Says what went wrong in a profile, and what to do about it.
//!
//! Each stall is shown to the rules in turn, and the first that knows it names it. Stalls with the
//! same verdict in the same function make one [`Finding`]. To add a rule, add a file to `rules/`.

mod case;
mod late_work;
mod rules;

use std::cmp::Reverse;

use lagtrace_analysis::{Cause, Culprit, Delay, Profile, Stall};
use lagtrace_format::{Site, Work};
use rustc_hash::FxHashMap;

use crate::text::{duration, number};
use case::{Case, SourceLines};
use rules::Verdict;

/// One thing to fix. Its texts are [printable](crate::text::printable).
#[derive(Clone, Debug)]
pub struct Finding {
    /// The name of the rule that found it, such as `sync-call`.
    pub rule: &'static str,
    /// What happened.
    pub sentence: String,
    /// What to do about it. Code stands between backticks.
    pub remedy: String,
    /// The loop on which it was worst: an index into [`Profile::loops`].
    pub loop_index: usize,
    /// The line to look at.
    pub place: Site,
    /// How often it happened.
    pub count: u64,
    /// The longest time that it took.
    pub longest: u64,
    /// The time that it took in all.
    pub total: u64,
    /// Indexes into [`Profile::stalls`], longest first. Stalls that are not listed there are missing.
    pub stalls: Vec<usize>,
    /// What it made late: indexes into [`Profile::delays`], longest first.
    pub victims: Vec<usize>,
}

/// All findings, the one that cost the most time first.
pub fn find(profile: &Profile) -> Vec<Finding> {
    let mut groups = Groups::default();
    let mut listed = FxHashMap::<_, Listed>::default();
    let mut group_of_stall = Vec::new();
    for (index, stall) in profile.stalls.iter().enumerate() {
        let group = groups.of(stall, profile);
        groups.list[group].add(1, stall.duration, stall.duration);
        groups.list[group].stalls.push(index);
        group_of_stall.push(group);
        let key = (stall.loop_index, stall.cause, stall.phase, &stall.culprit);
        let seen = listed.entry(key).or_insert(Listed { count: 0, total: 0, group: Some(group) });
        seen.count += 1;
        seen.total = seen.total.saturating_add(stall.duration);
        seen.group = seen.group.filter(|&it| it == group);
    }

    // The stalls that were too many to list count too, unless it is unclear whose they are.
    for (loop_index, it) in profile.loops.iter().enumerate() {
        for culprit in &it.culprits {
            let (count, total) = (culprit.duration.count(), culprit.duration.total());
            let longest = culprit.duration.max().unwrap_or(0);
            match listed.get(&(loop_index, culprit.cause, culprit.phase, &culprit.work)) {
                Some(&Listed { group: Some(group), count: seen, total: seen_total }) => {
                    groups.list[group].add(
                        count.saturating_sub(seen),
                        0,
                        total.saturating_sub(seen_total),
                    );
                }
                None if longest > profile.threshold => {
                    let group = groups.of(&unlisted_stall(culprit, loop_index), profile);
                    groups.list[group].add(count, longest, total);
                }
                _ => {}
            }
        }
    }

    let mut findings = groups.list;
    for (index, delay) in profile.delays.iter().enumerate() {
        for stall in stalls_in_the_way(delay, profile) {
            let victims = &mut findings[group_of_stall[stall]].victims;
            victims.extend((victims.last() != Some(&index)).then_some(index));
        }
    }
    findings.iter_mut().for_each(Finding::end_sentence);
    findings.extend(late_work::find(profile));
    findings.sort_by_key(|finding| Reverse(finding.total));
    findings
}

/// The indexes of the stalls that took over a quarter of a victim's wait, on its own loop or on
/// the one that is blamed most.
fn stalls_in_the_way<'a>(
    delay: &'a Delay,
    profile: &'a Profile,
) -> impl Iterator<Item = usize> + 'a {
    let blamed = delay.blame.first().map_or(delay.loop_index, |part| part.loop_index);
    let is_in_the_way = move |stall: &Stall| {
        let from = stall.start.max(delay.ran.saturating_sub(delay.late));
        let to = stall.start.saturating_add(stall.duration).min(delay.ran);
        [delay.loop_index, blamed].contains(&stall.loop_index)
            && delay.in_pool == (stall.cause == Cause::Pool)
            && to.saturating_sub(from) > delay.late / 4
    };
    (0..profile.stalls.len()).filter(move |&index| is_in_the_way(&profile.stalls[index]))
}

/// The listed stalls of one [`Culprit`], and the group that has them if they are all in one.
struct Listed {
    count: u64,
    total: u64,
    group: Option<usize>,
}

/// What the stalls of one finding have in common: cause, culprit, function and remedy.
type Likeness = (Cause, Work, Site, String);

#[derive(Default)]
struct Groups {
    list: Vec<Finding>,
    index_of: FxHashMap<Likeness, usize>,
    lines: SourceLines,
}

impl Groups {
    /// The index of the finding that a stall belongs to. The first stall of each gives it its words.
    fn of(&mut self, stall: &Stall, profile: &Profile) -> usize {
        let case = Case::new(stall, &profile.loops[stall.loop_index], &mut self.lines);
        let Verdict { rule, what, remedy } = rules::judge(&case);
        let place = stall.place();
        // Stamps differ from host to host, and the hottest line of one function from stall to stall.
        let unstamped = |site: &Site| Site { stamp: None, ..site.clone() };
        let line = place.line.filter(|_| place.function.is_none());
        let function = Site { line, column: None, ..unstamped(place) };
        let culprit = Work { site: unstamped(&stall.culprit.site), ..stall.culprit.clone() };
        *self.index_of.entry((stall.cause, culprit, function, remedy.clone())).or_insert_with(
            || {
                self.list.push(Finding::new(rule, what, remedy, stall.loop_index, place));
                self.list.len() - 1
            },
        )
    }
}

/// Stands in for the stalls of a culprit of which only the totals are known.
fn unlisted_stall(culprit: &Culprit, loop_index: usize) -> Stall {
    Stall {
        loop_index,
        start: 0,
        duration: culprit.duration.max().unwrap_or(0),
        phase: culprit.phase,
        cause: culprit.cause,
        culprit: culprit.work.clone(),
        stack: Vec::new(),
        spans: Vec::new(),
        callbacks: 0,
        cpu: None,
        runnable: 0,
        gc: 0,
        unfinished: false,
    }
}

impl Finding {
    fn new(
        rule: &'static str,
        sentence: String,
        remedy: String,
        loop_index: usize,
        place: &Site,
    ) -> Self {
        Self {
            rule,
            sentence,
            remedy,
            loop_index,
            place: place.clone(),
            count: 0,
            longest: 0,
            total: 0,
            stalls: Vec::new(),
            victims: Vec::new(),
        }
    }

    fn add(&mut self, count: u64, longest: u64, total: u64) {
        self.count = self.count.saturating_add(count);
        self.longest = self.longest.max(longest);
        self.total = self.total.saturating_add(total);
    }

    fn end_sentence(&mut self) {
        let longest = duration(self.longest);
        self.sentence += &match self.count {
            0 | 1 => format!(" for {longest}."),
            2 => format!(" for up to {longest}, twice."),
            count => format!(" for up to {longest}, {} times.", number(count)),
        };
    }
}
