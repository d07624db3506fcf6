//! Chrome's trace events, for Perfetto and the Performance panel of DevTools.
//!
//! Each loop is a thread whose phases hold its callbacks. Stalls, requests and pool jobs have tracks beside
//! it, and an arrow leads from each culprit of a listed delay to its victim.

mod arrows;
mod events;

use std::io::{self, Write};

use lagtrace_analysis::{Activity, Profile, Slice};
use lagtrace_format::{Names, Request, SiteId, TextId, WorkId, kind};
use rustc_hash::FxHashMap;
use serde::Serialize;
use serde_json::json;

use super::Replay;
use crate::text::{Naming, duration, milliseconds, outcome_name, printable};
use arrows::Arrows;
use events::{Bar, Events, Name, Side};

/// Writes every slice that lasts at least `min_duration`, and those at the ends of arrows.
pub fn write(trace: &Replay, min_duration: u64, out: &mut dyn Write) -> io::Result<()> {
    let (profile, from) = (trace.profile, trace.start());
    let mut timeline = Timeline {
        profile,
        min_duration,
        events: Events::begin(profile, from, out)?,
        arrows: Arrows::new(profile),
        subjects: FxHashMap::default(),
        routes: FxHashMap::default(),
        states_end: vec![0; profile.loops.len()],
    };
    trace.try_for_each(|slice, names| timeline.add(slice, names))?;
    timeline.add_stalls(from)?;
    timeline.finish()
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Subject {
    Phase(lagtrace_format::Phase),
    Gc,
    Span(SiteId),
    Callback(WorkId),
    Job(WorkId),
}

#[derive(Serialize)]
struct RequestDetails {
    status: Option<u16>,
    outcome: &'static str,
    running_ms: f64,
    loop_wait_ms: f64,
}

struct Timeline<'a> {
    profile: &'a Profile,
    min_duration: u64,
    events: Events<'a>,
    arrows: Arrows,
    /// By loop. The number stands for the subject in `arrows`, if it is a culprit or a victim.
    subjects: FxHashMap<(usize, Subject), (Name, Option<usize>)>,
    routes: FxHashMap<TextId, Name>,
    /// For each loop, the end of its last callback, wait or stretch of its own code.
    states_end: Vec<u64>,
}

impl Timeline<'_> {
    fn add(&mut self, slice: Slice, names: &Names) -> io::Result<()> {
        let Slice { loop_index, start, end, phase, activity } = slice;
        // Viewers drop a slice that overlaps another without lying inside it.
        let straddles = (start < self.states_end[loop_index]).then_some(Side::Spans);
        if matches!(activity, Activity::Wait | Activity::Loop | Activity::Callback { .. }) {
            self.states_end[loop_index] = end;
        }
        let (subject, side, ready) = match activity {
            Activity::Wait | Activity::Loop | Activity::Turn => {
                return Ok(());
            }
            Activity::Request { end: request, running, loop_wait } => {
                return self.add_request(
                    slice,
                    &names[request.route],
                    request,
                    [running, loop_wait],
                );
            }
            Activity::Phase => (Subject::Phase(phase), None, None),
            Activity::Gc => (Subject::Gc, straddles, None),
            Activity::Span(site) => (Subject::Span(site), straddles, None),
            Activity::Job { work, queued } => (Subject::Job(work), Some(Side::Pool), Some(queued)),
            Activity::Callback { work, ready } | Activity::Resumed { work, ready } => {
                (Subject::Callback(work), None, ready.time())
            }
        };

        let (name, party) = self.subjects.entry((loop_index, subject)).or_insert_with(|| {
            let (on, arrows) = (&self.profile.loops[loop_index], &self.arrows);
            let work = |work, in_pool| {
                (Name::work(&on.routed_label(work)), arrows.party(loop_index, work, in_pool))
            };
            let gc = lagtrace_format::Work {
                kind: kind::GC.into(),
                site: Default::default(),
                route: None,
            };
            match subject {
                Subject::Phase(phase) => (Name::new("phase", phase.name()), None),
                Subject::Span(site) => {
                    (Name::new("span", &on.site_label(&names[site]).unwrap_or_default()), None)
                }
                Subject::Gc => work(&gc, false),
                Subject::Callback(id) => work(&names[id], false),
                Subject::Job(id) => work(&names[id], true),
            }
        });
        let is_shown = end - start >= self.min_duration;
        if !is_shown && party.is_none() {
            return Ok(());
        }
        let track = self.events.track(loop_index, side, start..end)?;
        let bar = Bar { track, start, end, late: ready.map(|at| start.saturating_sub(at)) };
        if let Some(party) = *party {
            self.arrows.see(party, bar, name);
        }
        if is_shown { self.events.bar(bar, name) } else { Ok(()) }
    }

    fn add_request(
        &mut self,
        slice: Slice,
        route: &str,
        request: Request,
        parts: [u64; 2],
    ) -> io::Result<()> {
        let Slice { loop_index, start, end, .. } = slice;
        if end - start < self.min_duration {
            return Ok(());
        }
        let [running_ms, loop_wait_ms] = parts.map(milliseconds);
        let details = RequestDetails {
            status: (request.status > 0).then_some(request.status),
            outcome: outcome_name(request.outcome),
            running_ms,
            loop_wait_ms,
        };
        let name = (self.routes.entry(request.route))
            .or_insert_with(|| Name::new("request", &printable(route)));
        let track = self.events.track(loop_index, Some(Side::Requests), start..end)?;
        self.events.bar_with(Bar { track, start, end, late: None }, name, &details)
    }

    fn add_stalls(&mut self, from: u64) -> io::Result<()> {
        let mut stalls: Vec<_> = self.profile.stalls.iter().collect();
        stalls.sort_by_key(|stall| stall.start);
        for stall in stalls {
            let on = &self.profile.loops[stall.loop_index];
            let (start, end) = (stall.start, stall.start.saturating_add(stall.duration));
            if end <= from {
                continue;
            }
            let culprit = on.routed_label(&stall.culprit);
            let name =
                Name::new("stall", &format!("{} stall: {culprit}", duration(stall.duration)));
            let stack: Vec<_> = stall.stack.iter().filter_map(|site| on.site_label(site)).collect();
            let details = json!({
                "cause": stall.cause,
                "phase": stall.phase,
                "culprit": culprit,
                "stack": stack,
                "cpu_ms": stall.cpu.map(milliseconds),
                "gc_ms": milliseconds(stall.gc),
                "unfinished": stall.unfinished,
            });
            let track = self.events.track(stall.loop_index, Some(Side::Stalls), start..end)?;
            self.events.bar_with(Bar { track, start, end, late: None }, &name, &details)?;
        }
        Ok(())
    }

    fn finish(mut self) -> io::Result<()> {
        let mut added = rustc_hash::FxHashSet::default();
        for arrow in self.arrows.finish() {
            for (bar, name) in [&arrow.culprit, &arrow.victim] {
                if bar.end - bar.start < self.min_duration && added.insert(*bar) {
                    self.events.bar(*bar, name)?;
                }
            }
            let name = Name::work(&format!("delayed by {}", duration(arrow.time)));
            self.events.arrow(arrow.culprit.0, arrow.victim.0, &name)?;
        }
        self.events.end()
    }
}
