//! Gives one name to each Rust source file.
//!
//! A program knows its own files, as at a spawn site, by their paths from the workspace's root, and
//! not where that root was. Its debug info does, and names the files of sampled frames in whole.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use lagtrace_format::{Error, Folder, Reader, Site};

use super::binary::Binary;
use super::files;
use crate::kept_map;

/// The kept file with the results.
const KEPT: &str = "workspace";
const MAX_KEPT_BYTES: u64 = 8 << 20;

/// Clones share what has been read.
#[derive(Clone)]
pub(crate) struct Workspace(Arc<Mutex<State>>);

struct State {
    folder: Folder,
    /// By their relative paths, files and their stamps.
    found: BTreeMap<Arc<str>, Site>,
    not_found: BTreeSet<Arc<str>>,
    programs: HashMap<String, Option<Binary>>,
}

impl Workspace {
    /// Starts from the results that the trace has kept.
    pub fn of(folder: &Folder) -> Self {
        Self(Arc::new(Mutex::new(State {
            folder: folder.clone(),
            found: kept_map::load(folder, KEPT, MAX_KEPT_BYTES),
            not_found: BTreeSet::new(),
            programs: HashMap::new(),
        })))
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The site with its file's whole path, if it has a relative one of Rust and that can be told.
    pub fn locate(&self, site: &Site) -> Option<Site> {
        let file = site.file.as_ref()?;
        if !file.ends_with(".rs") || Path::new(&**file).is_absolute() {
            return None;
        }
        let Site { file, stamp, .. } = self.lock().look_up(file)?;
        Some(Site { file, stamp, ..site.clone() })
    }

    pub fn keep(&self) -> Result<(), Error> {
        let state = self.lock();
        if state.found.is_empty() {
            return Ok(());
        }
        kept_map::store(&state.folder, KEPT, &state.found)
    }
}

impl State {
    fn look_up(&mut self, file: &Arc<str>) -> Option<Site> {
        if !self.found.contains_key(file) && !self.not_found.contains(file) {
            match self.ask_programs(file) {
                Some(source) => _ = self.found.insert(file.clone(), source),
                None => _ = self.not_found.insert(file.clone()),
            }
        }
        self.found.get(file).cloned()
    }

    /// `None` also if the programs of the trace have different files of that name.
    fn ask_programs(&mut self, file: &str) -> Option<Site> {
        for each in Reader::open(self.folder.clone()).ok()?.loops {
            self.programs.entry(each.info.program).or_insert_with_key(|program| {
                Binary::open(files::with_names_of_program(Path::new(program))?)
            });
        }
        let mut answers =
            self.programs.values_mut().flatten().filter_map(|program| program.source(file));
        let first = answers.next()?;
        answers.all(|other| other.file == first.file).then_some(first)
    }
}
