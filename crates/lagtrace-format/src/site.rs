//! Places in code.

use std::path::Path;
use std::sync::Arc;

/// Whose code a site is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(rename_all = "lowercase"))]
pub enum Origin {
    /// The program's own.
    User,
    /// A dependency's.
    Library,
    /// The runtime's or the standard library's, or unknown.
    #[default]
    Runtime,
    /// The part of the runtime that loads modules.
    Loader,
}

impl Origin {
    pub(crate) const ALL: [Self; 4] = [Self::User, Self::Library, Self::Runtime, Self::Loader];

    /// Judges by where Node and Cargo keep code.
    pub fn of_file(file: &str) -> Self {
        let within = |folders: &[&str]| folders.iter().any(|folder| file.contains(folder));
        if file.starts_with("node:internal/modules/") {
            Self::Loader
        } else if file.starts_with("node:")
            || within(&["/rustc/", "/lib/rustlib/", "/rust/deps/", "/lib/libc/musl/"])
        {
            Self::Runtime
        } else if within(&["node_modules/", "/registry/src/", "/git/checkouts/"]) {
            Self::Library
        } else {
            Self::User
        }
    }
}

/// Identifies one state of one file on one machine, and cannot be guessed from elsewhere.
///
/// A report reads a source file only while its stamp is the one in the trace. So it never shows
/// lines that have changed since, and someone else's trace cannot make it quote a local file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct FileStamp(pub(crate) u64);

impl FileStamp {
    /// The stamp of a regular file as it is now.
    pub fn of(path: &Path) -> Option<Self> {
        let metadata = path.metadata().ok().filter(|metadata| metadata.is_file())?;
        let mix = |hash: u64, fact: u64| (hash ^ fact).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        // 48 bits survive a trip through JSON, and the lowest keeps a stamp from being 0.
        Some(Self(crate::sys::file_identity(&metadata)?.into_iter().fold(0, mix) >> 16 | 1))
    }
}

/// A place in machine code whose name is looked up later, outside the recorded program.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Address {
    /// The address within the ELF file that the site's `file` names.
    pub offset: u64,
    /// That file's build id in hexadecimal, or nothing.
    pub build_id: Arc<str>,
}

/// A place in code. What is not known is `None`.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Site {
    /// The function's name.
    pub function: Option<Arc<str>>,
    /// A path, absolute or from the loop's directory, or a name such as `node:fs`.
    pub file: Option<Arc<str>>,
    /// Counts from 1.
    pub line: Option<u32>,
    /// Counts from 1.
    pub column: Option<u32>,
    /// For a sampled frame, the line and column at which its function begins.
    #[cfg_attr(feature = "serde", serde(default))]
    pub defined: Option<(u32, u32)>,
    /// Whose code it is.
    pub origin: Origin,
    /// The file's state when the site was recorded. The writer fills this in.
    pub stamp: Option<FileStamp>,
    /// Where it is in machine code, if it has not been named yet.
    #[cfg_attr(feature = "serde", serde(skip))]
    pub address: Option<Arc<Address>>,
}

impl Site {
    /// A line of a file, with the origin that its path suggests. Line 0 means unknown.
    pub fn at(file: &str, line: u32) -> Self {
        Self {
            file: Some(file.into()),
            line: (line > 0).then_some(line),
            origin: Origin::of_file(file),
            ..Self::default()
        }
    }

    /// Adds the function's name, unless it is empty.
    pub fn named(self, function: &str) -> Self {
        Self { function: (!function.is_empty()).then(|| function.into()), ..self }
    }

    /// Adds the column, unless it is 0.
    pub fn in_column(self, column: u32) -> Self {
        Self { column: (column > 0).then_some(column), ..self }
    }
}

impl From<&std::panic::Location<'_>> for Site {
    fn from(location: &std::panic::Location<'_>) -> Self {
        Self::at(location.file(), location.line()).in_column(location.column())
    }
}
