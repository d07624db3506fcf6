//! Names addresses in compiled code, from debug info or else from a symbol table.

mod binary;
mod files;
mod owners;
mod table;
mod units;
mod workspace;

use std::collections::{BTreeMap, HashMap};
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use binary::Binary;
use lagtrace_format::{Error, Folder, Origin, Site};

use crate::kept_map;
pub(crate) use workspace::Workspace;

/// The kept file with the results.
const KEPT: &str = "symbols";
const MAX_KEPT_BYTES: u64 = 128 << 20;

/// A file's path and build id.
type FileKey = (Arc<str>, Arc<str>);

/// Clones share what has been read.
#[derive(Clone)]
pub(crate) struct Symbols(Arc<Mutex<State>>);

#[derive(Default)]
struct State {
    /// The functions at each offset of each file, the innermost inlined one first.
    named: BTreeMap<FileKey, BTreeMap<u64, Vec<Site>>>,
    binaries: HashMap<FileKey, Option<Binary>>,
    /// Whether any of the user's functions had a line, and whether any had none.
    had_lines: bool,
    had_none: bool,
}

impl Symbols {
    /// Starts from the results that the trace has kept.
    pub fn of(folder: &Folder) -> Self {
        let named = kept_map::load(folder, KEPT, MAX_KEPT_BYTES);
        Self(Arc::new(Mutex::new(State { named, ..State::default() })))
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// What a site with an address stands for, the innermost inlined function first.
    pub fn functions_at(&self, site: &Site) -> Vec<Site> {
        let (Some(path), Some(address)) = (&site.file, &site.address) else { return Vec::new() };
        let key = (path.clone(), address.build_id.clone());
        let mut state = self.lock();
        let sites = state.look_up(key, address.offset, site);
        if site.origin == Origin::User {
            let has_line = |site: &Site| site.line.is_some() && site.origin != Origin::Runtime;
            state.had_lines |= sites.iter().any(has_line);
            state.had_none |= sites.iter().all(|site| site.line.is_none());
        }
        if !sites.is_empty() {
            return sites;
        }
        let name = Path::new(&**path).file_name().unwrap_or_default().to_string_lossy();
        let unnamed = Site { origin: site.origin.max(Origin::Library), ..Site::default() };
        vec![unnamed.named(&format!("{name}+{:#x}", address.offset))]
    }

    /// Whether the program was sampled, and none of its own code had lines. The standard library
    /// may have them when nothing else has.
    pub fn lacked_lines(&self) -> bool {
        let state = self.lock();
        state.had_none && !state.had_lines
    }

    pub fn keep(&self, folder: &Folder) -> Result<(), Error> {
        let state = self.lock();
        if state.named.is_empty() {
            return Ok(());
        }
        kept_map::store_packed(folder, KEPT, &state.named)
    }
}

impl State {
    /// A name without a line is looked up again, since a debug file may have turned up.
    fn look_up(&mut self, key: FileKey, offset: u64, recorded: &Site) -> Vec<Site> {
        let known = self.named.get(&key).and_then(|named| named.get(&offset)).cloned();
        let known = known.unwrap_or_default();
        let is_final = |site: &Site| site.line.is_some() || recorded.origin == Origin::Runtime;
        if known.iter().any(is_final) {
            return known;
        }
        let open = || Binary::open(files::with_names(recorded)?);
        let binary = self.binaries.entry(key.clone()).or_insert_with(open);
        let found = binary.as_mut().map(|binary| binary.functions_at(offset, recorded.origin));
        match found.filter(|sites| !sites.is_empty()) {
            Some(sites) => {
                self.named.entry(key).or_default().insert(offset, sites.clone());
                sites
            }
            None => known,
        }
    }
}
