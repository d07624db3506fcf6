//! Reads the ends of requests ahead of the loops' other records, and counts each when its time comes.

use lagtrace_format::{Event, LoopReader, Names, Request};

use super::requests::{Beginning, Progress, Wait};
use super::tracker::Tracker;
use super::tree::Label;
use super::{Activity, Context, Slice};
use crate::MILLISECOND;

/// The ends of requests are read this far ahead,
const LOOK_AHEAD: u64 = 120_000 * MILLISECOND;
/// or until all loops together have this many waiting.
const ENDS_AHEAD: usize = 96 << 10;
const MIN_ENDS_AHEAD: usize = 2 << 10;
/// Waits are charged in batches of up to this many.
const MAX_UNCHARGED: usize = 64 << 10;

/// Reads the ends of a loop's requests up to `until`, and some way beyond. `loops` is how many do so.
pub fn read_ahead(
    tracker: &mut Tracker,
    reader: &mut LoopReader,
    (until, loops): (u64, usize),
    context: &mut Context,
    names: &mut Names,
) {
    let room = (ENDS_AHEAD / loops).max(MIN_ENDS_AHEAD);
    loop {
        let limit = if tracker.serving.ends.len() < room {
            until.saturating_add(LOOK_AHEAD)
        } else {
            until
        };
        let Some(record) = reader.next_of_requests(limit, names) else { return };
        let register = tracker.register(context);
        match record.event {
            Event::TraceId(id) => tracker.serving.trace_id = Some(id.into()),
            Event::Routed { request, route } => register.progress(request).route = Some(route),
            Event::Request(end) => {
                let progress = register.progress(end.id);
                (progress.route, progress.end) = (Some(end.route), Some(end));
                progress.trace_id = tracker.serving.trace_id.take();
                tracker.serving.ends.push_back((record.at, end));
            }
            _ => {}
        }
    }
}

/// Counts the requests that the loop at `index` has answered by `until`. The time of all loops
/// must have been counted that far.
pub fn count_ended(
    trackers: &mut [Tracker],
    index: usize,
    until: u64,
    context: &mut Context,
    names: &Names,
) {
    let Some(register) = trackers[index].serving.register else { return };
    let loop_index = trackers[index].index();
    while let Some((_, end)) = trackers[index].serving.ends.pop_front_if(|(at, _)| *at <= until) {
        let mut progress = context.registers[register].retire(&end);
        add_first_wait(&mut progress, &end, trackers, context);
        let loop_wait = progress.close(&end);
        let route =
            context.routes.route(loop_index, end.route, trackers[index].ledger.others, names);
        for wait in &progress.waits {
            trackers[wait.tracker].serving.uncharged.push((Some(route), wait.from, wait.to));
        }
        context.observe(names, || Slice {
            loop_index,
            start: end.arrived,
            end: end.ended,
            phase: trackers[index].waiting_phase(),
            activity: Activity::Request { end, running: progress.running, loop_wait },
        });
        context.routes.add(route, &end, progress, loop_wait, context.origin, &context.tree);
    }
    if trackers[index].serving.uncharged.len() > MAX_UNCHARGED {
        settle(trackers, index, context);
    }
}

/// Adds the wait from a request's arrival to the callback that began it, unless that was the same.
fn add_first_wait(
    progress: &mut Progress,
    end: &Request,
    trackers: &mut [Tracker],
    context: &Context,
) {
    let Some(Beginning { tracker, at }) = progress.beginning else { return };
    // A loop by itself that was idle meanwhile waited for the client, or for the reply before.
    let is_one_of_many = trackers[tracker].group.is_some();
    let (history, to) = (&mut trackers[tracker].ledger.history, at.min(end.ended));
    if end.arrived >= to {
        return;
    }
    if is_one_of_many {
        history.charge(end.arrived, to);
        return progress.add_wait(Wait { tracker, from: end.arrived, to });
    }
    let mut busy_since = end.arrived;
    let idle = history
        .between(end.arrived, to)
        .filter(|&(_, _, node)| context.tree[node].label == Label::Waiting);
    for (start, end) in idle.map(|(start, end, _)| (start, end)).chain([(to, to)]) {
        if start > busy_since {
            progress.add_wait(Wait { tracker, from: busy_since, to: start });
        }
        busy_since = end;
    }
}

/// Works out all that needs the exact history of the loop at `index`.
pub fn settle(trackers: &mut [Tracker], index: usize, context: &mut Context) {
    let Tracker { serving, ledger, .. } = &mut trackers[index];
    context.routes.charge(&mut serving.uncharged, &ledger.history, &context.tree);
    context.routes.blame_slowest(|tracker| &trackers[tracker].ledger.history, &context.tree);
}
