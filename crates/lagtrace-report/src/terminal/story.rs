//! Tells of a finding in a few lines: who waited, who is to blame, at which line, and what to do.

use lagtrace_analysis::{Blame, Cause, Delay, Profile, Stall};
use lagtrace_format::{Origin, Site, Work, kind};

use super::table::Table;
use super::{BAD, BOLD, DIM, PLACE, WIDTH, indented, paint};
use crate::clock;
use crate::findings::{Finding, Urgency, is_housekeeping};
use crate::text::{self, Naming, counted, duration, kind_in_words, printable};

const MAX_BLAME_ROWS: usize = 3;
const MAX_SOURCE_CHARS: usize = 72;
/// A part of a wait is left out below one part in this many.
const SMALLEST_PART: u64 = 100;
/// Delays that differ by less than one part in this many are as good as equal.
const CLOSE: u64 = 10;
/// A wait for a CPU is noted from one part in this many of a stall.
const NOTABLE_WAIT: u64 = 8;

#[derive(Clone, Copy)]
pub struct Stories<'a> {
    pub profile: &'a Profile,
}

impl<'a> Stories<'a> {
    /// The finding's worst victim, or else its worst stall, with the line and the remedy.
    pub fn finding_story(self, finding: &Finding) -> Vec<String> {
        let delay = self.clearest(finding.victims.iter().map(|&index| &self.profile.delays[index]));
        let delay = delay.filter(|delay| {
            delay.late > self.profile.threshold && finding.urgency != Urgency::Hang
        });
        let stall = finding.worst_stall(self.profile).map(|(_, stall)| stall);
        let mut lines = match (delay, stall) {
            (Some(delay), _) => self.delay_story(delay),
            (None, Some(stall)) => self.stall_story(stall),
            (None, None) => wrapped(&finding.sentence, WIDTH),
        };
        let late_at =
            delay.and_then(|delay| clock::time_of_day(self.profile, delay.loop_index, delay.ran));
        lines.extend(late_at.map(|time| paint(DIM, format!("  That was at {time}."))));
        // The work that held the loop may have been set going by a line that is on none of its stacks.
        let on = &self.profile.loops[finding.loop_index];
        let file_and_line = on.place(&finding.place).filter(|_| !finding.is_nameless());
        if let Some(end) = file_and_line.as_ref().and_then(|place| place.rsplit('/').next())
            && !lines.iter().any(|line| line.contains(end))
        {
            lines.extend(
                on.site_label(&finding.place)
                    .map(|place| format!("  It comes from {}:", paint(PLACE, place))),
            );
        }
        lines.extend(self.advice(finding));
        lines
    }

    /// Of some delays, longest first, the one that makes the clearest story.
    pub fn clearest(self, delays: impl Iterator<Item = &'a Delay>) -> Option<&'a Delay> {
        let mut delays = delays.filter(|delay| !is_housekeeping(delay)).peekable();
        let worst = delays.peek()?.late;
        // Of the victims of one stall, that is the user's own timer.
        let obscurity =
            |delay: &&Delay| (delay.victim.site.origin != Origin::User, delay.scheduled.is_none());
        delays.take_while(|delay| delay.late >= worst - worst / CLOSE).min_by_key(obscurity)
    }

    pub fn victim(self, delay: &Delay) -> String {
        let kind = kind_of(&delay.victim, delay.in_pool);
        match self.profile.loops[delay.loop_index].place(&delay.victim.site) {
            Some(place) => format!("{kind} at {}", paint(PLACE, place)),
            None => kind,
        }
    }

    pub fn delay_story(self, delay: &Delay) -> Vec<String> {
        let (victim, late) = (self.victim(delay), duration(delay.late));
        let headline = match delay.scheduled {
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
        };
        let rows = self.blame_rows(&delay.blame, (delay.ready(), delay.ran), delay.in_pool);
        [vec![headline], indented(rows)].concat()
    }

    /// The largest parts of a wait that lay between two moments.
    pub fn blame_rows(self, blame: &[Blame], (from, to): (u64, u64), in_pool: bool) -> Vec<String> {
        let total: u64 = blame.iter().map(|part| part.time).fold(0, u64::saturating_add);
        let mut table = Table::new("><<<<");
        let has_routes = blame.iter().any(|part| part.work.route.is_some());
        for part in
            blame.iter().take(MAX_BLAME_ROWS).take_while(|part| part.time >= total / SMALLEST_PART)
        {
            let stall = self.profile.stall_behind(part, from, to);
            let place = match stall {
                Some(stall) if matches!(stall.cause, Cause::Descheduled | Cause::Gc) => {
                    stall.place()
                }
                Some(stall) if stall.place().function == part.place().function => stall.place(),
                _ => part.place(),
            };
            let phase = match (has_routes, in_pool) {
                (true, _) => "",
                (_, true) => "pool",
                _ => part.phase.name(),
            };
            let [phase, kind, place] =
                self.work_cells(part.loop_index, phase, &part.work, place, in_pool);
            table.row([
                duration(part.time),
                phase,
                kind,
                place,
                stall.map(|stall| nature(stall, blame)).unwrap_or_default(),
            ]);
        }
        table.lines()
    }

    pub fn stall_story(self, stall: &Stall) -> Vec<String> {
        let time = paint(BAD, duration(stall.duration));
        let headline = match stall.cause {
            Cause::Pool => format!("a job waited {time} for a pool thread"),
            _ if stall.unfinished => {
                format!("the loop had been stalled for {time} when the trace ends")
            }
            _ if stall.is_start_up() => format!("start-up held the loop for {time}"),
            _ => match clock::time_of_day(self.profile, stall.loop_index, stall.start) {
                Some(start) => format!("the loop stalled for {time}, at {start}"),
                None => {
                    format!("the loop stalled for {time}, {} into the trace", duration(stall.start))
                }
            },
        };
        [vec![headline], indented(self.stall_rows([stall]))].concat()
    }

    /// The finding's source line, how often it happened, and its remedy.
    pub fn advice(self, finding: &Finding) -> Vec<String> {
        let on = &self.profile.loops[finding.loop_index];
        let mut lines = self.evidence(
            finding.loop_index,
            &finding.place,
            finding.worst_stall(self.profile).map(|(_, stall)| stall),
        );
        let inside = finding.inside.as_ref().and_then(|site| on.site_label(site));
        lines.extend(inside.map(|label| format!("  {} {label}", paint(DIM, "mostly in"))));
        if finding.count > 1 {
            let loops = match finding.loops.len() {
                1 => String::new(),
                count => format!(" on {count} loops"),
            };
            let (stalls, total) = (counted(finding.count, "such stall"), duration(finding.total));
            lines.push(format!("  {stalls}{loops}, {total} in all."));
        }
        lines.extend(indented(wrapped(&finding.remedy, WIDTH - 2)));
        lines
    }

    /// The culprit's spans and source line.
    pub fn evidence(self, loop_index: usize, place: &Site, stall: Option<&Stall>) -> Vec<String> {
        let spans =
            stall.iter().flat_map(|stall| &stall.spans).filter_map(|span| span.function.as_deref());
        let spans: Vec<_> = spans.map(|name| format!("`{}`", printable(name))).collect();
        let mut lines = Vec::new();
        if !spans.is_empty() {
            lines.push(format!("in {}", spans.join(" › ")));
        }
        for (number, line) in
            self.profile.sources.lines(place, &self.profile.loops[loop_index].info, 0)
        {
            let line = line.replace('\t', " ");
            let mut line = printable(line.trim()).into_owned();
            if let Some((cut, _)) = line.char_indices().nth(MAX_SOURCE_CHARS - 1) {
                line.replace_range(cut.., "…");
            }
            lines.push(format!("{} {}", paint(DIM, format!("{number:>4} │")), paint(BOLD, line)));
        }
        indented(lines)
    }

    pub fn stall_rows<'s>(self, stalls: impl IntoIterator<Item = &'s Stall>) -> Vec<String> {
        let mut table = Table::new("><<<<");
        for stall in stalls {
            let in_pool = stall.cause == Cause::Pool;
            let [phase, kind, place] = self.work_cells(
                stall.loop_index,
                stall.phase.name(),
                &stall.culprit,
                stall.place(),
                in_pool,
            );
            table.row([duration(stall.duration), phase, kind, place, nature(stall, &[])]);
        }
        table.lines()
    }

