use std::io;
use std::sync::Arc;
use std::time::Duration;

use tokio::runtime::LocalOptions;
#[cfg(tokio_unstable)]
use tokio::runtime::TaskMeta;

use super::{LocalRuntime, Runtime};
use crate::group::Group;
use crate::worker;

type ThreadHook = Arc<dyn Fn() + Send + Sync>;
#[cfg(tokio_unstable)]
type PollHook = Arc<dyn Fn(&TaskMeta<'_>) + Send + Sync>;

/// Replaces [`tokio::runtime::Builder`], and builds a runtime that can be recorded.
///
/// Tokio has room for one hook of each kind. This builder keeps yours and calls it from its own.
///
/// ```
/// use lagtrace_tokio::runtime::Builder;
///
/// let runtime = Builder::new_multi_thread()
///     .worker_threads(2)
///     .on_thread_park(|| println!("idle"))
///     .enable_all()
///     .build()?;
/// assert_eq!(runtime.block_on(async { 6 * 7 }), 42);
/// # std::io::Result::Ok(())
/// ```
pub struct Builder {
    tokio: tokio::runtime::Builder,
    hooks: UserHooks,
}

#[derive(Default, Clone)]
struct UserHooks {
    park: Option<ThreadHook>,
    unpark: Option<ThreadHook>,
    #[cfg(tokio_unstable)]
    before_poll: Option<PollHook>,
    #[cfg(tokio_unstable)]
    after_poll: Option<PollHook>,
}

/// Passes settings on to Tokio's builder.
macro_rules! forward {
    ($(fn $name:ident($($argument:ident: $type:ty)?);)*) => {$(
        #[doc = concat!("As in [`tokio::runtime::Builder`]: `", stringify!($name), "`.")]
        #[track_caller]
        pub fn $name(&mut self $(, $argument: $type)?) -> &mut Self {
            self.tokio.$name($($argument)?);
            self
        }
    )*};
}

/// Sets a hook on Tokio's builder, and keeps it for when the recording takes its place.
macro_rules! share_hook {
    ($(fn $name:ident($($argument:ident: $type:ty)?) => $field:ident;)*) => {$(
        #[doc = concat!("As in [`tokio::runtime::Builder`]: `", stringify!($name), "`.")]
        pub fn $name(&mut self, hook: impl Fn($($type)?) + Send + Sync + 'static) -> &mut Self {
            let hook = Arc::new(hook);
            self.hooks.$field = Some(hook.clone());
            self.tokio.$name(move |$($argument)?| hook($($argument)?));
            self
        }
    )*};
}

impl Builder {
    /// As [`tokio::runtime::Builder::new_multi_thread`].
    pub fn new_multi_thread() -> Self {
        Self { tokio: tokio::runtime::Builder::new_multi_thread(), hooks: UserHooks::default() }
    }

    /// As [`tokio::runtime::Builder::new_current_thread`].
    pub fn new_current_thread() -> Self {
        Self { tokio: tokio::runtime::Builder::new_current_thread(), hooks: UserHooks::default() }
    }

    forward! {
        fn enable_all();
        fn enable_io();
        fn enable_time();
        fn event_interval(ticks: u32);
        fn global_queue_interval(ticks: u32);
        fn max_blocking_threads(count: usize);
        fn max_io_events_per_busy_tick(capacity: usize);
        fn max_io_events_per_tick(capacity: usize);
        fn name(name: impl Into<String>);
        fn on_thread_start(hook: impl Fn() + Send + Sync + 'static);
        fn on_thread_stop(hook: impl Fn() + Send + Sync + 'static);
        fn start_paused(paused: bool);
        fn thread_keep_alive(duration: Duration);
        fn thread_name(name: impl Into<String>);
        fn thread_name_fn(name: impl Fn() -> String + Send + Sync + 'static);
        fn thread_stack_size(bytes: usize);
        fn worker_threads(count: usize);
    }

    share_hook! {
        fn on_thread_park() => park;
        fn on_thread_unpark() => unpark;
    }

    /// Gives access to Tokio's builder, for a setting that this one lacks.
    ///
    /// A recording replaces park, unpark and poll hooks that are set this way.
    pub fn configure(&mut self, settings: impl FnOnce(&mut tokio::runtime::Builder)) -> &mut Self {
        settings(&mut self.tokio);
        self
    }

    /// As [`tokio::runtime::Builder::build`].
    pub fn build(&mut self) -> io::Result<Runtime> {
        let group = self.hook_recording();
        let tokio = self.tokio.build()?;
        if let Some(group) = &group {
            group.wait_for_workers(tokio.handle());
        }
        Ok(Runtime::new_recorded(tokio, group))
    }

    /// As [`tokio::runtime::Builder::build_local`].
    pub fn build_local(&mut self, options: LocalOptions) -> io::Result<LocalRuntime> {
        let group = self.hook_recording();
        Ok(Runtime::new_recorded(self.tokio.build_local(options)?, group))
    }

    /// Sets the hooks that feed the trace, if the program is being recorded. The user's hooks
    /// run inside ours, so that their time counts as busy.
    fn hook_recording(&mut self) -> Option<Arc<Group>> {
        let group = Group::new()?;
        let (parking, user) = (group.clone(), self.hooks.clone());
        self.tokio.on_thread_park(move || {
            user.park.iter().for_each(|hook| hook());
            worker::park(&parking);
        });
        let user = self.hooks.clone();
        self.tokio.on_thread_unpark(move || {
            worker::unpark();
            user.unpark.iter().for_each(|hook| hook());
        });
        #[cfg(tokio_unstable)]
        self.hook_polls(group.clone());
        Some(group)
    }
}

#[cfg(tokio_unstable)]
impl Builder {
    forward! {
        fn disable_lifo_slot();
        fn enable_metrics_poll_time_histogram();
        fn on_task_spawn(hook: impl Fn(&TaskMeta<'_>) + Send + Sync + 'static);
        fn on_task_terminate(hook: impl Fn(&TaskMeta<'_>) + Send + Sync + 'static);
        fn rng_seed(seed: tokio::runtime::RngSeed);
        fn unhandled_panic(behavior: tokio::runtime::UnhandledPanic);
    }

    share_hook! {
        fn on_before_task_poll(task: &TaskMeta<'_>) => before_poll;
        fn on_after_task_poll(task: &TaskMeta<'_>) => after_poll;
    }

    fn hook_polls(&mut self, group: Arc<Group>) {
        let user = self.hooks.before_poll.clone();
        self.tokio.on_before_task_poll(move |task| {
            crate::poll_hooks::before_poll(&group, task.spawned_at());
            user.iter().for_each(|hook| hook(task));
        });
        let user = self.hooks.after_poll.clone();
        self.tokio.on_after_task_poll(move |task| {
            user.iter().for_each(|hook| hook(task));
            crate::poll_hooks::after_poll();
        });
    }
}

impl std::fmt::Debug for Builder {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.tokio.fmt(formatter)
    }
}

/// Stands in for the settings that Tokio has only with a feature, which this crate must not turn
/// on for its users. Where Tokio has the method, method resolution prefers it.
#[allow(dead_code)]
trait MissingFeatures {
    #[track_caller]
    fn enable_io(&mut self) {
        panic!("`enable_io` needs Tokio's feature `net`, `process` or `signal`");
    }

    #[track_caller]
    fn start_paused(&mut self, _: bool) {
        panic!("`start_paused` needs Tokio's feature `test-util`");
    }
}

impl MissingFeatures for tokio::runtime::Builder {}
