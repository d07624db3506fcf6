//! Passes over the part of a loop that lies long before the range that was asked for.

use lagtrace_format::{Event, LoopReader, Names, Phase, Record};

use super::Context;
use super::tracker::Tracker;

/// Reads up to `limit` at the speed of decoding. The tracker takes that time for unrecorded, and
/// learns only what the loop is doing at its end, and what holds for good.
pub fn skim(
    tracker: &mut Tracker,
    reader: &mut LoopReader,
    limit: u64,
    context: &mut Context,
    names: &mut Names,
) {
    let mut skimmer = Skimmer { tracker, context, state: None, phase: None, now: 0 };
    reader.read_until(
        limit,
        names,
        #[inline(always)]
        |record, names| skimmer.see(record, names),
    );
    skimmer.pass_on(Record { at: skimmer.now, turn: false, event: Event::Alive }, names);
    while let Some(record) = reader.next_of_requests(limit, names) {
        if let Event::Request(end) = record.event {
            tracker.serving.has_requests = true;
            context.register.remember_if_lasting(&end);
        }
    }
}

struct Skimmer<'a> {
    tracker: &'a mut Tracker,
    context: &'a mut Context,
    /// The record that began the loop's state, unless the tracker has had it.
    state: Option<Record>,
    phase: Option<Phase>,
    now: u64,
}

impl Skimmer<'_> {
    #[inline(always)]
    fn see(&mut self, record: Record, names: &mut Names) {
        self.now = record.at;
        match record.event {
            Event::Enter(_) | Event::Start { .. } | Event::End | Event::Wait => {
                if self.state.replace(record).is_none() {
                    self.visit(Record { event: Event::Gap(None), ..record }, names);
                }
                if let Event::Enter(phase) = record.event {
                    self.phase = Some(phase);
                }
            }
            Event::WallClock(_) | Event::Allocation { .. } | Event::Finish | Event::Gap(_) => {
                self.pass_on(record, names);
            }
            _ => {}
        }
    }

    fn pass_on(&mut self, record: Record, names: &mut Names) {
        if let Some(state) = self.state.take() {
            let event = Event::Gap(self.phase.take());
            self.visit(Record { event, ..state }, names);
            self.visit(state, names);
        }
        self.visit(record, names);
    }

    #[inline(never)]
    fn visit(&mut self, record: Record, names: &mut Names) {
        self.tracker.visit(record, self.context, names);
    }
}
