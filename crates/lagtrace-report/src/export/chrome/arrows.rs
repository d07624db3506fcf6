//! Finds the slices that stand for the culprits and victims of the listed delays.

use std::cmp::Reverse;

use lagtrace_analysis::Profile;
use lagtrace_format::Work;
use rustc_hash::FxHashMap;

use super::events::{Bar, Name};

/// A culprit gets an arrow if it caused at least one part in this many of a delay.
const SMALLEST_SHARE: u64 = 10;

pub struct Arrow {
    pub culprit: (Bar, Name),
    pub victim: (Bar, Name),
    /// The culprit's part in the delay.
    pub time: u64,
}

/// One part of one delay's blame.
struct Wanted {
    ready: u64,
    ran: u64,
    time: u64,
    victim: usize,
}

/// One kind of work on one loop that is a culprit, a victim or both.
#[derive(Default)]
struct Party {
    name: Option<Name>,
    in_pool: bool,
    /// The delays it caused that are still to come, last first.
    awaited: Vec<Wanted>,
    /// Each of its runs that no later one has outlasted. So the first that ends after some moment
    /// is the longest since then.
    unbeaten: Vec<Bar>,
    /// Its runs as a victim, by when they were ready and when they began.
    late_runs: FxHashMap<(u64, u64), Option<Bar>>,
}

impl Party {
    /// The run that covers most of a wait which has just ended.
    fn culprit_of(&self, wanted: &Wanted) -> Option<Bar> {
        let first = self.unbeaten.partition_point(|bar| bar.end <= wanted.ready);
        let overlap =
            |bar: &Bar| bar.end.min(wanted.ran).saturating_sub(bar.start.max(wanted.ready));
        // The first may have begun long before the wait.
        let runs = self.unbeaten[first..].iter().take(2).copied();
        runs.filter(|bar| overlap(bar) > 0).min_by_key(|bar| Reverse(overlap(bar)))
    }
}

pub struct Arrows {
    numbers: FxHashMap<(usize, Work, bool), usize>,
    parties: Vec<Party>,
    /// With the culprit's number and run.
    found: Vec<(Wanted, usize, Bar)>,
}

impl Arrows {
    pub fn new(profile: &Profile) -> Self {
        let mut arrows =
            Self { numbers: FxHashMap::default(), parties: Vec::new(), found: Vec::new() };
        for delay in &profile.delays {
            let (ready, ran) = (delay.ran.saturating_sub(delay.late), delay.ran);
            let victim = arrows.enrol(delay.loop_index, &delay.victim, delay.in_pool);
            arrows.parties[victim].late_runs.insert((ready, ran), None);
            for part in delay.blame.iter().filter(|part| part.time >= delay.late / SMALLEST_SHARE) {
                let culprit = arrows.enrol(part.loop_index, &part.work, delay.in_pool);
                arrows.parties[culprit].awaited.push(Wanted {
                    ready,
                    ran,
                    time: part.time,
                    victim,
                });
            }
        }
        for party in &mut arrows.parties {
            party.awaited.sort_by_key(|wanted| Reverse(wanted.ran));
        }
        arrows
    }

    fn enrol(&mut self, loop_index: usize, work: &Work, in_pool: bool) -> usize {
        *self.numbers.entry((loop_index, work.clone(), in_pool)).or_insert_with(|| {
            self.parties.push(Party { in_pool, ..Party::default() });
            self.parties.len() - 1
        })
    }

    /// The number of a culprit or victim, for [`see`](Self::see).
    pub fn party(&self, loop_index: usize, work: &Work, in_pool: bool) -> Option<usize> {
        self.numbers.get(&(loop_index, work.clone(), in_pool)).copied()
    }

    /// Takes note of a party's next run.
    pub fn see(&mut self, number: usize, bar: Bar, name: &Name) {
        // Of the jobs that ran meanwhile, only one that had ended gave its thread to the victim.
        let in_pool = self.parties[number].in_pool;
        self.settle(number, if in_pool { bar.end.saturating_sub(1) } else { bar.start });
        let party = &mut self.parties[number];
        party.name.get_or_insert_with(|| name.clone());
        let wait = bar.late.map(|late| (bar.start - late, bar.start));
        if let Some(run) = wait.and_then(|wait| party.late_runs.get_mut(&wait)) {
            *run = Some(bar);
        }
        if !party.awaited.is_empty() {
            let is_beaten = |other: &mut Bar| other.end - other.start <= bar.end - bar.start;
            while party.unbeaten.pop_if(is_beaten).is_some() {}
            party.unbeaten.push(bar);
        }
    }

    /// Picks the party's run for each delay that had ended by `now`.
    fn settle(&mut self, number: usize, now: u64) {
        let party = &mut self.parties[number];
        while let Some(wanted) = party.awaited.pop_if(|wanted| wanted.ran <= now) {
            self.found.extend(party.culprit_of(&wanted).map(|bar| (wanted, number, bar)));
        }
    }

    /// The arrows that have a slice at both ends. Time that the loop itself or the operating system
    /// took has none.
    pub fn finish(mut self) -> Vec<Arrow> {
        (0..self.parties.len()).for_each(|number| self.settle(number, u64::MAX));
        let arrow = |(wanted, culprit, bar): &(Wanted, usize, Bar)| {
            let victim = &self.parties[wanted.victim];
            Some(Arrow {
                culprit: (*bar, self.parties[*culprit].name.clone()?),
                victim: (victim.late_runs[&(wanted.ready, wanted.ran)]?, victim.name.clone()?),
                time: wanted.time,
            })
        };
        self.found.iter().filter_map(arrow).collect()
    }
}
