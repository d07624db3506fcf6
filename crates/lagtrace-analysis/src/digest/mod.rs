//! Keeps a long recording under its size cap without forgetting its past.
//!
//! The oldest segments are analysed before they are dropped. The result stays in the trace as its
//! digest: one profile of all that went, from which every later analysis starts, and a smaller one for
//! each window of that time, which answers for a range.

mod folding;
mod keeper;
mod layout;
mod packed;
mod slimming;
mod windows;

use std::io::{BufRead, BufReader, Read};

use lagtrace_format::{Clocks, Folder};
use serde::{Deserialize, Serialize};

use crate::Profile;
pub use keeper::Keeper;
use packed::Packed;
pub(crate) use windows::Window;

const FILE_NAME: &str = "digest";
const VERSION: u32 = 2;
/// Version 1 is one object of JSON, with no windows.
const FIRST_FILE_NAME: &str = "digest.json";
/// No digest that lagtrace writes is larger.
const MAX_BYTES: u64 = 16 << 20;

#[derive(Default)]
pub(crate) struct Digest {
    /// The start of the trace, on the trace's clock.
    pub origin: u64,
    pub clocks: Clocks,
    /// All that ended before its `detail_from`.
    pub profile: Profile,
    /// In order of time.
    pub windows: Vec<Window>,
}

/// The file's first line. The profiles follow it, each as gzipped JSON.
#[derive(Serialize, Deserialize)]
struct Index {
    version: u32,
    origin: u64,
    clocks: Clocks,
    /// The size of the first profile.
    bytes: u64,
    /// The start, the end and the size of each further one.
    windows: Vec<(u64, u64, u64)>,
}

#[derive(Deserialize)]
struct FirstVersion {
    origin: u64,
    profile: Profile,
}

pub(crate) enum Unusable {
    Damaged,
    NewerVersion(u32),
}

impl Digest {
    pub fn load(folder: &Folder) -> Result<Option<Self>, Unusable> {
        if let Some(file) = folder.kept(FILE_NAME) {
            return Self::read(BufReader::new(file.take(2 * MAX_BYTES))).map(Some);
        }
        let Some(file) = folder.kept(FIRST_FILE_NAME) else { return Ok(None) };
        match serde_json::from_reader(BufReader::new(file)) {
            Ok(FirstVersion { origin, profile }) if profile.is_sound() => {
                Ok(Some(Self { origin, profile, ..Self::default() }))
            }
            _ => Err(Unusable::Damaged),
        }
    }

    fn read(mut file: impl BufRead) -> Result<Self, Unusable> {
        let mut line = Vec::new();
        file.read_until(b'\n', &mut line).map_err(|_| Unusable::Damaged)?;
        let index: serde_json::Value =
            serde_json::from_slice(&line).map_err(|_| Unusable::Damaged)?;
        if let Some(version) = index["version"].as_u64().filter(|&version| version > VERSION.into())
        {
            return Err(Unusable::NewerVersion(version as u32));
        }
        let Index { origin, clocks, bytes, windows, .. } =
            serde_json::from_value(index).map_err(|_| Unusable::Damaged)?;
        let mut next = |bytes: u64| {
            let mut packed = Vec::new();
            match (&mut file).take(bytes).read_to_end(&mut packed) {
                Ok(read) if read as u64 == bytes => Ok(Packed(packed)),
                _ => Err(Unusable::Damaged),
            }
        };
        let profile = next(bytes)?.unpack().ok_or(Unusable::Damaged)?;
        let windows = windows
            .into_iter()
            .map(|(from, to, bytes)| Ok(Window { from, to, profile: next(bytes)? }));
        Ok(Self { origin, clocks, profile, windows: windows.collect::<Result<_, _>>()? })
    }

    /// Writes it in about `budget` bytes at most, giving up the least detail that will do.
    fn store(mut self, folder: &Folder, budget: u64) -> Result<(), lagtrace_format::Error> {
        let whole = slimming::pack_within(&mut self.profile, budget / 2);
        windows::fit(&mut self.windows, &self.profile, budget.saturating_sub(whole.bytes()));
        let windows = self
            .windows
            .iter()
            .map(|window| (window.from, window.to, window.profile.bytes()))
            .collect();
        let index = Index {
            version: VERSION,
            origin: self.origin,
            clocks: self.clocks,
            bytes: whole.bytes(),
            windows,
        };
        let mut file = serde_json::to_vec(&index).expect("an index has only text keys");
        file.push(b'\n');
        file.extend(whole.0);
        self.windows.into_iter().for_each(|window| file.extend(window.profile.0));
        folder.keep(FILE_NAME, &file)?;
        folder.discard_kept(FIRST_FILE_NAME)
    }
}
