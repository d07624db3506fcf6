//! Passes a thread's waits on to its loop.

use lagtrace_stacks::{Wait, WaitWatcher};

use crate::layout::Context;
use crate::loops::Park;
use crate::probe::own_context;
#[cfg(feature = "tower")]
use crate::requests::looks;
use crate::worker;

pub(crate) struct Waits;

impl WaitWatcher for Waits {
    type Thread = Context;

    /// A wait in an ordinary poll is a blocking call, and no park.
    #[inline]
    fn thread() -> Option<Context> {
        own_context().filter(|context| !context.has_budget)
    }

    #[inline]
    fn waits(context: &Context, wait: Wait) -> bool {
        // A runtime without I/O drives its timers by a wait with a timeout.
        let park = if wait == Wait::ForThread { Park::Asleep } else { Park::OnDriver };
        if wait == Wait::ForIo {
            #[cfg(feature = "tower")]
            looks::begin();
        }
        worker::waits(context, park)
    }

    #[inline]
    fn has_waited(context: &Context) {
        worker::has_waited(context);
    }

    #[inline]
    fn looks_at_io(context: &Context) {
        #[cfg(feature = "tower")]
        looks::begin();
        worker::looks_for_work(context);
    }

    #[cfg(feature = "tower")]
    #[inline]
    fn wants_events() -> bool {
        looks::are_followed()
    }

    #[cfg(feature = "tower")]
    #[inline]
    fn has_events(events: lagtrace_stacks::Events) {
        looks::end(events);
    }

    fn is_in_runtime() -> bool {
        own_context().is_some_and(|context| context.handle != 0)
    }
}
