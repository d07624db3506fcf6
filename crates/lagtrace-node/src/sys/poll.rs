//! Sees the poll phase: when the loop waits, and where one I/O callback ends and the next begins.
//!
//! libuv works through the events that `epoll_pwait` returns with no hook between them. So the probe
//! puts an event of its own, a marker, after each one.

use std::cell::Cell;
use std::ffi::c_int;
use std::mem::offset_of;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};
use std::sync::LazyLock;

use lagtrace_stacks::{Redirect, Redirected};
use libc::{epoll_event, sigset_t};

use super::imports::find;
use super::uv::{self, Async, Handle, KnownLoop, Link, Loop, Readable};
use super::{keeping_errno, libuv};
use crate::probe::Probe;
use crate::requests::Stream;
use crate::session::with_probe;
use crate::timeline::Source;

static EPOLL_PWAIT: Redirect = Redirect::new(c"epoll_pwait");
static EPOLL_WAIT: Redirect = Redirect::new(c"epoll_wait");

/// While this exists, the probe hears of each of the loop's polls.
pub struct Polls {
    backend_fd: c_int,
    markers: Option<Markers>,
    _redirected: (Redirected, Option<Redirected>),
}

impl Polls {
    pub fn watch(event_loop: Loop, markers: Option<Markers>) -> Option<Self> {
        // SAFETY: the hooks have the signatures of what they replace, and libuv stays loaded.
        let _redirected = unsafe {
            let is_before_node_20_3 = uv::Counts::get().is_none();
            let without_mask = || EPOLL_WAIT.to(libuv()?, epoll_wait as *const () as usize);
            let with_mask = EPOLL_PWAIT.to(libuv()?, epoll_pwait as *const () as usize)?;
            (with_mask, if is_before_node_20_3 { without_mask() } else { None })
        };
        Some(Self { backend_fd: event_loop.backend_fd(), markers, _redirected })
    }

    #[inline]
    pub fn markers(&self) -> Option<&Markers> {
        self.markers.as_ref()
    }
}

/// What one poll found.
pub enum Found {
    Nothing,
    /// Events with markers between them. This is the first one's source, if it has a callback now.
    Marked(Option<Source>),
    /// Events that leave no room for markers.
    Unmarked,
}

unsafe extern "C" fn epoll_wait(
    fd: c_int,
    events: *mut epoll_event,
    room: c_int,
    timeout: c_int,
) -> c_int {
    // SAFETY: without a mask the two calls are the same.
    unsafe { epoll_pwait(fd, events, room, timeout, std::ptr::null()) }
}

unsafe extern "C" fn epoll_pwait(
    fd: c_int,
    events: *mut epoll_event,
    room: c_int,
    timeout: c_int,
    mask: *const sigset_t,
) -> c_int {
    type Original =
        unsafe extern "C" fn(c_int, *mut epoll_event, c_int, c_int, *const sigset_t) -> c_int;
    // SAFETY: it is the function that this one replaced.
    let original = unsafe { std::mem::transmute::<usize, Original>(EPOLL_PWAIT.original()) };
    let may_wait = timeout != 0;
    // `execSync` runs a loop of its own on the same thread.
    let is_ours = with_probe(|probe| {
        (probe.hooks.polls.backend_fd == fd).then(|| probe.poll_starts(may_wait))
    });
    if is_ours.is_none() {
        super::enrol::enrol_this_thread();
    }
    // SAFETY: the arguments are the caller's.
    let count = unsafe { original(fd, events, room, timeout, mask) };
    if is_ours.flatten().is_none() {
        return count;
    }
    let report = |probe: &Probe| {
        if let Ok(count) = usize::try_from(count) {
            probe.polled(count, may_wait);
        }
        let (found, count) =
            match probe.hooks.polls.markers() {
                _ if count <= 0 => (Found::Nothing, count),
                // libuv takes a full array as a sign to poll again, so markers must not fill it.
                Some(markers) if count * 2 < room => {
                    // SAFETY: the array has room, and stays in place while libuv works through it.
                    (Found::Marked(unsafe { markers.insert(events, count as usize) }), count * 2)
                }
                markers => {
                    if let Some((markers, requests)) = markers.zip(probe.requests.watching()) {
                        // SAFETY: the kernel has just filled in that many.
                        let events = unsafe { std::slice::from_raw_parts(events, count as usize) };
                        requests.poll_was_full(events.iter().filter_map(|&event| {
                            readable(event, markers.event_loop.source(event)?)
                        }));
                    }
                    (Found::Unmarked, count)
                }
            };
        probe.poll_ends(may_wait, found);
        count
    };
    if count < 0 { keeping_errno(|| with_probe(report)) } else { with_probe(report) }
        .unwrap_or(count)
}

