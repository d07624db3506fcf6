//! The events that add detail to a state without ending it.

use lagtrace_format::{Event, Names, Ready, Record, Site, kind};

use super::{State, Tracker};
use crate::engine::overlay::{Mark, Sample, Stretch};
use crate::engine::shares::{AccountId, NodeId};
use crate::engine::stall_log::Found;
use crate::engine::tree::{Key, Tree};
use crate::engine::{Activity, Context, blame};
use crate::{Cause, MILLISECOND, Status};

/// A callback this long is sure to be sampled, so naming it by its samples splits no row by chance.
const SURELY_SAMPLED: u64 = 10 * MILLISECOND;
const MAX_HELD_CHANGES: usize = 4096;

impl Tracker {
    #[inline(never)]
    pub(super) fn visit_detail(
        &mut self,
        record: Record,
        context: &mut Context,
        names: &mut Names,
    ) {
        let at = self.now;
        if record.turn && self.state.is_busy() {
            self.turn_inside_state(context, names);
        }
        match record.event {
            Event::SpanEnter(site) => self.mark(Mark::SpanEnter(site), context, names),
            Event::SpanExit => self.mark(Mark::SpanExit, context, names),
            Event::GcStart => self.mark(Mark::GcStart, context, names),
            Event::GcEnd => self.mark(Mark::GcEnd, context, names),
            Event::Sample { .. } if self.state == State::Waiting => {}
            // In a live trace a sample may arrive after its callback has been counted.
            Event::Sample { stack, churning, weight, request } if record.at >= self.since => {
                if self.serving.has_requests || request.is_some() {
                    self.sampled(request, context);
                }
                self.mark(Mark::Sample(Sample { stack, churning, weight }), context, names);
            }
            Event::Serving(request) => {
                self.serving.has_requests = true;
                self.serving.owners.serve(at, request, at == self.since);
                self.bound_owners(context, names);
            }
            Event::Seen(request) => {
                self.serving.has_requests = true;
                self.serving.owners.see(at, Some(request));
                self.bound_owners(context, names);
            }
            Event::WallClock(time) => {
                self.profile.read_clock(at.saturating_sub(context.origin), time)
            }
            Event::Allocation { stack, bytes } => {
                context.tree.add_allocation(self.base_key.loop_index, stack, bytes, names);
            }
            Event::Paused(duration) => self.pause(record.at + duration, context, names),
            Event::Throttled { millicpus } => {
                self.finder.totals.throttles += 1;
                self.finder.totals.cpu_limit = millicpus;
                context.stalls.throttled(self.base_key.loop_index, at, millicpus);
            }
            Event::Usage { cpu, runnable } => self.read_usage(cpu, runnable),
            Event::Resumed { work, ready } => {
                self.catch_up(at, context, names);
                let key = Key { phase: self.phase, work, ..self.base_key };
                self.count_victim(at, context.tree.account(key, names), ready, false);
                self.ready_for_requests = ready.time().unwrap_or(self.ready_for_requests);
                context.observe(|| self.slice(at, at, Activity::Resumed { work, ready }));
            }
            Event::Job { work, queued, started, finished } => {
                let activity = Activity::Job { work, queued };
                context.observe(|| self.slice(started, finished, activity));
                self.pool.add_job(work, [queued, started, finished], context, names);
            }
            Event::Caveat(text) => _ = self.profile.caveats.insert(names[text].to_string()),
            Event::Finish => self.finish(Status::Finished, false, context, names),
            Event::Gap(phase) => {
                self.stop(State::Unrecorded, false, context, names);
                self.phase = phase.unwrap_or(self.phase);
            }
            _ => {}
        }
    }

    /// A turn seen from outside splits a stretch of polls. A poll that was recorded singly stays one
    /// callback, but has let other work run and so is no stall.
    fn turn_inside_state(&mut self, context: &mut Context, names: &mut Names) {
        if self.ready == Ready::Unknown || context.tree[self.brief.account].is_anonymous {
            self.end_all(false, context, names);
            self.ready = Ready::Unknown;
        } else {
            self.catch_up(self.now, context, names);
            self.end_turn(self.now, false, context);
        }
    }

    #[inline]
    fn mark(&mut self, mark: Mark, context: &mut Context, names: &mut Names) {
        if self.overlay.mark(self.now, mark) {
            self.catch_up(self.now, context, names);
        }
    }

    #[inline]
    fn bound_owners(&mut self, context: &mut Context, names: &mut Names) {
        if self.serving.owners.changes.len() >= MAX_HELD_CHANGES {
            self.catch_up(self.now, context, names);
        }
    }

