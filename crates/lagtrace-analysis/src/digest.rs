//! Keeps a long recording under its size cap without forgetting its past.
//!
//! The oldest segments are analysed before they are dropped. The resulting profile stays in the
//! trace as its digest, and every later analysis starts from it.

use std::borrow::Cow;
use std::io::BufReader;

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
}

impl Keeper {
    /// `names` are those that the digest is read into.
    pub fn new(folder: Folder, names: Names) -> Self {
        Self { folder, names: Some(names), analyzer: None }
    }

    /// Once the trace fills three quarters of its cap, digests and drops its oldest segments until
    /// it fills about half. `now` is the time on the monotonic clock.
    pub fn tidy(&mut self, now: u64) -> Result<(), Error> {
        let cap = self.folder.max_bytes();
        if self.folder.bytes() <= cap / 4 * 3 {
            return Ok(());
        }
        let analyzer = match &mut self.analyzer {
            Some(analyzer) => analyzer,
            empty => {
                let options =
                    Options { names: self.names.take().unwrap_or_default(), ..Options::default() };
                empty.insert(Analyzer::open(self.folder.clone(), options)?)
            }
        };
        let Some(until) = self.folder.time_that_frees_down_to(cap / 2) else { return Ok(()) };
        let until = until.min(now.saturating_sub(MIN_AGE));
        analyzer.follow_until(until)?;
        let digest = serde_json::to_vec(&analyzer.digest()).expect("a profile has only text keys");
        self.folder.keep(FILE_NAME, &digest)?;
        for segment in analyzer.take_spent_segments(until) {
            // A recorder that saw the trace overflow may have dropped it already.
            let _ = std::fs::remove_file(segment);
        }
        Ok(())
    }
}
