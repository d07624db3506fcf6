//! The durations that a histogram file can hold.

use lagtrace_format::kind;

use crate::{Dist, Precision, Profile};

/// What a histogram counts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Metric {
    /// The wait for the next turn, once for each microsecond of the loop's life.
    #[default]
    LoopDelay,
    /// How late each timer ran.
    TimerLateness,
    /// The busy time of each turn.
    Turn,
    /// The busy time of each visit to a phase.
    Phase,
    /// How long each callback ran.
    Callback,
}

impl Metric {
    /// Every metric.
    pub const ALL: [Self; 5] =
        [Self::LoopDelay, Self::TimerLateness, Self::Turn, Self::Phase, Self::Callback];

    /// The name that the command line uses.
    pub fn name(self) -> &'static str {
        ["loop-delay", "timer-lateness", "turn", "phase", "callback"][self as usize]
    }

    /// Its values on all loops together.
    pub fn of(self, profile: &Profile) -> Dist {
        let mut sum = Dist::new(Precision::Fine);
        for on in &profile.loops {
            match self {
                Self::LoopDelay => sum.merge(&on.loop_delay()),
                Self::TimerLateness => sum.merge(&on.timer_lateness),
                Self::Turn => sum.merge(&on.turns),
                Self::Phase => on.phases.values().for_each(|visits| sum.merge(visits)),
                Self::Callback => (on.callbacks.iter())
                    .filter(|callback| &*callback.work.kind != kind::GC)
                    .for_each(|callback| sum.merge(&callback.duration)),
            }
        }
        sum
    }
}
