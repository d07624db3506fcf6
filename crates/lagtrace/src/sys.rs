//! The calls to the operating system that the standard library lacks.
#![allow(unsafe_code)]

use std::io::{self, Read, Write};
use std::mem::zeroed;
use std::os::fd::{AsRawFd, FromRawFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::ptr::null_mut;

fn signal_set(signals: &[i32]) -> libc::sigset_t {
    // SAFETY: any bits are a valid `sigset_t`, and the calls only write to the one given.
    unsafe {
        let mut set = zeroed();
        libc::sigemptyset(&mut set);
        signals.iter().for_each(|&signal| _ = libc::sigaddset(&mut set, signal));
        set
    }
}

/// Signals that wait to be [fetched](Self::next) and do nothing else, until this is dropped.
pub struct HeldSignals {
    held: libc::sigset_t,
    before: libc::sigset_t,
}

impl HeldSignals {
    /// Every other thread must have these signals blocked.
    pub fn hold(signals: &[i32]) -> Self {
        let mut this = Self { held: signal_set(signals), before: signal_set(&[]) };
        // SAFETY: both sets are live. A `SIGCHLD` left ignored by our parent would never arrive.
        unsafe {
            libc::pthread_sigmask(libc::SIG_BLOCK, &this.held, &mut this.before);
            libc::signal(libc::SIGCHLD, libc::SIG_DFL);
        }
        this
    }

    /// Lets a program start with the signals as lagtrace got them.
    pub fn release_in(&self, command: &mut Command) {
        let before = self.before;
        // SAFETY: `pthread_sigmask` may be called between `fork` and `exec`.
        unsafe {
            command.pre_exec(move || {
                libc::pthread_sigmask(libc::SIG_SETMASK, &before, null_mut());
                Ok(())
            })
        };
    }

    pub fn next(&self) -> i32 {
        let mut signal = 0;
        // SAFETY: both pointers are to live values.
        unsafe { libc::sigwait(&self.held, &mut signal) };
        signal
    }
}

impl Drop for HeldSignals {
    fn drop(&mut self) {
        // SAFETY: the set is live.
        unsafe { libc::pthread_sigmask(libc::SIG_SETMASK, &self.before, null_mut()) };
    }
}

/// An idle process in our process group. A signal does not say whether it was sent to one process or
/// to the whole group, but only in the second case does this one get it too.
pub struct GroupListener(UnixStream);

impl GroupListener {
    /// It inherits the held signals, and ends when this is dropped.
    pub fn start(_held: &HeldSignals) -> io::Result<Self> {
        let (ours, theirs) = UnixStream::pair()?;
        // SAFETY: the children only make system calls, and leave through `_exit`. Forking twice
        // leaves the recorded program as our only child.
        unsafe {
            match libc::fork() {
                -1 => return Err(io::Error::last_os_error()),
                0 => {
                    // A copy of one of our sockets or locks would outlive a lagtrace that is killed.
                    drop(ours);
                    libc::dup2(theirs.as_raw_fd(), 0);
                    (1..3).for_each(|stream| _ = libc::close(stream));
                    libc::syscall(libc::SYS_close_range, 3, u32::MAX, 0);
                    if libc::fork() == 0 {
                        // Under its own name, `killall lagtrace` would pass for a signal to the group.
                        libc::prctl(libc::PR_SET_NAME, c"signal-listener".as_ptr());
                        answer_questions(UnixStream::from_raw_fd(0));
                    }
                    libc::_exit(0)
                }
                middle => libc::waitpid(middle, null_mut(), 0),
            };
        }
        Ok(Self(ours))
    }

    pub fn also_got(&mut self, signal: i32) -> bool {
        let mut answer = [0];
        self.0.write_all(&[signal as u8]).and_then(|()| self.0.read_exact(&mut answer)).is_ok()
            && answer == [1]
    }
}

fn answer_questions(mut stream: UnixStream) {
    let mut asked = [0];
    while stream.read_exact(&mut asked).is_ok() {
        // A service manager signals its processes one after the other.
        let patience = libc::timespec { tv_sec: 0, tv_nsec: 5_000_000 };
        // SAFETY: the set and the timeout are live, and no details are asked for.
        let got =
            unsafe { libc::sigtimedwait(&signal_set(&[asked[0].into()]), null_mut(), &patience) };
        let _ = stream.write_all(&[u8::from(got > 0)]);
    }
}

pub fn is_in_our_group(pid: u32) -> bool {
    // SAFETY: these calls take and return plain numbers.
    unsafe { libc::getpgid(pid as i32) == libc::getpgrp() }
}

pub fn send_signal(pid: u32, signal: i32) {
    // SAFETY: the call takes plain numbers.
    unsafe { libc::kill(pid as i32, signal) };
}

/// Gives the system back the memory that threads have freed. glibc keeps it for threads to come.
pub fn return_freed_memory() {
    // SAFETY: it only touches memory that is free.
    #[cfg(target_env = "gnu")]
    unsafe {
        libc::malloc_trim(0);
    }
}
