//! Gives a callback's time to the requests that it worked for, and to their routes.

use lagtrace_format::{Names, Ready, RequestId};

use super::{State, Tracker};
use crate::MILLISECOND;
use crate::engine::Context;
use crate::engine::requests::{Beginning, Found};
use crate::engine::shares::AccountId;
use crate::engine::tree::Tree;

/// A timer that is less late adds nothing worth knowing to the waiting that a route has caused.
const MIN_TIMER_LATENESS: u64 = MILLISECOND;

impl Tracker {
    fn is_reading(&self, tree: &Tree) -> bool {
        tree[self.brief.account].is_read
    }

    /// A sample has found this request's code running, or nobody's.
    pub(super) fn sampled(&mut self, mut request: Option<RequestId>, context: &mut Context) {
        // Node runs a socket's callbacks in the context of whichever request once opened it.
        let (since, first) = (self.since, self.serving.owners.first);
        if self.is_reading(&context.tree)
            && request.is_some_and(|request| context.register.was_over(request, since))
        {
            request = first;
        }
        self.serving.owners.see(self.now, request);
    }

    /// Tells the requests what the time from `counted_to` to now was to them, and fills in `routes`.
    #[inline(never)]
    pub(super) fn share_among_requests(&mut self, context: &mut Context, names: &mut Names) {
        let is_read = self.is_reading(&context.tree);
        if is_read {
            self.serving.owners.give_all_to_the_only_one(self.counted_to);
        }
        let mut changes = std::mem::take(&mut self.serving.owners.changes);
        let (mut owner, mut from) = (self.serving.owners.counted, self.counted_to);
        let (tracker, ready, now) = (self.index(), self.ready_for_requests, self.now);
        let mut routes = std::mem::take(&mut self.routes);
        let mut longest = self.main_route;
        self.serving.has_requests = true;
        let last = changes.last().map_or(owner, |&(_, last)| last);
        for (at, next) in changes.drain(..).chain([(now, last)]) {
            let to = at.clamp(from, now);
            let route = owner.and_then(|request| match context.register.find(request, from) {
                Found::InFlight { progress, life, route } => {
                    progress.beginning.get_or_insert(Beginning { tracker, at: ready.min(from) });
                    progress.run(tracker, ready, (from, to), life);
                    route
                }
                Found::Over(route) => route,
            });
            if to > from {
                routes.0.push((from, route));
                longest = longest.max((to - from, route));
            }
            (owner, from) = (next, to);
        }
        (self.serving.owners.changes, self.serving.owners.counted) = (changes, owner);
        (self.routes, self.main_route) = (routes, longest);
        self.count_held_victim(context, names);
    }

    /// The account of the callback that ends now, as the route's that had most of it.
    #[inline]
    pub(super) fn with_main_route(
        &mut self,
        account: AccountId,
        tree: &mut Tree,
        names: &mut Names,
    ) -> AccountId {
        let (_, Some(route)) = std::mem::take(&mut self.main_route) else { return account };
        let root = tree.for_route(tree[account].root, route, names);
        tree[root].account
    }

    /// On a loop with requests, a victim is counted once it is known whose it is.
    #[inline]
    pub(super) fn count_held_victim(&mut self, context: &mut Context, names: &mut Names) {
        let Some((ready, scheduled)) = self.held_victim.take() else { return };
        let (root, ran) = (self.brief.root, self.since);
        let (node, _) = self.routes.apply(ran, root, &mut context.tree, names);
        self.ledger.add_victim(context.tree[node].account, ready, ran, scheduled);
        let is_own_timer = scheduled.is_some() && self.serving.owners.first.is_none();
        if is_own_timer && ran >= ready + MIN_TIMER_LATENESS {
            self.serving.uncharged.push((None, ready, ran));
        }
    }

    /// A new state begins, on a loop that has requests.
    #[inline]
    pub(super) fn begin_serving(&mut self, is_drain: bool) {
        self.serving.owners.begin(self.since, is_drain && self.state == State::Callback);
        self.ready_for_requests = match self.ready {
            Ready::Since(ready) | Ready::Timer { deadline: ready, .. } => ready,
            Ready::Unknown if is_drain => self.ready_for_requests,
            Ready::Unknown => self.since,
        };
    }
}
