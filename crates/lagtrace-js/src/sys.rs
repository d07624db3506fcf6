//! Calls to the system that have no safe wrapper.

/// The process's memory that is in RAM, where the system tells it.
pub fn resident_bytes() -> Option<usize> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let line = status.lines().find_map(|line| line.strip_prefix("VmRSS:"))?;
    Some(line.split_whitespace().next()?.parse::<usize>().ok()? * 1024)
}

/// The processor time that the process has used, in microseconds: in its own code, and in the kernel.
#[allow(unsafe_code)]
pub fn cpu_time() -> [f64; 2] {
    // SAFETY: zeroes make a valid `rusage`, and the call writes only to it.
    let usage = unsafe {
        let mut usage = std::mem::zeroed();
        libc::getrusage(libc::RUSAGE_SELF, &mut usage);
        usage
    };
    [usage.ru_utime, usage.ru_stime].map(|time| time.tv_sec as f64 * 1e6 + time.tv_usec as f64)
}

/// `kill(2)` with its raw arguments, as `process.kill` takes them.
#[allow(unsafe_code)]
pub fn kill(pid: i32, signal: i32) -> std::io::Result<()> {
    // SAFETY: the call takes no pointers.
    if unsafe { libc::kill(pid, signal) } == 0 {
        Ok(())
    } else {
        Err(std::io::Error::last_os_error())
    }
}

/// Sets or removes a variable of the environment, and has the C library read the time zone anew.
#[allow(unsafe_code)]
pub fn set_variable(name: &str, value: Option<String>) {
    unsafe extern "C" {
        fn tzset();
    }
    // SAFETY: Rust's own reads take the same lock. The only C on another thread that reads the
    // environment is a host name lookup, a race that Node has too; callers keep it to two names.
    unsafe {
        match value {
            Some(value) => std::env::set_var(name, value),
            None => std::env::remove_var(name),
        }
        tzset();
    }
}
