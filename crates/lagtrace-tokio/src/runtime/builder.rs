use std::io;
use std::sync::Arc;
use std::time::Duration;

#[allow(unused_imports)]
use super::versions::MissingSettings;
use super::wrapper::{LocalOptions, LocalRuntime, Runtime};
use crate::loops::Park;
use crate::start::started;
use crate::worker;

#[cfg(tokio_unstable)]
type TaskMeta<'a> = <() as super::versions::Types>::TaskMeta<'a>;
type ThreadHook = Arc<dyn Fn() + Send + Sync>;
#[cfg(tokio_unstable)]
type PollHook = Arc<dyn Fn(&TaskMeta<'_>) + Send + Sync>;

/// Replaces [`tokio::runtime::Builder`], and starts the recording.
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
        self.hook_recording();
        Ok(Runtime { tokio: self.tokio.build()? })
    }

    /// As [`tokio::runtime::Builder::build_local`].
    pub fn build_local(&mut self, options: LocalOptions) -> io::Result<LocalRuntime> {
        self.hook_recording();
        Ok(Runtime { tokio: self.tokio.build_local(options)? })
    }

    /// Starts the recording, and sets the hooks that add to it. The user's hooks run inside ours,
    /// so that their time counts as busy.
    fn hook_recording(&mut self) {
        let Some(probe) = started() else { return };
        #[cfg(tokio_unstable)]
        self.hook_polls();
        if probe.sees_parks {
            return;
        }
        let user = self.hooks.clone();
        self.tokio.on_thread_park(move || {
            user.park.iter().for_each(|hook| hook());
            // These hooks do not say which thread waits for timers and I/O.
            worker::with_joined(|worker| worker.park(Park::OnDriver));
        });
        let user = self.hooks.clone();
        self.tokio.on_thread_unpark(move || {
            worker::with(|worker| worker.unpark(true));
            user.unpark.iter().for_each(|hook| hook());
        });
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

    fn hook_polls(&mut self) {
        #[allow(unused_imports)]
        use super::versions::MissingSpawnSite;

        let user = self.hooks.before_poll.clone();
        self.tokio.on_before_task_poll(move |task| {
            crate::poll_hooks::before_poll(task.spawned_at());
            user.iter().for_each(|hook| hook(task));
        });
        let user = self.hooks.after_poll.clone();
        self.tokio.on_after_task_poll(move |task| {
            user.iter().for_each(|hook| hook(task));
            crate::poll_hooks::after_poll();
        });
    }
}

impl Runtime {
    /// As [`tokio::runtime::Runtime::new`].
    pub fn new() -> io::Result<Self> {
        Builder::new_multi_thread().enable_all().build()
    }
}

impl std::fmt::Debug for Builder {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.tokio.fmt(formatter)
    }
}
