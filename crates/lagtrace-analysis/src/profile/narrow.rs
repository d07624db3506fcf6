//! Narrows a profile to some loops or phases. [`Options`](crate::Options) narrows it in time.

use lagtrace_format::Phase;

use super::Profile;

impl Profile {
    /// Keeps the loops at these indexes, and numbers them anew.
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
                || callbacks.any(|row| phases.contains(&row.phase) && row.work == delay.victim)
        });
        for it in &mut self.loops {
            it.phases.retain(|phase, _| phases.contains(phase));
            it.callbacks.retain(|callback| phases.contains(&callback.phase));
            it.culprits.retain(|culprit| phases.contains(&culprit.phase));
            it.flame.retain_phases(phases);
        }
    }

    /// Drops the stalls and delays of loops that get no new number.
    pub(super) fn renumber_loops(&mut self, new_index: impl Fn(usize) -> Option<usize>) {
        let renumber = |index: &mut usize| new_index(*index).map(|new| *index = new).is_some();
        self.stalls.retain_mut(|stall| renumber(&mut stall.loop_index));
        self.delays.retain_mut(|delay| renumber(&mut delay.loop_index));
        for delay in &mut self.delays {
            for part in &mut delay.blame {
                part.loop_index = new_index(part.loop_index).unwrap_or(delay.loop_index);
            }
        }
    }
}
