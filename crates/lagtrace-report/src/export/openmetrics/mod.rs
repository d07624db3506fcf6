//! OpenMetrics: histograms with fixed buckets, which add up across hosts, and a bounded set of labels.

mod exposition;
mod routes;
mod series;

use std::collections::BTreeMap;
use std::io::{self, Write};

pub use exposition::Dialect;
use exposition::Exposition;
use routes::Routes;
use series::{Group, Labels};

use lagtrace_analysis::{LoopProfile, Profile, Stall, Status};

/// Loops of further programs and threads share one set of labels.
const MAX_GROUPS: usize = 20;
/// Further culprits share one label in each group.
const MAX_CULPRITS: usize = 100;

/// Writes the metrics of a whole trace.
pub fn write(profile: &Profile, out: &mut dyn Write) -> io::Result<()> {
    let mut metrics = Metrics::default();
    metrics.update(profile, &[]);
    out.write_all(metrics.text(Dialect::Portable).as_bytes())
}

/// The metrics of a trace that may still be growing.
///
/// A series, once there, stays, and its count never goes back: Prometheus would take that for a restart.
#[derive(Default)]
pub struct Metrics {
    groups: BTreeMap<Labels, Group>,
    culprits: Vec<Labels>,
    routes: Routes,
    is_recording: bool,
    has_lost_events: bool,
    dropped_events: u64,
}

impl Metrics {
    /// Takes in the trace's latest profile, and the stalls that are going on.
    pub fn update(&mut self, profile: &Profile, ongoing: &[Stall]) {
        let group_of: Vec<_> = profile.loops.iter().map(|on| self.admit_group(on)).collect();
        for (labels, group) in &mut self.groups {
            let members = profile.loops.iter().zip(&group_of).filter(|(_, own)| *own == labels);
            group.update(&members.map(|(on, _)| on).collect::<Vec<_>>(), profile.end());
        }

        let mut totals = BTreeMap::<_, u64>::new();
        for (on, group) in profile.loops.iter().zip(&group_of) {
            for culprit in &on.culprits {
                let labels = group.of_culprit(culprit.cause, &culprit.work, on);
                let named = culprit
                    .functions
                    .iter()
                    .map(|(name, &time)| (labels.and("function", name), time));
                let rest = culprit
                    .functions
                    .values()
                    .fold(culprit.duration.total(), |rest, &time| rest.saturating_sub(time));
                for (labels, time) in named.chain((rest > 0).then(|| (labels.clone(), rest))) {
                    let total = totals.entry((labels, group)).or_default();
                    *total = total.saturating_add(time);
                }
            }
        }
        let mut totals: Vec<_> = totals.into_iter().collect();
        totals.sort_by_key(|&(_, total)| std::cmp::Reverse(total));
        let mut blocked = BTreeMap::<_, u64>::new();
        for ((labels, group), total) in totals {
            let sum = blocked.entry((group, self.admit_culprit(labels, group))).or_default();
            *sum = sum.saturating_add(total);
        }
        for ((group, culprit), total) in blocked {
            self.group(group).raise_blocked(culprit, total);
        }

        for stall in ongoing {
            let (on, group) = (&profile.loops[stall.loop_index], &group_of[stall.loop_index]);
            let labels = group.of_culprit(stall.cause, &stall.culprit, on);
            let culprit = self.admit_culprit(labels, group);
            self.group(group).note_ongoing(culprit, stall.duration);
        }
        self.routes.update(profile);
        self.is_recording = profile.loops.iter().any(|on| on.status == Status::Running);
        self.has_lost_events = profile.has_lost_events();
        self.dropped_events = self.dropped_events.max(profile.dropped_events());
    }

    /// Notes that the trace can no longer be read. The counts stay as they are.
    pub fn lose_trace(&mut self) {
        (self.is_recording, self.has_lost_events) = (false, true);
        self.groups.values_mut().for_each(Group::forget_present);
    }

    fn admit_group(&mut self, on: &LoopProfile) -> Labels {
        let mut labels = Labels::of_loop(&on.info);
        if !self.groups.contains_key(&labels) && self.groups.len() >= MAX_GROUPS {
            labels = Labels::of_other_loops();
        }
        self.group(&labels);
        labels
    }

    fn admit_culprit(&mut self, labels: Labels, group: &Labels) -> Labels {
        if let Err(place) = self.culprits.binary_search(&labels) {
            if self.culprits.len() >= MAX_CULPRITS {
                return group.of_other_culprits();
            }
            self.culprits.insert(place, labels.clone());
        }
        labels
    }

    fn group(&mut self, labels: &Labels) -> &mut Group {
        self.groups.entry(labels.clone()).or_default()
    }

    /// The text that a scrape gets.
    pub fn text(&self, dialect: Dialect) -> String {
        let mut out = Exposition::new(dialect);
        let groups = || self.groups.iter().map(|(labels, group)| (labels.clone(), group));
        let seconds = |nanoseconds: u64| nanoseconds as f64 / 1e9;
        out.histogram(
            "loop_delay_seconds",
            "The wait for the next turn of the loop, counted once for each microsecond.",
            groups().map(|(labels, group)| (labels, &group.loop_delay)),
        );
        out.histogram(
            "timer_lateness_seconds",
            "How long after its deadline each timer ran.",
            groups().map(|(labels, group)| (labels, &group.timer_lateness)),
        );
        out.histogram(
            "phase_seconds",
            "The busy time of each visit to a phase.",
            groups().flat_map(|(labels, group)| {
                group
                    .phases
                    .iter()
                    .map(move |(phase, visits)| (labels.and("phase", phase.name()), visits))
            }),
        );
        out.histogram(
            "stall_seconds",
            "The length of each stall that has ended.",
            groups().map(|(labels, group)| (labels, &group.stalls)),
        );
        out.counter(
            "blocked_seconds",
            "Time in stalls that have ended, by culprit.",
            groups()
                .flat_map(|(_, group)| &group.blocked)
                .map(|(labels, time)| (labels.clone(), seconds(*time))),
        );
        out.counter(
            "busy_seconds",
            "Time in which the loops worked.",
            groups().map(|(labels, group)| (labels, seconds(group.busy))),
        );
        out.counter(
            "idle_seconds",
            "Time in which the loops waited for work.",
            groups().map(|(labels, group)| (labels, seconds(group.idle))),
        );
        out.gauge(
            "utilization_ratio",
            "The busy share of the time of the loops: of the last ten seconds, or of a whole trace.",
            groups().filter_map(|(labels, group)| Some((labels, group.utilisation()?))),
        );
        out.gauge(
            "ongoing_stall_seconds",
            "How long the longest stall that is going on has lasted.",
            groups().map(|(labels, group)| {
                group
                    .ongoing
                    .clone()
                    .map_or((labels, 0.0), |(culprit, time)| (culprit, seconds(time)))
            }),
        );
        out.gauge(
            "loops",
            "Loops that are being recorded.",
            groups().map(|(labels, group)| (labels, group.running as f64)),
        );
        self.routes.expose(&mut out);
        let alone = |value: u64| [(Labels::default(), value as f64)];
        out.gauge(
            "recording",
            "1 while any loop is being recorded.",
            alone(self.is_recording.into()),
        );
        out.gauge(
            "events_lost",
            "1 if the trace is damaged or lacks events, so that the other metrics count too little.",
            alone(self.has_lost_events.into()),
        );
        out.counter(
            "dropped_events",
            "Events that the recorders had no room for.",
            alone(self.dropped_events),
        );
        out.end()
    }
}
