//! Turns moments of a trace into times of day, and back.

use lagtrace_format::Folder;

use crate::profile::clock_steps::TOLERANCE;
use crate::{Analyzer, Error, Options};

/// What the wall clock showed over a whole trace, across its steps and reboots.
#[derive(Clone, Debug, Default)]
pub struct WallClock {
    /// Moments in order, each with the nanoseconds since 1970 that it stands for.
    readings: Vec<(u64, u64)>,
}

impl WallClock {
    /// Reads the little of a trace that tells.
    pub fn of(folder: &Folder) -> Result<Self, Error> {
        let mut readings =
            Analyzer::open(folder.clone(), Options::default())?.into_clock_readings();
        readings.retain(|&(_, time)| time > 0);
        readings.sort_unstable();
        readings.dedup_by(|(at, time), (before, earlier)| {
            earlier.saturating_add(*at - *before).abs_diff(*time) <= TOLERANCE
        });
        Ok(Self { readings })
    }

    /// The first and the last time of a trace, in nanoseconds since 1970, if it has a wall clock.
    pub fn span_of(folder: &Folder) -> Result<Option<(u64, u64)>, Error> {
        let (clock, end) =
            (Self::of(folder)?, Analyzer::open(folder.clone(), Options::default())?.into_end());
        let times = || clock.readings.iter().map(|&(_, time)| time).chain(clock.time_at(end));
        Ok(times().min().zip(times().max()))
    }

    /// The nanoseconds since 1970 at a moment. `None` if the trace has no wall clock.
    pub fn time_at(&self, moment: u64) -> Option<u64> {
        let &(at, time) =
            self.readings.iter().rfind(|&&(at, _)| at <= moment).or(self.readings.first())?;
        Some(time.saturating_add(moment).saturating_sub(at))
    }

    /// The moments at which the clock showed this time, in order. There are several if it was set back
    /// over it. A time that it skipped gives the moment of the step, and one before the trace gives 0.
    pub fn moments_at(&self, time: u64) -> Vec<u64> {
        let ends = self.readings.iter().skip(1).map(|&(at, _)| at).chain([u64::MAX]);
        let within = |(&(at, start), end): (&(u64, u64), u64)| {
            Some(at.saturating_add(time.checked_sub(start)?)).filter(|&moment| moment < end)
        };
        let moments: Vec<_> = self.readings.iter().zip(ends).filter_map(within).collect();
        if !moments.is_empty() {
            return moments;
        }
        self.readings
            .iter()
            .find(|&&(_, start)| start > time)
            .map(|&(at, _)| at)
            .into_iter()
            .collect()
    }
}