pub struct Markers {
    event_loop: KnownLoop,
    /// Never really readable.
    file: Readable,
    /// The real event that comes after the next marker, and the end of the array.
    rest: Cell<(*const epoll_event, *const epoll_event)>,
    has_signals: Cell<bool>,
    /// The stream that the next callback reads.
    readable: Cell<Option<Stream>>,
    /// The markers in libuv's count of events, and its count of waiting events before them.
    counted: Cell<(u64, u64)>,
}

impl Markers {
    pub fn new(event_loop: KnownLoop) -> Option<Self> {
        extern "C" fn reached(_: *mut Handle, _: c_int, _: c_int) {
            with_probe(|probe| probe.hooks.polls.markers().map(|markers| markers.advance(probe)));
        }
        // SAFETY: the call has no precondition.
        let fd = unsafe { libc::eventfd(0, libc::EFD_CLOEXEC) };
        // SAFETY: the file is new, and has no other owner.
        let file = (fd >= 0).then(|| unsafe { OwnedFd::from_raw_fd(fd) })?;
        let file = Readable::new(event_loop.0, file, reached)?;
        let expected = file.handle.wrapping_byte_add(offset_of!(uv::Poll, watcher));
        (event_loop.watcher(fd) == expected.cast()).then(|| Self {
            event_loop,
            file,
            rest: Cell::default(),
            has_signals: Cell::default(),
            readable: Cell::default(),
            counted: Cell::default(),
        })
    }

    /// # Safety
    /// `events` must hold `count` events, and have room for as many more.
    #[inline]
    unsafe fn insert(&self, events: *mut epoll_event, count: usize) -> Option<Source> {
        let marker =
            epoll_event { events: libc::EPOLLIN as u32, u64: self.file.file.as_raw_fd() as u64 };
        // SAFETY: by the caller's promise, and the loop's layout is known.
        unsafe {
            for index in (0..count).rev() {
                *events.add(index * 2) = *events.add(index);
                *events.add(index * 2 + 1) = marker;
            }
            self.rest.set((events.add(2), events.add(count * 2)));
            if uv::Counts::get().is_some() {
                self.counted.set((count as u64, (*self.metrics()).events_waiting));
            }
            self.source(*events)
        }
    }

    #[inline]
    fn advance(&self, probe: &Probe) {
        let (next, end) = self.rest.get();
        if next < end {
            self.rest.set((next.wrapping_add(2), end));
            // SAFETY: libuv is working through the array, or it would not have reached a marker.
            probe.io_starts(self.source(unsafe { *next }));
        } else if self.has_signals.take() {
            probe.io_starts(Some(Source::Signal));
        } else {
            probe.io_ends();
        }
    }

    /// Takes the markers out of libuv's counts, which the program can read. Call it between polls.
    #[inline]
    pub fn settle(&self) {
        self.rest.take();
        let (markers, waiting_before) = self.counted.take();
        if markers > 0 {
            // SAFETY: the loop's layout is known, and only this thread changes these counts.
            let metrics = unsafe { &mut *self.metrics() };
            metrics.events = metrics.events.saturating_sub(markers);
            if metrics.events_waiting != waiting_before {
                metrics.events_waiting = metrics.events_waiting.saturating_sub(markers);
            }
        }
    }

    /// The stream that the callback which starts now reads, if it reads one.
    #[inline]
    pub fn take_readable(&self) -> Option<Stream> {
        self.readable.take()
    }

    fn metrics(&self) -> *mut uv::Metrics {
        // SAFETY: the loop's layout is known.
        unsafe { &raw mut (*(*self.event_loop.0.raw).internals).metrics }
    }

