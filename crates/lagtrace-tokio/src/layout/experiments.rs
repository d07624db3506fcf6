//! Runs small runtimes through known steps, to see where Tokio keeps what.

use std::future::poll_fn;
use std::ops::Range;
use std::sync::mpsc;
use std::task::Poll;

use lagtrace_stacks::memory;
use tokio::runtime::{Builder, Handle, Runtime};
use tokio::task::LocalSet;

use super::context::{ThreadLocals, anchor};
use super::fields::{Flavor, Layout, LocalQueue, Queue};
use super::search::{Path, Search};

const WORD: usize = size_of::<usize>();
const CONTEXT_BYTES: usize = 96;
const CORE_BYTES: usize = 512;
const HANDLE_BYTES: usize = 2_048;
/// More than a queue's first capacity, and than the polls between two looks at I/O.
const MANY_POLLS: usize = 200;

/// `variables` are the calling thread's, which must be outside any runtime.
pub(super) fn find_layout(variables: Range<usize>) -> Option<Layout> {
    let single = Builder::new_current_thread().max_blocking_threads(1).build().ok()?;
    let multi =
        Builder::new_multi_thread().worker_threads(1).max_blocking_threads(1).build().ok()?;
    let thread_locals = find_thread_locals(&single, variables.clone())?;
    Some(Layout {
        current_thread: find_flavor(&single, thread_locals, false)?,
        multi_thread: find_flavor(&multi, thread_locals, true)?,
        local_set: find_local_set(&multi, variables.clone()),
        variables: variables.start.wrapping_sub(anchor()),
        thread_locals,
    })
}

/// Goes to the back of the run queue. `yield_now` would wait in a list of its own.
async fn requeue() {
    let mut has_waited = false;
    poll_fn(|context| {
        if std::mem::replace(&mut has_waited, true) {
            return Poll::Ready(());
        }
        context.waker().wake_by_ref();
        Poll::Pending
    })
    .await;
}

fn spawn_idle_tasks(handle: &Handle, count: usize) {
    (0..count).for_each(|_| drop(handle.spawn(async {})));
}

fn find_thread_locals(runtime: &Runtime, variables: Range<usize>) -> Option<ThreadLocals> {
    let mut search = Search::new(variables.start, variables.len(), 0);
    search.observe();
    let first = runtime.spawn(async {
        let (sender, receiver) = tokio::sync::oneshot::channel();
        let _ = sender.send(());
        search.observe();
        // This spends one unit of the poll's budget.
        let _ = receiver.await;
        search.observe();
        let next = tokio::spawn(async {
            search.observe();
            (search, memory::stack_address())
        });
        next.await.ok()
    });
    let (search, stack) = runtime.block_on(first).ok()??;

    let handle_words: [usize; 2] = memory::words(std::ptr::from_ref(runtime.handle()) as usize)?;
    let handle = handle_words.into_iter().max()?;
    let from_anchor = |path: Path| (variables.start + path.offset).wrapping_sub(anchor());
    Some(ThreadLocals {
        // Other threads may start tasks in between.
        task: from_anchor(search.find(WORD, |[outside, first, same, next]| {
            outside == 0
                && first != 0
                && same == first
                && (1..1 << 20).contains(&next.wrapping_sub(first))
        })?),
        budget: from_anchor(search.find(2, |[outside, full, spent, refilled]| {
            outside & 0xff == 0 && full & 0xff == 1 && spent + 0x100 == full && refilled == full
        })?),
        scheduler: from_anchor(search.find(WORD, |[outside, first, _, next]| {
            outside == 0 && first == next && (stack..stack + (1 << 20)).contains(&first)
        })?),
        handle: from_anchor(search.find(WORD, |[_, first, _, _]| first == handle)?),
    })
}

fn find_flavor(runtime: &Runtime, variables: ThreadLocals, is_multi: bool) -> Option<Flavor> {
    let experiment = runtime.spawn(async move {
        let context = memory::word(anchor().wrapping_add(variables.scheduler))?;
        let handle = memory::word(anchor().wrapping_add(variables.handle))?;
        let mut search = Search::new(context, CONTEXT_BYTES, usize::from(is_multi));
        search.observe();
        let to_handle = search.find(WORD, |[word]| word == handle)?;
        let tick =
            find_tick(context, *to_handle.pointers.first().unwrap_or(&to_handle.offset)).await?;
        let core = memory::word(context + tick.pointers[0])?;
        let lifo_slot = if is_multi { find_lifo_slot(core).await } else { None };
        let queue = find_queue(core, is_multi).await;
        let shared_queue = find_shared_queue(handle).await;
        let (pool_queue, pool_head) = find_pool_queue(handle).await.unzip();
        Some(Flavor {
            handle: to_handle,
            core: tick.pointers[0],
            tick: tick.offset,
            lifo_slot,
            queue,
            shared_queue,
            pool_queue,
            pool_head: pool_head.flatten(),
        })
    });
    runtime.block_on(experiment).ok()?
}

