//! How a program learns that it is to be recorded.

use std::path::Path;
use std::sync::OnceLock;
use std::time::Duration;

use lagtrace_format::{DEFAULT_MAX_BYTES, Error, Folder};

/// The environment variable that names the trace to record into.
pub const OUTPUT_VARIABLE: &str = "LAGTRACE_OUTPUT";
/// The environment variable with the size cap, in bytes, of a trace that the program creates itself.
pub const MAX_BYTES_VARIABLE: &str = "LAGTRACE_MAX_BYTES";

/// The trace that [`OUTPUT_VARIABLE`] names, created if it does not exist.
///
/// A trace that cannot be used costs one line on standard error, and the program goes on.
pub fn folder_from_env() -> Option<&'static Folder> {
    static FOLDER: OnceLock<Option<Folder>> = OnceLock::new();
    let open = || {
        let path = std::env::var_os(OUTPUT_VARIABLE).filter(|path| !path.is_empty())?;
        crate::sys::CAN_RECORD.then(|| join(Path::new(&path)))?.inspect_err(complain).ok()
    };
    FOLDER.get_or_init(open).as_ref()
}

fn join(path: &Path) -> Result<Folder, Error> {
    if let Ok(folder) = Folder::open(path) {
        return Ok(folder);
    }
    let max_bytes = std::env::var(MAX_BYTES_VARIABLE).ok().and_then(|text| text.parse().ok());
    Folder::create(path, max_bytes.unwrap_or(DEFAULT_MAX_BYTES)).or_else(|error| {
        if !path.exists() {
            return Err(error);
        }
        // Another process may be creating the same trace at this moment.
        std::thread::sleep(Duration::from_millis(10));
        Folder::open(path)
    })
}

pub(crate) fn complain(error: &Error) {
    use std::io::Write;
    // `eprintln!` would panic if standard error is closed.
    let _ = writeln!(std::io::stderr(), "lagtrace: not recording: {error}");
}
