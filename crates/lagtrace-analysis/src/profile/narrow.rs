//! Narrows a profile to some loops, phases or routes. [`Options`](crate::Options) narrows it in time.

use lagtrace_format::{Phase, Work};

use super::{Frame, Profile};

impl Profile {
    /// Keeps the loops at these indexes, and numbers them anew. The totals of routes stay as they
    /// are: [`Options::only_loops`](crate::Options::only_loops) narrows those.
    pub fn retain_loops(&mut self, indexes: &[usize]) {
        let mut kept = indexes.to_vec();
        kept.sort_unstable();
        kept.dedup();
        self.renumber_loops(|index| kept.binary_search(&index).ok());
        let mut index = 0..;
        self.loops.retain(|_| index.next().is_some_and(|index| kept.binary_search(&index).is_ok()));
    }

    /// Keeps the time, callbacks and stalls of these phases, and the delays that they suffered or
    /// caused most of. Idle time, loop delay and timer lateness belong to no phase, and stay.
    pub fn retain_phases(&mut self, phases: &[Phase]) {
        self.stalls.retain(|stall| phases.contains(&stall.phase));
        self.delays.retain(|delay| {
            let mut callbacks = self.loops[delay.loop_index].callbacks.iter();
            delay.blame.first().is_some_and(|part| phases.contains(&part.phase))
                || callbacks.any(|row| phases.contains(&row.phase) && *row.work == delay.victim)
        });
        for on in &mut self.loops {
            on.phases.retain(|phase, _| phases.contains(phase));
            on.callbacks.retain(|callback| phases.contains(&callback.phase));
            on.culprits.retain(|culprit| phases.contains(&culprit.phase));
            on.flame.retain_below(
                |frame| matches!(frame, Frame::Phase(phase) if phases.contains(phase)),
            );
        }
    }

    /// Keeps these routes' requests, their time, callbacks and stalls, and the delays that they caused
    /// most of. A route is given by its name, or by its template for every method.
    pub fn retain_routes(&mut self, routes: &[String]) {
        let is_theirs =
            |work: &Work| work.route.as_deref().is_some_and(|name| is_among(name, routes));
        self.stalls.retain(|stall| is_theirs(&stall.culprit));
        self.delays.retain(|delay| delay.blame.first().is_some_and(|part| is_theirs(&part.work)));
        self.routes.retain(|route| is_among(&route.name, routes));
        for on in &mut self.loops {
            on.callbacks.retain(|row| is_theirs(&row.work));
            on.jobs.retain(|row| is_theirs(&row.work));
            on.culprits.retain(|row| is_theirs(&row.work));
            on.flame.retain_below(|frame| matches!(frame, Frame::Work(work) if is_theirs(work)));
        }
    }

    /// Drops the stalls, delays and slow requests of loops that get no new number.
    pub(super) fn renumber_loops(&mut self, new_index: impl Fn(usize) -> Option<usize>) {
        let renumber = |index: &mut usize| new_index(*index).map(|new| *index = new).is_some();
        self.stalls.retain_mut(|stall| renumber(&mut stall.loop_index));
        self.delays.retain_mut(|delay| renumber(&mut delay.loop_index));
        for route in &mut self.routes {
            route.slowest.retain_mut(|request| renumber(&mut request.loop_index));
            route
                .parts()
                .for_each(|part| part.loop_index = new_index(part.loop_index).unwrap_or(0));
        }
        for delay in &mut self.delays {
            for part in &mut delay.blame {
                part.loop_index = new_index(part.loop_index).unwrap_or(delay.loop_index);
            }
        }
    }
}

/// Whether a route is one of those that a user has named.
pub(crate) fn is_among(name: &str, routes: &[String]) -> bool {
    let template = name.split_once(' ').map(|(_, template)| template);
    routes.iter().any(|route| route == name || Some(route.as_str()) == template)
}
