//! The boxes in one row of a timeline.

use lagtrace_format::Phase;

/// One slice of time, or a summary of several.
#[derive(Clone, Copy, Debug)]
pub struct Block {
    /// When it began.
    pub start: u64,
    /// When it ended.
    pub end: u64,
    /// In a summary, the phase with the most time.
    pub phase: Phase,
    /// An index into [`Tracks::works`](super::Tracks::works). In a summary, that of the longest slice.
    pub work: Option<u32>,
    /// How long a single slice had been ready, or 0.
    pub late: u64,
    /// How many slices it stands for.
    pub count: u32,
    /// Their time, without that between them.
    pub busy: u64,
    /// The time of `work` in it, or somewhat less.
    pub work_time: u64,
}

/// One slice, as it is noted at first.
#[derive(Clone, Copy)]
pub(crate) struct Run {
    pub start: u64,
    pub end: u64,
    /// Since when it could have run, or [`UNKNOWN`](Self::UNKNOWN).
    pub ready: u64,
    pub work: u32,
    pub phase: Phase,
}

impl Run {
    pub const UNKNOWN: u64 = u64::MAX;
    pub const NO_WORK: u32 = u32::MAX;

    #[inline(always)]
    pub fn length(&self) -> u64 {
        self.end.saturating_sub(self.start)
    }
}

impl From<Run> for Block {
    #[inline(always)]
    fn from(run: Run) -> Self {
        let Run { start, end, ready, work, phase } = run;
        let (work, late) = ((work != Run::NO_WORK).then_some(work), start.saturating_sub(ready));
        let (busy, work_time) = (run.length(), run.length());
        Self { start, end, phase, work, late, count: 1, busy, work_time }
    }
}

impl Block {
    /// One block for these, which are in order of time and not empty.
    pub(super) fn summary<Part: Copy + Into<Self>>(parts: &[Part]) -> Self {
        let blocks = || parts.iter().map(|&part| -> Self { part.into() });
        let (first, last): (Self, Self) = (parts[0].into(), parts[parts.len() - 1].into());
        if parts.len() == 1 {
            return first;
        }
        let (mut work, mut longest, mut count) = (first.work, first.work_time, 0u64);
        let mut time_in = [0; Phase::ALL.len()];
        for block in blocks() {
            count += u64::from(block.count);
            time_in[block.phase as usize] += block.busy;
            if block.work_time > longest {
                (work, longest) = (block.work, block.work_time);
            }
        }
        let time_of_work = |block: Self| block.work_time * u64::from(block.work == work);
        let work_time = if work.is_some() { blocks().map(time_of_work).sum() } else { 0 };
        let rank = |&phase: &Phase| (time_in[phase as usize], phase == first.phase);
        Self {
            start: first.start,
            end: last.end,
            phase: Phase::ALL.into_iter().max_by_key(rank).unwrap_or(first.phase),
            work,
            late: 0,
            count: count.try_into().unwrap_or(u32::MAX),
            busy: time_in.into_iter().sum(),
            work_time,
        }
    }
}
