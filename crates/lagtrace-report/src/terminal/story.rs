//! Tells of a delay or a stall in a few lines: who waited, who is to blame, at which line.

use lagtrace_analysis::{Blame, Cause, Delay, LoopProfile, Profile, Stall};
use lagtrace_format::{Origin, Site, Work};

use super::table::Table;
use super::{BAD, BOLD, DIM, PLACE, indented, paint};
use crate::source;
use crate::text::{self, Naming, counted, duration, kind_in_words, printable};

const MAX_BLAME_ROWS: usize = 3;
const MAX_STALL_ROWS: usize = 3;
const MAX_SOURCE_CHARS: usize = 72;

pub struct Stories<'a> {
    profile: &'a Profile,
    /// For each loop, whether it is worth the user's attention.
    pub matters: Vec<bool>,
}

impl<'a> Stories<'a> {
    /// A process that ran none of the user's code, such as npm, only started the one that did.
    pub fn new(profile: &'a Profile) -> Self {
        let process = |it: &'a LoopProfile| (&it.info.host, it.info.pid);
        let runs_own_code =
            |it: &&LoopProfile| it.callbacks.iter().any(|it| it.work.site.origin == Origin::User);
        let own: std::collections::HashSet<_> =
            profile.loops.iter().filter(runs_own_code).map(process).collect();
        let matters = profile.loops.iter().map(|it| own.is_empty() || own.contains(&process(it)));
        Self { profile, matters: matters.collect() }
    }

