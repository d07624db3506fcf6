//! Where a command writes: its result to a file or standard output, and its complaints.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::Context;
use lagtrace_report::text::printable;

/// Prints one line on standard error. Unlike `eprintln!` it survives a closed one.
pub fn complain(message: &str) {
    let _ = writeln!(io::stderr(), "lagtrace: {}", printable(message));
}

/// Opened before the long work, so that a bad path fails at once. An existing file keeps its
/// contents until there is something to write, and a new one is removed again if there never is.
pub struct Output {
    file: Option<(File, PathBuf)>,
    is_new: bool,
}

impl Output {
    pub fn standard() -> Self {
        Self { file: None, is_new: false }
    }

    /// `-` is standard output.
    pub fn open(path: &Path) -> anyhow::Result<Self> {
        if path == Path::new("-") {
            return Ok(Self::standard());
        }
        let is_new = path.symlink_metadata().is_err();
        let file = File::options().write(true).create(true).truncate(false).open(path);
        Ok(Self {
            file: Some((file.with_context(|| cannot_write(path))?, path.to_owned())),
            is_new,
        })
    }

    pub fn write<T>(
        mut self,
        fill: impl FnOnce(&mut dyn Write) -> io::Result<T>,
    ) -> anyhow::Result<T> {
        let buffered = |sink: &mut dyn Write| {
            let mut out = BufWriter::with_capacity(64 << 10, sink);
            let result = fill(&mut out)?;
            out.flush().map(|()| result)
        };
        let Some((file, path)) = &mut self.file else {
            return buffered(&mut io::stdout().lock()).context("cannot write to standard output");
        };
        // Devices and pipes have no length to reset.
        let _ = file.set_len(0);
        let result = buffered(file).with_context(|| cannot_write(path))?;
        self.is_new = false;
        Ok(result)
    }
}

impl Drop for Output {
    fn drop(&mut self) {
        if let (Some((_, path)), true) = (&self.file, self.is_new) {
            let _ = std::fs::remove_file(path);
        }
    }
}

fn cannot_write(path: &Path) -> String {
    format!("cannot write {}", path.display())
}
