//! Keeps a long recording under its size cap without forgetting its past.
//!
//! The oldest segments are analysed before they are dropped. The resulting profile stays in the
//! trace as its digest, and every later analysis starts from it.

use std::borrow::Cow;
use std::io::BufReader;
use std::path::PathBuf;

use lagtrace_format::{Folder, Names};
use serde::{Deserialize, Serialize};

use crate::{Analyzer, Error, MILLISECOND, Options, Profile};

const FILE_NAME: &str = "digest.json";
/// Notes on the last moments may be still to come.
const MIN_AGE: u64 = 50 * MILLISECOND;

#[derive(Serialize, Deserialize)]
pub(crate) struct Digest<'a> {
    /// The start of the trace on the monotonic clock.
    pub origin: u64,
    /// All that ended before its `detail_from`.
    pub profile: Cow<'a, Profile>,
}

pub(crate) struct Damaged;

impl Digest<'static> {
    pub fn load(folder: &Folder) -> Result<Option<Self>, Damaged> {
        let Some(file) = folder.kept(FILE_NAME) else { return Ok(None) };
        let digest: Self = serde_json::from_reader(BufReader::new(file)).map_err(|_| Damaged)?;
        if digest.profile.is_sound() { Ok(Some(digest)) } else { Err(Damaged) }
    }
}

/// Keeps one live trace under its size cap.
pub struct Keeper {
    folder: Folder,
    names: Option<Names>,
    /// Made when the trace first grows too large.
    analyzer: Option<Analyzer<'static>>,
    /// On the monotonic clock.
    digested_until: u64,
    /// Segments that can go as soon as a digest of them is on disk.
    spent: Vec<PathBuf>,
}

impl Keeper {
    /// `names` are those that the digest is read into.
    pub fn new(folder: Folder, names: Names) -> Self {
        Self { folder, names: Some(names), analyzer: None, digested_until: 0, spent: Vec::new() }
    }

    /// Once the trace fills three quarters of its cap, digests and drops its oldest segments until
    /// it fills about half. `now` is the time on the monotonic clock.
    ///
    /// Gives the bytes that the trace may grow by before there is more to do.
    pub fn tidy(&mut self, now: u64) -> Result<u64, Error> {
        let (cap, bytes) = (self.folder.max_bytes(), self.folder.bytes());
        if let Some(room) = (cap / 4 * 3).checked_sub(bytes) {
            return Ok(room);
        }
        let until = self.folder.time_that_frees(bytes - cap / 2, &Default::default()).unwrap_or(0);
        let until = until.min(now.saturating_sub(MIN_AGE));
        if until > self.digested_until {
            self.digest(until)?;
        }
        Ok(0)
    }

    fn digest(&mut self, until: u64) -> Result<(), Error> {
        let analyzer = match &mut self.analyzer {
            Some(analyzer) => analyzer,
            empty => {
                let names = self.names.take().unwrap_or_default();
                let options = Options { names, ..Options::default() };
                empty.insert(Analyzer::open(self.folder.clone(), options)?)
            }
        };
        analyzer.follow_until(until)?;
        self.digested_until = until;
        let (digest, spent) = analyzer.digest(until);
        self.spent.extend(spent);
        let digest = serde_json::to_vec(&digest).expect("a profile has only text keys");
        self.folder.keep(FILE_NAME, &digest)?;
        // A recorder that saw the trace overflow may have dropped some already.
        self.spent.drain(..).for_each(|segment| _ = std::fs::remove_file(segment));
        Ok(())
    }
}
