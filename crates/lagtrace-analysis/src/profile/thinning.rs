//! Shares a timeline's room among the loops of a profile.

use super::Profile;
use crate::timeline::{HeatMaps, Highlights, MAX_DRAWN_IN_FULL, Rivals};

impl Profile {
    pub(crate) fn block_count(&self) -> usize {
        self.loops.iter().map(|on| on.tracks.block_count()).sum()
    }

    /// What further loops compete with for room, if there is too little for all.
    pub(crate) fn rivals(&self) -> Option<Rivals> {
        self.needs_thinning().then(|| {
            Rivals([
                self.stalls.iter().map(|stall| stall.duration).collect(),
                self.delays.iter().map(|delay| delay.late).collect(),
                self.requests().iter().map(|(_, request)| request.latency).collect(),
            ])
        })
    }

    fn needs_thinning(&self) -> bool {
        self.loops.iter().map(|on| on.tracks.slice_count).sum::<usize>() > MAX_DRAWN_IN_FULL
    }

    /// Completes the timeline of one trace that has been read to its end.
    pub(crate) fn finish_timeline(&mut self) {
        for on in &mut self.loops {
            let first_drawn = on.tracks.callbacks.first().map_or(on.end, |block| block.start);
            on.tracks.detail_from = self.detail_from.min(first_drawn);
        }
        let start = self.from.max(self.detail_from);
        let mut whole = HeatMaps::new(self.threshold);
        whole.cover(start, self.end().max(start));
        self.heat.merge(whole);
        self.thin_timeline();
    }

    /// Keeps the detail around its stalls, delays and slowest requests, unless all is few enough.
    pub(crate) fn thin_timeline(&mut self) {
        if !self.needs_thinning() {
            return;
        }
        let mut highlights = Highlights::default();
        for stall in &self.stalls {
            highlights.stalls.push((stall.loop_index, stall.start..stall.end()));
        }
        for delay in &self.delays {
            let blamed = delay.blame.first().map(|part| part.loop_index);
            let loops = blamed.filter(|&index| index != delay.loop_index).into_iter();
            let wait = |index| (index, delay.ready()..delay.ran);
            highlights.delays.extend(loops.chain([delay.loop_index]).map(wait));
        }
        for request in self.routes.iter().flat_map(|route| &route.slowest) {
            highlights.requests.push((request.loop_index, request.start..request.end()));
        }
        let (from, count) = (self.from, self.loops.len());
        for (on, plan) in
            self.loops.iter_mut().zip(highlights.plans(count, count, &Rivals::default()))
        {
            let start = on.start.max(from).max(on.tracks.detail_from);
            on.tracks.thin(&plan, on.end.saturating_sub(start));
        }
    }
}
