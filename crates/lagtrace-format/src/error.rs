use std::path::{Path, PathBuf};
use std::{fmt, io};

/// Why a trace could not be created or opened.
#[derive(Debug)]
pub enum Error {
    /// The operating system refused.
    Io(PathBuf, io::Error),
    /// The path holds something else.
    NotATrace(PathBuf),
    /// A later release wrote the trace, in this version of the format.
    NewerVersion(PathBuf, u32),
    /// The trace is being recorded, so it cannot be replaced.
    InUse(PathBuf),
}

impl Error {
    pub(crate) fn at(path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |cause| Self::Io(path.to_owned(), cause)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Io(path, cause) => write!(f, "{}: {cause}", path.display()),
            Self::NotATrace(path) => write!(f, "{} is not a lagtrace trace", path.display()),
            Self::NewerVersion(path, version) => write!(
                f,
                "{} has format version {version} and this lagtrace reads up to {}: upgrade lagtrace",
                path.display(),
                crate::VERSION
            ),
            Self::InUse(path) => write!(f, "{} is still being recorded", path.display()),
        }
    }
}

impl std::error::Error for Error {}
