//! Moves sites in compiled JavaScript to the lines they were compiled from.

mod map;
mod references;

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use lagtrace_format::{Error, FileStamp, Folder, Origin, Site};

use crate::kept_map;
use map::{MAX_FILE_BYTES, Map};

/// The kept file with the results, which lets a trace show them on another machine.
const KEPT: &str = "source-maps";

/// The source maps of one trace. Clones share what has been read.
#[derive(Clone)]
pub(crate) struct SourceMaps(Arc<Mutex<State>>);

struct State {
    folder: Folder,
    results: BTreeMap<Site, Site>,
    maps: HashMap<(Arc<str>, FileStamp), Option<Map>>,
}

impl SourceMaps {
    /// Starts from the results that the trace has kept.
    pub fn of(folder: &Folder) -> Self {
        let results = kept_map::load(folder, KEPT, MAX_FILE_BYTES);
        Self(Arc::new(Mutex::new(State { folder: folder.clone(), results, maps: HashMap::new() })))
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Where `site` was compiled from, or else `site` itself.
    pub(crate) fn original(&self, site: &Site) -> Site {
        let mut state = self.lock();
        state
            .results
            .get(site)
            .cloned()
            .or_else(|| state.look_up(site))
            .unwrap_or_else(|| site.clone())
    }

    /// Keeps the results so far in the trace.
    pub(crate) fn keep(&self) -> Result<(), Error> {
        let state = self.lock();
        if state.results.is_empty() {
            return Ok(());
        }
        kept_map::store(&state.folder, KEPT, &state.results)
    }

    pub(crate) fn content_of(&self, file: &str) -> Option<Arc<str>> {
        self.lock().maps.values().flatten().find_map(|map| map.contents.get(file).cloned())
    }
}

impl State {
    fn look_up(&mut self, site: &Site) -> Option<Site> {
        let (file, stamp) =
            site.file.clone().zip(site.stamp).filter(|_| site.origin == Origin::User)?;
        let map = self
            .maps
            .entry((file.clone(), stamp))
            .or_insert_with(|| Map::of(&file, stamp, &self.folder));
        let original = map.as_ref()?.original(site)?;
        self.results.insert(site.clone(), original.clone());
        Some(original)
    }
}
