//! Marks where one I/O callback ends and the next begins.
//!
//! libuv works through the events that `epoll_pwait` returns with no hook between them. So the probe
//! puts an event of its own, a marker, after each one.

use std::cell::Cell;
use std::ffi::c_int;
use std::mem::offset_of;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};
use std::sync::LazyLock;

use libc::epoll_event;

use super::imports::find;
use super::uv::{self, Async, Handle, KnownLoop, Link, PollCallback, Readable};
use crate::timeline::Source;

/// A socket or a pipe that is about to be read.
#[derive(Clone, Copy)]
pub struct Stream {
    pub fd: i32,
    /// Its bytes may be looked at before libuv reads them.
    pub can_peek: bool,
}

/// What libuv does after a marker.
pub enum Next {
    /// It handles an event, with a callback from this source or by itself.
    Event(Option<Source>),
    End,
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
    /// libuv calls `reached` at each marker, and that must [advance](Self::advance).
    pub fn new(event_loop: KnownLoop, reached: PollCallback) -> Option<Self> {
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

    /// Gives the first event's source, if it has a callback now.
    ///
    /// # Safety
    /// `events` must hold `count` events, and have room for as many more.
    #[inline]
    pub unsafe fn insert(&self, events: *mut epoll_event, count: usize) -> Option<Source> {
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
    pub fn advance(&self) -> Next {
        let (next, end) = self.rest.get();
        if next < end {
            self.rest.set((next.wrapping_add(2), end));
            // SAFETY: libuv is working through the array, or it would not have reached a marker.
            Next::Event(self.source(unsafe { *next }))
        } else if self.has_signals.take() {
            Next::Event(Some(Source::Signal))
        } else {
            Next::End
        }
    }

    /// The streams that the callbacks of these events will read.
    pub fn readable_among(&self, events: &[epoll_event]) -> impl Iterator<Item = Stream> {
        events.iter().filter_map(|&event| readable(event, self.event_loop.source(event)?))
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
