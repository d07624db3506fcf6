//! The library that `lagtrace record` names in `LD_PRELOAD`.
//!
//! In a Node it loads the probe. In every process it looks at each program that is started, to tell
//! lagtrace of a Node that goes unrecorded, and to stay out of one that could not load it.
//!
//! It gets into shells and compilers, and runs between `fork` and `exec`. So it has no dependency,
//! allocates nothing, and asks for no particular C library.
//!
//! The CLI's build script compiles it with `--cfg preloaded`. Without that it is an ordinary crate,
//! with what the CLI and the probe must agree on.

#![no_std]

#[cfg(all(target_os = "linux", any(preloaded, clippy)))]
mod hooks;
#[cfg(target_os = "linux")]
mod notice;
#[cfg(target_os = "linux")]
mod sys;

#[cfg(target_os = "linux")]
pub use notice::Notice;

/// The variable that names the library.
pub const VARIABLE: &str = "LD_PRELOAD";
/// The library's name in the probe's folder.
pub const LIBRARY: &str = "preload.so";
/// The probe's name in that folder.
pub const PROBE: &str = "probe.node";
/// The name there of the probe for a Tokio program that does not link one.
pub const TOKIO_PROBE: &str = "tokio.so";
/// The variable that has that probe loaded, and holds the text for it.
pub const TOKIO_VARIABLE: &str = "LAGTRACE_TOKIO";

/// Why a program that was started without [`VARIABLE`] is not recorded.
pub const OWN_ENVIRONMENT: &str = "it was started without the LD_PRELOAD that lagtrace sets";

/// After the password, this asks lagtrace for the trace's size cap and its folder for guests.
pub const ASK_FOR_GUESTS: &[u8] = b"guests?";

/// The path through which one recording names the library: `PROBE_FOLDER/runs/TOKEN.so`.
///
/// Launchers drop variables that they do not know, so this one path must lead to all the rest.
#[derive(Clone, Copy)]
pub struct Link<'a> {
    stem: &'a [u8],
}

impl<'a> Link<'a> {
    /// The folder of links, in the probe's folder. Other users cannot list it.
    pub const FOLDER: &'static str = "runs";
    /// The characters of a token.
    pub const TOKEN_LENGTH: usize = 24;
    /// How the link's name ends.
    pub const LIBRARY_ENDING: &'static str = ".so";
    /// The link with this ending in its place leads to the trace.
    pub const TRACE_ENDING: &'static str = ".trace";

    /// `None` if the path is not of that form.
    pub fn parse(path: &'a [u8]) -> Option<Self> {
        let stem = path.strip_suffix(Self::LIBRARY_ENDING.as_bytes())?;
        let folder = stem.get(..stem.len().checked_sub(Self::TOKEN_LENGTH)?)?;
        folder.ends_with(b"/runs/").then_some(Self { stem })
    }

    /// The path without its ending.
    pub fn stem(self) -> &'a [u8] {
        self.stem
    }

    /// The probe's folder, with a slash at its end.
    pub fn probe_folder(self) -> &'a [u8] {
        &self.stem[..self.stem.len() - Self::TOKEN_LENGTH - Self::FOLDER.len() - 1]
    }

    /// The parts of the name of the abstract socket on which lagtrace takes notices.
    pub fn socket(self) -> [&'a [u8]; 2] {
        [b"lagtrace-", &self.stem[self.stem.len() - Self::TOKEN_LENGTH..][..Self::TOKEN_LENGTH / 2]]
    }

    /// Every user sees the socket's name, so a notice begins with this.
    pub fn password(self) -> &'a [u8] {
        &self.stem[self.stem.len() - Self::TOKEN_LENGTH / 2..]
    }
}

/// What runs JavaScript.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Engine {
    /// Node.js.
    Node,
    /// One that the probe cannot record, with the words that say so.
    Other(&'static str),
}

impl Engine {
    /// Goes by the name of an executable.
    ///
    /// ```
    /// use lagtrace_preload::Engine;
    ///
    /// assert_eq!(Engine::named(b"/usr/bin/node-22"), Some(Engine::Node));
    /// assert_eq!(Engine::named(b"/usr/bin/node_exporter"), None);
    /// ```
    pub fn named(path: &[u8]) -> Option<Self> {
        let is_version = |rest: &[u8]| rest.iter().all(|byte| b"-.0123456789".contains(byte));
        match file_name(path) {
            b"nodejs" => Some(Self::Node),
            b"deno" => Some(Self::Other("it runs on Deno, not on Node")),
            b"bun" => Some(Self::Other("it runs on Bun, not on Node")),
            name => name.strip_prefix(b"node").is_some_and(is_version).then_some(Self::Node),
        }
    }
}

/// The paths in a value of [`VARIABLE`].
pub fn libraries_in(list: &[u8]) -> impl Iterator<Item = &[u8]> {
    list.split(|byte| b" :".contains(byte)).filter(|path| !path.is_empty())
}

fn file_name(path: &[u8]) -> &[u8] {
    path.rsplit(|&byte| byte == b'/').next().unwrap_or(path)
}

/// The name for a command line of an [`Engine`]: its script, or else the engine's own.
///
/// Other arguments do not belong in a trace, so only a word that `is_file` will do.
///
/// ```
/// let words = ["/bin/node", "-r", "first.js", "app.js", "secret"].map(str::as_bytes);
/// assert_eq!(lagtrace_preload::program(words.into_iter(), |_| true), b"app.js");
/// ```
pub fn program<'a>(
    mut words: impl Iterator<Item = &'a [u8]>,
    is_file: impl Fn(&[u8]) -> bool,
) -> &'a [u8] {
    let engine = words.next().unwrap_or_default();
    while let Some(word) = words.next() {
        match word {
            b"-e" | b"--eval" | b"-p" | b"--print" | b"-pe" | b"eval" => break,
            b"-r" | b"--require" | b"--import" | b"--loader" | b"--env-file"
            | b"--snapshot-blob" => _ = words.next(),
            b"run" | [b'-', ..] => {}
            _ if is_file(word) => return word,
            _ => break,
        }
    }
    // A title may have taken the place of the whole line.
    file_name(engine.split(|&byte| byte == b' ').next().unwrap_or(engine))
}
