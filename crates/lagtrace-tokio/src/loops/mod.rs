//! The threads that are loops in the trace. Either the thread or the watchdog may begin one.

mod group;
mod shared;

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

pub(crate) use group::Group;
use lagtrace_recorder::{LoopInfo, Runtime, kind, monotonic};
use lagtrace_stacks::{FoundLoop, ThreadId};
pub(crate) use shared::{Loop, Park};

use crate::layout::Layout;
use crate::probe::Probe;

static LOOPS: Mutex<Loops> =
    Mutex::new(Loops { threads: BTreeMap::new(), groups: BTreeMap::new(), last_group: 0 });

struct Loops {
    threads: BTreeMap<ThreadId, Arc<Loop>>,
    /// For each runtime's handle: its group, and how many workers it has had.
    groups: BTreeMap<usize, (Arc<Group>, usize)>,
    last_group: u32,
}

/// Those that have not ended.
fn loops() -> MutexGuard<'static, Loops> {
    let mut loops = LOOPS.lock().unwrap_or_else(PoisonError::into_inner);
    loops.threads.retain(|_, each| each.found.notes.is_open());
    loops
}

/// The loop of a thread, which is begun if there is none. Only then is `name` asked, and
/// `watch` called.
pub(crate) fn of_thread(
    probe: &'static Probe,
    thread: ThreadId,
    anchor: usize,
    name: impl FnOnce() -> String,
    watch: fn(&'static Probe, &Arc<Loop>),
) -> Option<Arc<Loop>> {
    if probe.process != std::process::id() {
        // A forked child may have inherited the lock held.
        return None;
    }
    let mut loops = loops();
    if let Some(known) = loops.threads.get(&thread) {
        return Some(known.clone());
    }
    let context =
        probe.layout.as_ref().and_then(|layout| layout.context(anchor)).unwrap_or_default();
    let scheduler = probe.layout.as_ref().and_then(|layout| layout.scheduler(&context));
    let is_worker = scheduler.as_ref().is_some_and(|scheduler| scheduler.is_multi_thread);
    let (group, index) = loops.enter_group(context.handle, is_worker);
    let name = if is_worker { format!("{}-{index}", name()) } else { name() };
    let info = LoopInfo { group: group.number, ..LoopInfo::new(Runtime::Tokio, &name) };
    let new = Arc::new(Loop::new(FoundLoop::begin(probe.folder, info, thread)?, anchor, group));

    let notes = &new.found.notes;
    let (now, began) = (monotonic(), notes.running_since());
    if context.has_budget || thread == ThreadId::current() {
        notes.seen_to_start(now, began, kind::TASK, false);
    } else {
        notes.seen_to_wait(now, began.unwrap_or(0));
    }
    scheduler.inspect(|scheduler| new.learn(&context, scheduler));
    probe.layout.iter().flat_map(Layout::gaps).for_each(|sentence| notes.caveat(sentence));
    loops.threads.insert(thread, new.clone());
    drop(loops);
    watch(probe, &new);
    Some(new)
}

/// Those that have not ended.
pub(crate) fn all() -> Vec<Arc<Loop>> {
    loops().threads.values().cloned().collect()
}

impl Loops {
    /// Gives the group of the runtime with this handle, and the thread's number among its workers.
    fn enter_group(&mut self, handle: usize, is_worker: bool) -> (Arc<Group>, usize) {
        let Self { threads, groups, last_group } = self;
        // A later runtime may get the address of one that has ended.
        groups
            .retain(|_, (group, _)| threads.values().any(|other| Arc::ptr_eq(&other.group, group)));
        let (group, workers) = groups.entry(handle).or_insert_with(|| {
            *last_group += 1;
            (Arc::new(Group { number: *last_group, ..Group::default() }), 0)
        });
        (group.clone(), std::mem::replace(workers, *workers + usize::from(is_worker)))
    }
}
