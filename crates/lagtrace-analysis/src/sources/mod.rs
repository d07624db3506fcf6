//! What reports need of the source code, on the machine that ran it and on any other.
//!
//! A trace holds no source. It keeps each file's fingerprint, by which a checkout's copy is known,
//! and the names that each sampled line calls, on which some advice depends.

mod calls;
mod files;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use lagtrace_format::{Error, FileStamp, Folder, LoopInfo, Site};
use serde::{Deserialize, Serialize};

use crate::kept_map;

const KEPT: &str = "sources";
const MAX_KEPT_BYTES: u64 = 64 << 20;
/// A minified line is cut to this many characters.
const MAX_QUOTED_CHARS: usize = 200;

type FileKey = (Arc<str>, Option<FileStamp>);

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct Facts {
    fingerprint: String,
    /// Line, column and calls, in that order.
    calls: Vec<(u32, Option<u32>, String)>,
}

/// The source files of some traces.
#[derive(Clone, Debug, Default)]
pub struct Sources {
    kept: Arc<BTreeMap<FileKey, Facts>>,
    /// A folder with the same code, to quote from where the recorded files are not here.
    pub checkout: Option<PathBuf>,
}

impl Sources {
    /// Takes in what a trace has kept.
    pub fn add(&mut self, folder: &Folder) {
        Arc::make_mut(&mut self.kept).append(&mut kept_map::load(folder, KEPT, MAX_KEPT_BYTES));
    }

    /// A site's line with up to `around` lines on each side, and their numbers. The text is raw.
    pub fn lines(&self, site: &Site, info: &LoopInfo, around: u32) -> Vec<(u32, String)> {
        let (Some(line), Some(text)) = (site.line, self.text(site, info)) else {
            return Vec::new();
        };
        (1..=line.saturating_add(around))
            .zip(files::lines(&text))
            .filter(|&(number, _)| number >= line.saturating_sub(around))
            .map(|(number, text)| {
                (number, text.trim_end().chars().take(MAX_QUOTED_CHARS).collect())
            })
            .collect()
    }

    /// The names that a site's line calls, as in `reply( JSON.stringify(`.
    pub fn calls(&self, site: &Site, info: &LoopInfo) -> String {
        if let Some(Ok(calls)) = self.facts(site).map(|facts| facts.calls_at(site)) {
            return calls.to_owned();
        }
        let text = self.text(site, info).unwrap_or_default();
        calls_at(site, &Vec::from_iter(files::lines(&text)))
    }

    /// Learns about some sites of one file. `compiled_from` gives a source that only its map has.
    /// False if there was nothing new to learn.
    pub(crate) fn learn(
        &mut self,
        sites: &[&Site],
        info: &LoopInfo,
        compiled_from: impl FnOnce(&str) -> Option<Arc<str>>,
    ) -> bool {
        let is_new =
            |site: &&&Site| self.facts(site).is_none_or(|facts| facts.calls_at(site).is_err());
        let new: Vec<_> = sites.iter().filter(is_new).collect();
        let Some((file, first)) = new.first().and_then(|site| Some((site.file.clone()?, site)))
        else {
            return false;
        };
        let Some(text) =
            files::as_recorded(first, info).map(Arc::from).or_else(|| compiled_from(&file))
        else {
            return false;
        };
        let facts = Arc::make_mut(&mut self.kept).entry((file, first.stamp)).or_default();
        facts.fingerprint = files::fingerprint(&text);
        let lines = Vec::from_iter(files::lines(&text));
        for site in new {
            if let Err(index) = facts.calls_at(site) {
                facts
                    .calls
                    .insert(index, (site.line.unwrap_or(0), site.column, calls_at(site, &lines)));
            }
        }
        true
    }

    pub(crate) fn keep(&self, folder: &Folder) -> Result<(), Error> {
        kept_map::store(folder, KEPT, &self.kept)
    }

    fn facts(&self, site: &Site) -> Option<&Facts> {
        self.kept.get(&(site.file.clone()?, site.stamp))
    }

    fn text(&self, site: &Site, info: &LoopInfo) -> Option<String> {
        files::as_recorded(site, info).or_else(|| {
            files::in_checkout(
                self.checkout.as_ref()?,
                site.file.as_ref()?,
                &self.facts(site)?.fingerprint,
            )
        })
    }
}

impl Facts {
    /// Or else the index at which they belong.
    fn calls_at(&self, site: &Site) -> Result<&str, usize> {
        let place = (site.line.unwrap_or(0), site.column);
        let index = self.calls.binary_search_by_key(&place, |&(line, column, _)| (line, column))?;
        Ok(&self.calls[index].2)
    }
}

fn calls_at(site: &Site, lines: &[&str]) -> String {
    let line = site.line.and_then(|line| lines.get((line as usize).checked_sub(1)?));
    line.map(|line| calls::calls_on(line, site.column)).unwrap_or_default()
}