    #[inline]
    fn source(&self, event: epoll_event) -> Option<Source> {
        let source = self.event_loop.source(event)?;
        self.readable.set(readable(event, source));
        // libuv puts signals off until the other events are done.
        let is_signal = source == Source::Signal;
        self.has_signals.set(self.has_signals.get() || is_signal);
        (!is_signal).then_some(source)
    }
}

#[inline]
fn readable(event: epoll_event, source: Source) -> Option<Stream> {
    let has = |flag: c_int| event.events & flag as u32 != 0;
    // Looking into a socket would take its error away, and copy the files that a Unix socket carries.
    let can_peek = source == Source::Read && !has(libc::EPOLLERR);
    (matches!(source, Source::Read | Source::Pipe) && has(libc::EPOLLIN))
        .then_some(Stream { fd: event.u64 as c_int, can_peek })
}

impl KnownLoop {
    #[inline]
    fn watcher(self, fd: c_int) -> *mut uv::Watcher {
        let raw = self.0.raw;
        // SAFETY: the index is checked against the table's length.
        unsafe {
            if (fd as u32) < (*raw).watcher_count {
                *(*raw).watchers.add(fd as usize)
            } else {
                std::ptr::null_mut()
            }
        }
    }

    #[inline]
    fn source(self, event: epoll_event) -> Option<Source> {
        let raw = self.0.raw;
        let fd = event.u64 as c_int;
        let watcher = self.watcher(fd);
        if watcher.is_null() {
            // libuv strikes out the events of a file that an earlier callback has closed. The one
            // open file without a watcher is the ring through which io_uring completes file calls.
            return (fd >= 0).then_some(Source::Ring);
        }
        // SAFETY: a watcher lies in the loop or in a handle. Handles are tried from the smallest
        // offset up, so no read is before the start of the one that it is in.
        unsafe {
            let owner = move |offset| {
                let handle = watcher.byte_sub(offset).cast::<Handle>();
                ((*handle).event_loop == raw).then(|| (*handle).kind)
            };
            if watcher == &raw mut (*raw).async_watcher {
                return self.wakeup();
            } else if watcher == &raw mut (*raw).signal_watcher {
                return Some(Source::Signal);
            } else if (watcher as usize).wrapping_sub(raw as usize) < (self.0.api.loop_size)() {
                return Some(Source::FileWatch);
            } else if owner(offset_of!(uv::Poll, watcher)) == Some(uv::POLL) {
                return Some(Source::Other);
            } else if owner(offset_of!(uv::Udp, watcher)) == Some(uv::UDP) {
                return Some(Source::Datagram);
            }
            let stream = watcher.byte_sub(offset_of!(uv::Stream, watcher)).cast::<uv::Stream>();
            Some(match owner(offset_of!(uv::Stream, watcher)) {
                Some(uv::TCP | uv::PIPE) if (*stream).on_connection.is_some() => Source::Accept,
                Some(uv::TCP | uv::PIPE) if !(*stream).connecting.is_null() => Source::Connect,
                Some(uv::TCP) if event.events == libc::EPOLLOUT as u32 => Source::Write,
                Some(uv::TCP) => Source::Read,
                Some(uv::PIPE) => Source::Pipe,
                Some(uv::TTY) => Source::Terminal,
                _ => Source::Other,
            })
        }
    }

    /// Who has woken the loop, for a reason other than a finished pool job.
    pub fn wakeup(self) -> Option<Source> {
        static RUN_V8_TASKS: LazyLock<Option<usize>> = LazyLock::new(|| {
            Some(find(c"_ZN4node22PerIsolatePlatformData10FlushTasksEP10uv_async_s")? as usize)
        });
        let raw = self.0.raw;
        let mut source = None;
        // SAFETY: the list holds live async handles, and only this thread changes it.
        unsafe {
            let head: *mut Link = &raw mut (*raw).asyncs;
            let mut link = (*head).next;
            while link != head {
                let handle = link.byte_sub(offset_of!(Async, link)).cast::<Async>();
                let is_pending = (&raw const (*handle).pending).read_volatile() != 0;
                if is_pending && handle != &raw mut (*raw).pool_wakeup {
                    if (*handle).head.callback.map(|run| run as usize) != *RUN_V8_TASKS {
                        return Some(Source::Message);
                    }
                    source = Some(Source::Engine);
                }
                link = (*link).next;
            }
        }
        source
    }
}
