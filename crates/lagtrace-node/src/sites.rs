//! Names functions and frames.

use std::borrow::Cow;
use std::cell::RefCell;

use lagtrace_recorder::Site;
use rustc_hash::FxHashMap;

use crate::sys::stack_sample::MAX_FRAMES;
use crate::sys::v8::{Isolate, Place, PlaceKey};

/// A cache starts over at this size, which only a program that generates code reaches.
const MAX_CACHED: usize = 20_000;

/// A site in `script`, which is a path, a `file:` URL or a name such as `node:fs`.
pub fn site_in(script: &str) -> Site {
    let file = match script.strip_prefix("file://") {
        Some(url) => {
            let path = url.split(['?', '#']).next().unwrap_or(url);
            percent_encoding::percent_decode_str(path).decode_utf8_lossy()
        }
        // The URL is the code itself, which does not belong in a trace.
        None if script.starts_with("data:") => Cow::Borrowed("[data]"),
        None => Cow::Borrowed(script),
    };
    if file.is_empty() || is_probes_own(&file) { Site::default() } else { Site::at(&file, 0) }
}

pub fn is_probes_own(file: &str) -> bool {
    let mut names = crate::SCRIPTS.iter().map(|&(name, _)| name).chain([lagtrace_preload::PROBE]);
    file.rsplit_once('/')
        .is_some_and(|(folder, name)| folder.contains("/lagtrace") && names.any(|own| own == name))
}

pub fn placed(site: Site, [line, column]: [u32; 2]) -> Site {
    match site.file {
        Some(_) => Site { line: (line > 0).then_some(line), ..site }.in_column(column),
        None => site,
    }
}

pub fn site_of(place: &Place) -> Site {
    placed(site_in(&place.script), [place.line, place.column]).named(&place.function)
}

pub fn cached<Key: Eq + std::hash::Hash, T: Clone>(
    cache: &RefCell<FxHashMap<Key, T>>,
    key: Key,
    make: impl FnOnce() -> T,
) -> T {
    if let Some(known) = cache.borrow().get(&key) {
        return known.clone();
    }
    let (made, mut cache) = (make(), cache.borrow_mut());
    if cache.len() >= MAX_CACHED {
        cache.clear();
    }
    cache.insert(key, made.clone());
    made
}

/// Names the frames of the running JavaScript.
#[derive(Default)]
pub struct Frames(RefCell<FxHashMap<PlaceKey, Option<Site>>>);

impl Frames {
    /// Innermost first, without the probe's own.
    pub fn current(&self, isolate: Isolate) -> Vec<Site> {
        let mut frames = Vec::new();
        isolate.visit_stack(MAX_FRAMES, |key, place| {
            let site = || {
                Some(place()).filter(|place| !is_probes_own(&place.script)).as_ref().map(site_of)
            };
            frames.extend(cached(&self.0, key, site));
        });
        frames
    }
}