/// The count of the scheduler's steps.
async fn find_tick(context: usize, not_the_core: usize) -> Option<Path> {
    let mut search = Search::in_boxes(context, CONTEXT_BYTES, not_the_core);
    for polls in [1, 1, MANY_POLLS] {
        for _ in 0..polls {
            requeue().await;
        }
        search.observe();
    }
    search.find(4, |[first, second, last]| {
        second.wrapping_sub(first) == 1
            && (MANY_POLLS..2 * MANY_POLLS).contains(&last.wrapping_sub(second))
    })
}

async fn find_lifo_slot(core: usize) -> Option<Path> {
    let mut search = Search::new(core, CORE_BYTES, 0);
    search.observe();
    spawn_idle_tasks(&Handle::current(), 1);
    search.observe();
    requeue().await;
    search.observe();
    search.find(WORD, |[before, held, after]| before == 0 && held > 0xffff && after == 0)
}

async fn find_queue(core: usize, is_multi: bool) -> Option<Queue> {
    let mut search = Search::new(core, CORE_BYTES, usize::from(is_multi));
    // The first may go to the LIFO slot.
    for count in [1, 3, 5] {
        spawn_idle_tasks(&Handle::current(), count);
        search.observe();
    }
    requeue().await;
    search.observe();
    if !is_multi {
        return search.find(WORD, |lengths| lengths == [1, 4, 9, 0]).map(Queue::Length);
    }
    let tail = search.find(4, |[first, second, third, last]| {
        second.wrapping_sub(first) == 3 && third.wrapping_sub(first) == 8 && last > third
    })?;
    let end = tail.read(core)?;
    let head = search.find(4, |[first, second, third, last]| {
        first == second && second == third && last == end && last > third
    })?;
    Some(Queue::Ring { head, tail })
}

/// The queue of tasks that other threads have woken.
async fn find_shared_queue(handle: usize) -> Option<Path> {
    let (mut search, runtime) = (Search::new(handle, HANDLE_BYTES, 0), Handle::current());
    spawn_idle_tasks(&runtime, 2);
    search.observe();
    std::thread::scope(|scope| {
        std::thread::Builder::new()
            .spawn_scoped(scope, || spawn_idle_tasks(&runtime, 3))
            .ok()?
            .join()
            .ok()
    })?;
    search.observe();
    for _ in 0..MANY_POLLS {
        requeue().await;
    }
    search.observe();
    search.find(WORD, |lengths| lengths == [0, 3, 0])
}

/// The length and the head of the queue of the blocking pool, which has one thread here.
async fn find_pool_queue(handle: usize) -> Option<(Path, Option<Path>)> {
    let ((started, has_started), (release, released)) = (mpsc::channel(), mpsc::channel::<()>());
    let mut last = tokio::task::spawn_blocking(move || {
        let _ = started.send(());
        let _ = released.recv();
    });
    has_started.recv().ok()?;
    let mut search = Search::new(handle, HANDLE_BYTES, 1);
    for count in [3, 2] {
        for _ in 0..count {
            last = tokio::task::spawn_blocking(|| {});
        }
        search.observe();
    }
    drop(release);
    last.await.ok()?;
    search.observe();
    let length = search.find(WORD, |lengths| lengths == [3, 5, 0])?;
    // A multi-threaded runtime's worker has been through this queue too.
    let head = search.find(WORD, |[first, second, last]| {
        (1..=2).contains(&first) && second == first && last == first + 5
    });
    let head = head.filter(|head| head.pointers == length.pointers);
    Some((length, head))
}

/// `runtime` must not run a scheduler on this thread, or that would open other ways to the queue.
fn find_local_set(runtime: &Runtime, variables: Range<usize>) -> Option<LocalQueue> {
    let local_set = LocalSet::new();
    let experiment = local_set.spawn_local(async move {
        let mut search = Search::new(variables.start, variables.len(), 2);
        for count in [3, 5] {
            (0..count).for_each(|_| drop(tokio::task::spawn_local(async {})));
            search.observe();
        }
        for _ in 0..2 {
            requeue().await;
            search.observe();
        }
        let length = search.find(WORD, |lengths| lengths == [3, 8, 0, 0])?;
        let head = search.find(WORD, |[first, second, third, last]| {
            first == second && third.wrapping_sub(second) == 9 && last.wrapping_sub(third) == 1
        })?;
        (head.pointers == length.pointers).then_some(LocalQueue { length, head })
    });
    local_set.block_on(runtime, experiment).ok()?
}
