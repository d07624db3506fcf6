//! Reads the ends of requests ahead of the loops' other records, and counts each when its time comes.

use lagtrace_format::{Event, LoopReader, Names, Request};

use super::requests::{Beginning, End, Progress, Register, Serving, Wait};
use super::tracker::Tracker;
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
    serving: &mut Serving,
    reader: &mut LoopReader,
    (until, loops): (u64, usize),
    register: &mut Register,
    names: &mut Names,
) {
    let room = (ENDS_AHEAD / loops).max(MIN_ENDS_AHEAD);
    loop {
        let ahead = if serving.ends.len() < room { LOOK_AHEAD } else { 0 };
        let Some(record) = reader.next_of_requests(until.saturating_add(ahead), names) else {
            return;
        };
        serving.has_requests = true;
        match record.event {
            Event::TraceId(id) => serving.trace_id = Some(id.into()),
            Event::Routed { request, route } => register.expect_route(request, route),
            Event::Request(request) => {
                register.expect_end(&request);
                let trace_id = serving.trace_id.take();
                serving.ends.push_back(End { at: record.at, request, trace_id });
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
    while let Some(End { request: end, trace_id, .. }) =
        trackers[index].serving.ends.pop_front_if(|end| end.at <= until)
    {
        let mut progress = context.register.retire(&end);
        add_first_wait(&mut progress, &end, trackers, context);
        let loop_wait = progress.close(&end);
        let route = context.routes.route(index, end.route, trackers[index].ledger.others, names);
        context.observe(|| Slice {
            loop_index: index,
            start: end.arrived,
            end: end.ended,
            phase: trackers[index].waiting_phase(),
            activity: Activity::Request { end, running: progress.running, loop_wait },
        });
        if !context.keeps_totals() {
            continue;
        }
        for wait in &progress.waits {
            trackers[wait.tracker].serving.uncharged.push((Some(route), wait.from, wait.to));
        }
        context.routes.add(
            route,
            (&end, trace_id),
            progress,
            loop_wait,
            context.origin,
            &context.tree,
        );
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
    let waiting = trackers[tracker].waiting;
    let (history, to) = (&mut trackers[tracker].ledger.history, at.min(end.ended));
    if end.arrived >= to {
        return;
    }
    if context.is_group {
        history.charge(end.arrived, to);
        return progress.add_wait(Wait { tracker, from: end.arrived, to });
    }
    // A loop by itself that was idle meanwhile waited for the client, or for the reply before.
    let mut busy_since = end.arrived;
    let idle = history.between(end.arrived, to).filter(|&(_, _, node)| node == waiting);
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