    /// The phase and the kind, or the route in their place, and the path from the culprit to its line.
    pub fn work_cells(
        self,
        loop_index: usize,
        phase: &str,
        work: &Work,
        place: &Site,
        in_pool: bool,
    ) -> [String; 3] {
        let path = self.profile.loops[loop_index].path_label(&work.site, None, place);
        let path = path.map(|path| paint(PLACE, path)).unwrap_or_default();
        match &work.route {
            Some(route) if &*work.kind == kind::GC => {
                [String::new(), format!("{}, collecting", printable(route)), path]
            }
            Some(route) if &*work.kind != kind::DESCHEDULED => {
                [String::new(), printable(route).into_owned(), path]
            }
            _ => [phase.to_owned(), kind_of(work, in_pool), path],
        }
    }
}

pub fn kind_of(work: &Work, in_pool: bool) -> String {
    if in_pool { format!("{} job", printable(&work.kind)) } else { kind_in_words(&work.kind) }
}

pub fn wrapped(text: &str, width: usize) -> Vec<String> {
    let options = textwrap::Options::new(width)
        .break_words(false)
        .word_splitter(textwrap::WordSplitter::NoHyphenation);
    textwrap::wrap(text, options).into_iter().map(Into::into).collect()
}

/// What the thread did in a stall, in a word or two, without what other rows have `told`.
fn nature(stall: &Stall, told: &[Blame]) -> String {
    let throttled =
        stall.cpu_limit.map(|limit| format!("throttled at {} CPUs", f64::from(limit) / 1e3));
    let mut words = match (stall.cause, stall.was_blocked()) {
        (Cause::Callback, Some(false)) => vec!["cpu".to_owned()],
        (Cause::Callback, Some(true)) => vec!["blocked".to_owned()],
        (Cause::Callback, None) => Vec::new(),
        (Cause::Descheduled, _) if throttled.is_some() => return throttled.unwrap_or_default(),
        (Cause::Descheduled, _) if !stall.stack.is_empty() => return "no free CPU".to_owned(),
        (Cause::Gc | Cause::Descheduled, _) => return String::new(),
        (Cause::Microtasks, _) => vec!["starved the loop".to_owned()],
        (Cause::Burst, _) => match stall.counted_callbacks() {
            Some(count) => vec![format!("burst of {}", text::number(count))],
            None => vec!["burst".to_owned()],
        },
        (Cause::Pool, _) => vec!["full pool".to_owned()],
    };
    for (time, kind, what) in [
        (stall.gc, kind::GC, "collecting"),
        (stall.runnable, kind::DESCHEDULED, throttled.as_deref().unwrap_or("waiting for a CPU")),
    ] {
        if time >= stall.duration / NOTABLE_WAIT && told.iter().all(|part| &*part.work.kind != kind)
        {
            words.push(format!("{} {what}", duration(time)));
        }
    }
    words.join(", ")
}