    fn pause(&mut self, until: u64, context: &mut Context, names: &mut Names) {
        // A busy loop finds the stall in its history. One that waits has no turn to find it in.
        let duration = until.saturating_sub(self.now);
        if self.state == State::Waiting && duration > context.threshold {
            let key =
                Key { work: names.work(kind::DESCHEDULED, &Site::default()), ..self.base_key };
            context.stalls.add(Found::while_idle(self.now, duration, Cause::Descheduled, key));
        }
        self.mark(Mark::Paused { until }, context, names);
    }

    fn read_usage(&mut self, cpu: u64, runnable: u64) {
        let running = if self.state.is_busy() { self.now - self.counted_to } else { 0 };
        if self.state != State::Unrecorded
            && let Some((off_cpu, runnable)) = self.usage.read(self.busy + running, cpu, runnable)
        {
            let totals = &mut self.finder.totals;
            totals.readings += 1;
            totals.off_cpu = totals.off_cpu.saturating_add(off_cpu);
            totals.runnable = totals.runnable.saturating_add(runnable);
        }
    }

    /// Gives the account that the state goes by.
    #[inline(never)]
    pub(super) fn end_state_in_detail(
        &mut self,
        at: u64,
        context: &mut Context,
        names: &mut Names,
    ) -> AccountId {
        let busy = if self.state.is_busy() { at - self.since } else { 0 };
        let paused = self.overlay.paused_between(self.since, at);
        let descheduled = self.usage.end_state(busy, paused, context.threshold);
        let is_long = self.state == State::Callback && busy >= SURELY_SAMPLED;
        if !is_long && !context.keeps_totals() {
            self.overlay.forget_samples();
        }
        self.count_with_marks(descheduled, context, names);
        self.overlay.end_state(at);
        let account = match is_long && context.tree[self.brief.account].is_anonymous {
            true => self.name_by_samples(at, context, names),
            false => self.brief.account,
        };
        self.with_main_route(account, &mut context.tree, names)
    }

    /// Brings the history and the totals up to `at`, in the middle of a state.
    pub fn catch_up(&mut self, at: u64, context: &mut Context, names: &mut Names) {
        if self.state != State::Ended {
            self.now = self.now.max(at);
            self.count_with_marks(0, context, names);
        }
    }

    fn count_with_marks(&mut self, descheduled: u64, context: &mut Context, names: &mut Names) {
        if self.serving.owners.are_any() {
            self.share_among_requests(context, names);
        }
        if self.overlay.is_active || descheduled > 0 {
            self.count_overlaid(descheduled, context, names);
        } else {
            self.count_by_route(self.counted_to, self.now, self.holder(), &mut context.tree, names);
        }
        self.routes.0.clear();
    }

    #[inline]
    fn count_by_route(
        &mut self,
        mut start: u64,
        end: u64,
        node: NodeId,
        tree: &mut Tree,
        names: &mut Names,
    ) {
        while start < end {
            let (node, until) = self.routes.apply(start, node, tree, names);
            self.count(start, end.min(until), node, tree);
            start = until;
        }
    }

    fn count_overlaid(&mut self, descheduled: u64, context: &mut Context, names: &mut Names) {
        let account = self.brief.account;
        let stretch = Stretch {
            from: self.counted_to,
            to: self.now,
            descheduled_from: self.now - descheduled,
            account,
            base: self.holder(),
        };
        let mut overlay = std::mem::take(&mut self.overlay);
        overlay.replay(stretch, context, names, |start, end, node, tree, names| {
            self.count_by_route(start, end, node, tree, names);
        });
        self.finder.totals.churning += std::mem::take(&mut overlay.churning);
        for mut sample in overlay.unplaced.drain(..) {
            for node in [&mut sample.base, &mut sample.leaf] {
                *node = self
                    .routes
                    .apply(sample.at.saturating_sub(1), *node, &mut context.tree, names)
                    .0;
            }
            context.tree.add_unplaced(sample);
            self.ledger.history.samples.push(sample);
        }
        self.overlay = overlay;
    }

    /// The row of a callback that ends now, and whose site is not the user's.
    fn name_by_samples(&self, at: u64, context: &mut Context, names: &mut Names) -> AccountId {
        let tree = &mut context.tree;
        let parts = blame::parts(&self.ledger.history.shares(self.since, at), tree);
        let Some(part) = parts.iter().find(|part| part.culprit.is_some()) else {
            return self.brief.account;
        };
        let work = part.work(tree, names);
        tree.account(
            Key { work: names.work(&work.kind, &work.site), ..tree[self.brief.account].key },
            names,
        )
    }
}
