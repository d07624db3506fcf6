//! The process itself: its identity, its output, its signals and its end.
//!
//! A call that the system may refuse returns its `errno` as a negative number.

use std::collections::HashMap;
use std::io::IsTerminal;
use std::os::fd::{AsFd, BorrowedFd};
use std::{env, io};

use rquickjs::function::{Func, Opt};
use rustix::event::{PollFd, PollFlags, poll};
use rustix::fs::Mode;
use rustix::io::Errno;
use rustix::process::{self as system, Pid};

use crate::engine::Js;
use crate::exit::Ending;
use crate::library::bytes::Bytes;
use crate::library::{errno, files};
use crate::quickjs::{Function, Object, Result};
use crate::sys;

pub fn define(js: Js, exports: &Object) -> Result<()> {
    define_identity(exports)?;
    exports.set("cpuTime", Func::from(|| sys::cpu_time().to_vec()))?;
    exports.set("residentBytes", Func::from(sys::resident_bytes))?;
    exports.set("heapBytes", Func::from(|| js.heap_size()))?;
    let write = |fd, data: Bytes| data.with(|bytes| with_output(fd, |to| write_all(to, bytes)));
    exports.set("write", Func::from(move |fd, data| status(write(fd, data))))?;
    exports.set("terminalSize", Func::from(|fd| with_output(fd, terminal_size)))?;
    let is_terminal = |fd| files::file(fd).is_ok_and(|file| file.is_terminal());
    exports.set("isTerminal", Func::from(is_terminal))?;

    let signal_names = || (1..32).map(signal_hook::low_level::signal_name).collect::<Vec<_>>();
    exports.set("signalNames", Func::from(signal_names))?;
    let listen = |signal, listener: Opt<Function>| status(js.listen_for(signal, listener.0));
    exports.set("listen", Func::from(listen))?;
    exports.set("kill", Func::from(move |pid, signal| status(kill(js, pid, signal))))?;
    exports.set("exit", Func::from(|code| -> () { js.end(Ending::Exited(code)) }))?;
    exports.set("abort", Func::from(|| -> () { js.end(Ending::Signalled(libc::SIGABRT)) }))?;
    exports.set("refuse", Func::from(|cause| -> () { js.end(Ending::NotStarted(cause)) }))
}

fn define_identity(exports: &Object) -> Result<()> {
    let text = |text: &std::ffi::OsStr| text.to_string_lossy().into_owned();
    exports.set("pid", std::process::id())?;
    exports.set("os", env::consts::OS)?;
    exports.set("arch", env::consts::ARCH)?;
    exports.set("version", env!("CARGO_PKG_VERSION"))?;
    exports.set("execPath", text(env::current_exe().unwrap_or_default().as_os_str()))?;
    exports.set("parentPid", Func::from(|| Pid::as_raw(system::getppid())))?;
    exports.set("getuid", Func::from(|| system::getuid().as_raw()))?;
    exports.set("geteuid", Func::from(|| system::geteuid().as_raw()))?;
    exports.set("getgid", Func::from(|| system::getgid().as_raw()))?;
    exports.set("getegid", Func::from(|| system::getegid().as_raw()))?;
    let variables = move || -> HashMap<_, _> {
        env::vars_os().map(|(name, value)| (text(&name), text(&value))).collect()
    };
    exports.set("environment", Func::from(variables))?;
    let set_variable = |name: String, value: Option<String>| sys::set_variable(&name, value);
    exports.set("setVariable", Func::from(set_variable))?;
    let cwd = move || env::current_dir().ok().map(|folder| text(folder.as_os_str()));
    exports.set("cwd", Func::from(cwd))?;
    let umask = |mask| system::umask(Mode::from_bits_truncate(mask)).bits();
    exports.set("umask", Func::from(umask))?;
    exports.set("chdir", Func::from(|folder: String| status(env::set_current_dir(folder))))
}

fn status(outcome: io::Result<()>) -> i32 {
    outcome.map_or_else(|error| errno::of(&error), |()| 0)
}

fn with_output<T>(fd: i32, act: impl FnOnce(BorrowedFd) -> T) -> T {
    if fd == 1 { act(io::stdout().as_fd()) } else { act(io::stderr().as_fd()) }
}

fn terminal_size(output: BorrowedFd) -> Option<Vec<u16>> {
    rustix::termios::tcgetwinsize(output).ok().map(|size| vec![size.ws_col, size.ws_row])
}

/// Blocks even if another process has made the shared pipe or terminal non-blocking.
fn write_all(output: BorrowedFd, mut bytes: &[u8]) -> io::Result<()> {
    while !bytes.is_empty() {
        match rustix::io::write(output, bytes) {
            Ok(written) => bytes = &bytes[written..],
            Err(Errno::AGAIN) => drop(poll(&mut [PollFd::new(&output, PollFlags::OUT)], None)),
            Err(Errno::INTR) => {}
            Err(error) => return Err(error.into()),
        }
    }
    Ok(())
}

fn kill(js: Js, pid: i32, signal: i32) -> io::Result<()> {
    if pid == std::process::id().cast_signed() && js.raise(signal) {
        return Ok(());
    }
    sys::kill(pid, signal)
}
