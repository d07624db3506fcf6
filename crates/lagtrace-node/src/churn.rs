//! Tells a queue of short jobs that refills itself from one long job.

/// A job that has run this long is the stall's cause itself.
const LONG_JOB: u64 = 25_000_000;
/// Fewer may be the few steps that lead to one long job.
const MANY_JOBS: u64 = 4;

/// Follows a count of jobs through the samples of one callback.
#[derive(Default)]
pub struct Churn {
    callback: u64,
    count: Option<u64>,
    jobs: u64,
    changed_at: u64,
}

impl Churn {
    /// Whether jobs keep following one another in the callback that began at `callback`.
    pub fn observe(&mut self, callback: u64, now: u64, count: Option<u64>) -> bool {
        if self.callback != callback {
            *self = Self { callback, ..Self::default() };
        }
        if let Some(count) = count
            && let Some(before) = self.count.replace(count).filter(|&before| before != count)
        {
            self.jobs = self.jobs.saturating_add(count.abs_diff(before));
            self.changed_at = now;
        }
        self.jobs >= MANY_JOBS && now.saturating_sub(self.changed_at) < LONG_JOB
    }
}

#[cfg(test)]
mod tests {
    use super::Churn;

    fn verdicts(counts: &[u64]) -> String {
        let mut churn = Churn::default();
        let verdict = |(tick, &count): (u64, _)| churn.observe(1, tick * 5_000_000, Some(count));
        (0..).zip(counts).map(verdict).map(|churning| if churning { 'x' } else { '.' }).collect()
    }

    #[test]
    fn one_await_before_a_long_job_is_no_churn() {
        assert_eq!(verdicts(&[1, 2, 2, 2, 2]), ".....");
    }

    #[test]
    fn churn_ends_when_a_job_runs_long() {
        assert_eq!(verdicts(&[1, 9, 20, 20, 20, 20, 20, 20, 20]), ".xxxxxx..");
    }
}
