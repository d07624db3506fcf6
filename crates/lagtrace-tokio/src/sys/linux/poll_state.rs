//! Tells from outside whether a worker is still in the same poll.
//!
//! Stable Tokio has no hook for a poll, and publishes a worker's metrics only every 61 polls.
//! But each thread keeps the id of its current task, and a cooperative budget that is refilled
//! for each poll. Their places are private, so an experiment with the public API finds them.
//! They are only ever read.

use std::sync::OnceLock;
use std::task::{Context, Poll, Waker};

use tokio::task::coop;

use super::memory;
use super::modules::Module;
use crate::sys::PollState;

/// A mark is left only with this much budget, so that it is never what makes a task yield.
const AMPLE_BUDGET: u8 = 16;

static LAYOUT: OnceLock<Option<Layout>> = OnceLock::new();

thread_local! {
    /// Tokio's thread-local variables lie at the same distance from this one on every thread.
    static ANCHOR: u8 = const { 0 };
}

fn anchor() -> u64 {
    ANCHOR.with(|anchor| std::ptr::from_ref(anchor) as u64)
}

/// Distances from the anchor.
#[derive(Clone, Copy)]
struct Layout {
    task: u64,
    budget: u64,
}

/// The addresses of one thread's [`PollState`].
pub(super) struct PollStateReader {
    task: u64,
    budget: u64,
}

impl PollStateReader {
    /// For the calling thread. `None` if the experiment has failed.
    pub fn new() -> Option<Self> {
        // The experiment needs a runtime of its own, and the caller may be inside one.
        let experiment = || std::thread::Builder::new().spawn(find_layout).ok()?.join().ok()?;
        LAYOUT.get_or_init(experiment).map(Self::with_layout)
    }

    fn with_layout(layout: Layout) -> Self {
        Self {
            task: anchor().wrapping_add(layout.task),
            budget: anchor().wrapping_add(layout.budget),
        }
    }

    pub fn read(&self) -> Option<PollState> {
        let task = u64::from_ne_bytes(memory::read_array(self.task)?);
        let [is_some, units] = memory::read_array(self.budget)?;
        Some(PollState { task, budget: (is_some == 1).then_some(units) })
    }
}

/// Spends one unit of the current poll's budget and returns what is left. A higher budget later
/// proves a new poll, even of a task that only computes and yields.
///
/// May be called from a signal handler: with ample budget, Tokio only sets a thread-local cell.
pub(super) fn mark() -> Option<u8> {
    let reader = PollStateReader::with_layout((*LAYOUT.get()?)?);
    let budget = reader.read()?.budget.filter(|&budget| budget >= AMPLE_BUDGET)?;
    spend_budget();
    Some(budget - 1)
}

fn spend_budget() {
    if let Poll::Ready(unit) = coop::poll_proceed(&mut Context::from_waker(Waker::noop())) {
        unit.made_progress();
    }
}

/// What one task of the experiment saw.
struct Trial {
    task: u64,
    /// The thread-local variables, before and after spending a unit of budget.
    before: Vec<u8>,
    after: Vec<u8>,
}

fn find_layout() -> Option<Layout> {
    let anchor = anchor();
    let variables = Module::at(find_layout as *const () as u64)?.thread_locals?;
    let runtime = tokio::runtime::Builder::new_current_thread().build().ok()?;
    let trial = |units_spent_before| {
        let variables = variables.clone();
        let task = runtime.spawn(async move {
            (0..units_spent_before).for_each(|_| spend_budget());
            let before = memory::copy(variables.clone());
            spend_budget();
            let after = memory::copy(variables);
            Some(Trial { task: tokio::task::id().to_string().parse().ok()?, before, after })
        });
        runtime.block_on(task).ok()?
    };
    let trials: Vec<Trial> = (0..4).map(trial).collect::<Option<_>>()?;

    let only_place = |fits: fn(&Trial, usize) -> bool| {
        let mut places =
            (0..trials[0].before.len()).filter(|&at| trials.iter().all(|trial| fits(trial, at)));
        let place = places.next().filter(|_| places.next().is_none())?;
        Some((variables.start + place as u64).wrapping_sub(anchor))
    };
    Some(Layout {
        task: only_place(|trial, at| {
            at % 8 == 0 && trial.before.get(at..at + 8) == Some(&trial.task.to_ne_bytes())
        })?,
        budget: only_place(|trial, at| {
            match (trial.before.get(at..at + 2), trial.after.get(at..at + 2)) {
                (Some(&[1, before]), Some(&[1, after])) => before.checked_sub(1) == Some(after),
                _ => false,
            }
        })?,
    })
}