    pub fn stalls(&self) -> impl Iterator<Item = &'a Stall> {
        self.profile.stalls.iter().filter(|stall| self.matters[stall.loop_index])
    }

    pub fn worst_delay(&self) -> Option<&'a Delay> {
        let delays = || self.profile.delays.iter().filter(|delay| self.matters[delay.loop_index]);
        let worst = delays().next()?;
        // Of the victims of one stall, the user's own timer makes the clearest story.
        let is_close = |delay: &&Delay| delay.late >= worst.late - worst.late / 10;
        let obscurity =
            |it: &&Delay| (it.victim.site.origin != Origin::User, it.scheduled.is_none());
        delays().take_while(is_close).min_by_key(obscurity)
    }

    pub fn victim(&self, delay: &Delay) -> String {
        let kind = match delay.in_pool {
            true => format!("{} job", printable(&delay.victim.kind)),
            false => kind_in_words(&delay.victim.kind),
        };
        match self.profile.loops[delay.loop_index].place(&delay.victim.site) {
            Some(place) => format!("{kind} at {}", paint(PLACE, place)),
            None => kind,
        }
    }

    pub fn delay_story(&self, delay: &Delay, behind: Option<&Stall>) -> Vec<String> {
        let (victim, late) = (self.victim(delay), duration(delay.late));
        let mut lines = vec![match delay.scheduled {
            Some(scheduled) => format!(
                "{victim} was set for {} and ran after {} ({})",
                duration(scheduled),
                duration(delay.waited()),
                paint(BAD, format!("{late} late"))
            ),
            None if delay.in_pool => {
                format!("{victim} waited {} for a pool thread", paint(BAD, late))
            }
            None => format!("{victim} was ready and ran {}", paint(BAD, format!("{late} late"))),
        }];
        let mut table = Table::new("><<<<");
        let is_notable = |part: &&Blame| part.time >= delay.late / 100;
        for part in delay.blame.iter().take(MAX_BLAME_ROWS).take_while(is_notable) {
            let phase = if delay.in_pool { "pool" } else { part.phase.name() };
            let stall = self.profile.stall_behind(delay, part);
            let place = stall
                .filter(|it| it.cause == Cause::Descheduled)
                .map_or(part.place(), Stall::place);
            let [kind, place] = self.work_cells(part.loop_index, &part.work, place, delay.in_pool);
            table.row([
                duration(part.time),
                phase.to_owned(),
                kind,
                place,
                stall.map(nature).unwrap_or_default(),
            ]);
        }
        lines.extend(indented(table.lines()));
        if let Some(part) = delay.blame.first() {
            lines.extend(self.evidence(part.loop_index, part.place(), behind));
        }
        lines
    }

    pub fn stall_story(&self, stall: &Stall) -> Vec<String> {
        let time = paint(BAD, duration(stall.duration));
        let mut lines = vec![match stall.cause {
            Cause::Pool => format!("a job waited {time} for a pool thread"),
            _ if stall.unfinished => {
                format!("the loop had been stalled for {time} when the trace ends")
            }
            _ => format!("the loop stalled for {time}, {} into the trace", duration(stall.start)),
        }];
        lines.extend(indented(self.stall_rows([(stall, 1)])));
        lines.extend(self.evidence(stall.loop_index, stall.place(), Some(stall)));
        lines
    }

    /// The culprit's spans and source line.
    pub fn evidence(&self, loop_index: usize, place: &Site, stall: Option<&Stall>) -> Vec<String> {
        let spans =
            stall.iter().flat_map(|stall| &stall.spans).filter_map(|span| span.function.as_deref());
        let spans: Vec<_> = spans.map(|name| format!("`{}`", printable(name))).collect();
        let mut lines =
            Vec::from_iter((!spans.is_empty()).then(|| format!("in {}", spans.join(" › "))));
        for (number, line) in source::lines(place, &self.profile.loops[loop_index].info, 0) {
            let line: String =
                printable(line.replace('\t', " ").trim()).chars().take(MAX_SOURCE_CHARS).collect();
            lines.push(format!("{} {}", paint(DIM, format!("{number:>4} │")), paint(BOLD, line)));
        }
        indented(lines)
    }

    /// The longest stall of each other culprit.
    pub fn other_stalls(&self, told: Option<&Stall>) -> Vec<String> {
        let is_twin = |a: &Stall, b: &Stall| {
            (a.cause, a.place()) == (b.cause, b.place()) && a.culprit.kind == b.culprit.kind
        };
        let count = self.stalls().count();
        if count <= usize::from(told.is_some()) {
            return Vec::new();
        }
        let mut firsts: Vec<&Stall> = Vec::new();
        for stall in self.stalls() {
            if firsts.len() < MAX_STALL_ROWS && !firsts.iter().any(|first| is_twin(first, stall)) {
                firsts.push(stall);
            }
        }
        let total = if count == self.profile.stalls.len() {
            self.profile.stall_count()
        } else {
            count as u64
        };
        let title = format!(
            "{} over {}; the longest by culprit:",
            counted(total, "stall"),
            duration(self.profile.threshold)
        );
        let twins = |first: &Stall| self.stalls().filter(|stall| is_twin(first, stall)).count();
        let rows = self.stall_rows(firsts.iter().map(|&first| (first, twins(first))));
        [vec![paint(BOLD, title)], indented(rows)].concat()
    }

    pub fn stall_rows<'s>(
        &self,
        stalls: impl IntoIterator<Item = (&'s Stall, usize)>,
    ) -> Vec<String> {
        let mut table = Table::new("><<<<>");
        for (stall, times) in stalls {
            let in_pool = stall.cause == Cause::Pool;
            let [kind, place] =
                self.work_cells(stall.loop_index, &stall.culprit, stall.place(), in_pool);
            let times = if times > 1 { format!("×{times}") } else { String::new() };
            table.row([
                duration(stall.duration),
                stall.phase.to_string(),
                kind,
                place,
                nature(stall),
                times,
            ]);
        }
        table.lines()
    }

    /// The kind, and where it is defined. A line that was sampled inside it follows an arrow.
    fn work_cells(
        &self,
        loop_index: usize,
        work: &Work,
        place: &Site,
        in_pool: bool,
    ) -> [String; 2] {
        let owner = &self.profile.loops[loop_index];
        let kind = if in_pool {
            format!("{} job", printable(&work.kind))
        } else {
            kind_in_words(&work.kind)
        };
        let name = |site: &Site| match site.origin {
            Origin::User => owner.place(site).or_else(|| owner.site_label(site)),
            _ => {
                site.function.as_deref().map(|it| printable(it).into_owned()).or(owner.place(site))
            }
        };
        let inside =
            match place.line.zip(place.file.as_deref()).filter(|_| place.file == work.site.file) {
                Some((line, file)) => (place.line != work.site.line).then(|| {
                    format!("{}:{line}", printable(file.rsplit('/').next().unwrap_or(file)))
                }),
                None => name(place).filter(|_| *place != work.site),
            };
        let places: Vec<_> = name(&work.site).into_iter().chain(inside).collect();
        [kind, if places.is_empty() { String::new() } else { paint(PLACE, places.join(" → ")) }]
    }
}

/// What the thread did in a stall, in a word or two.
fn nature(stall: &Stall) -> String {
    match (stall.cause, stall.was_blocked()) {
        (Cause::Callback, Some(false)) => "cpu".to_owned(),
        (Cause::Callback, Some(true)) => "blocked".to_owned(),
        (Cause::Descheduled, _) if !stall.stack.is_empty() => "no free CPU".to_owned(),
        (Cause::Callback, None) | (Cause::Gc | Cause::Descheduled, _) => String::new(),
        (Cause::Microtasks, _) => "starved the loop".to_owned(),
        (Cause::Burst, _) => format!("burst of {}", text::number(stall.callbacks)),
        (Cause::Pool, _) => "full pool".to_owned(),
    }
}
