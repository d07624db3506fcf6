//! Starts the recording of a process.

use lagtrace_recorder::folder_from_env;
use lagtrace_stacks::{Module, watch_waits};

use crate::probe::{PROBE, Probe};
use crate::waits::Waits;
use crate::{layout, watch};

const UNKNOWN_TOKIO: &str = "This Tokio is not one that lagtrace knows. Only the runtimes that \
    lagtrace_tokio built were recorded, and in them only blocking calls count as stalls.";

/// Records every Tokio runtime in the process from now on, whoever builds it.
///
/// Call it once in `main`, before or inside a runtime. It does nothing unless the program runs
/// under `lagtrace record` or has `LAGTRACE_OUTPUT` set. [`macro@crate::main`] calls it for you.
///
/// ```
/// #[tokio::main]
/// async fn main() {
///     lagtrace_tokio::start();
/// }
/// ```
pub fn start() {
    if started().is_some() {
        crate::worker::join_if_in_runtime();
    }
}

/// Starts the recording if it has not been. `None` if the program is not being recorded.
#[inline]
pub(crate) fn started() -> Option<&'static Probe> {
    PROBE.get_or_init(set_up).as_ref()
}

#[cold]
fn set_up() -> Option<Probe> {
    let folder = folder_from_env()?;
    let layout = layout::find();
    if layout.is_none() {
        let _ = folder.add_caveat(UNKNOWN_TOKIO);
    }
    // Only in the executable do hooks stay loaded, and a thread's variables lie at a known place.
    let executable = Module::executable_with(set_up as *const () as usize);
    let executable = executable.filter(|_| layout.is_some());
    let sees_parks = executable.as_ref().is_some_and(watch_waits::<Waits>);
    if executable.is_some() {
        watch::find_threads();
    }
    Some(Probe { folder, process: std::process::id(), layout, sees_parks })
}
