//! Tells which function and line a code address belongs to, without V8's help.
//!
//! A thread inside a native call can be asked only for addresses, and may never come back to name them.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::{Arc, Mutex, PoisonError};

use lagtrace_recorder::format::Error;
use lagtrace_recorder::format::source_maps::{HAS_MAPS, inline_map_name};
use lagtrace_recorder::{Folder, Origin, Site};
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::sites::{placed, site_in};
use crate::sys::code_events::{self, Script, Subscription};
use crate::sys::v8::Isolate;

/// V8 announces positions just before their code, but now and then the code never follows.
const MAX_EXPECTED: usize = 4_096;
/// Tools compile these in memory, so that their source maps are in no file.
const COMPILED_IN_MEMORY: [&str; 5] = [".ts", ".mts", ".cts", ".tsx", ".jsx"];

static MAPS: Mutex<FxHashMap<usize, CodeMap>> = Mutex::new(FxHashMap::with_hasher(FxBuildHasher));

/// From this offset in its bytecode on, a function is at this character of its script.
pub struct Position {
    pub offset: u32,
    pub character: u32,
}

/// A frame of a stack that was taken as addresses.
#[derive(Clone)]
pub struct Frame {
    pub address: usize,
    pub site: Site,
    /// Whether the line is the one that runs. For machine code it is where the function begins.
    pub is_exact: bool,
}

struct Code {
    length: u32,
    start: [u32; 2],
    name: Box<str>,
    script: Arc<Site>,
    /// Offsets, with the line and column that apply from there on.
    lines: Box<[(u32, [u32; 2])]>,
}

struct CodeMap {
    code: BTreeMap<usize, Code>,
    expected: FxHashMap<usize, Vec<Position>>,
    /// The name that V8 knows each script by, and its site.
    scripts: FxHashMap<i32, (Arc<str>, Arc<Site>)>,
    /// Counts the times that an address has changed its meaning.
    generation: u64,
    folder: Folder,
}

/// V8 must not be called from `act`: that could start a collection, which reports moves.
fn with_map<T>(isolate: usize, act: impl FnOnce(&mut CodeMap) -> T) -> Option<T> {
    MAPS.lock().unwrap_or_else(PoisonError::into_inner).get_mut(&isolate).map(act)
}

/// While this exists, the isolate has a map.
pub struct Mapped {
    isolate: usize,
    subscription: Option<Subscription>,
}

impl Mapped {
    pub fn new(isolate: Isolate, folder: &Folder) -> Option<Self> {
        let (code, expected, scripts) = Default::default();
        let map = CodeMap { code, expected, scripts, generation: 0, folder: folder.clone() };
        MAPS.lock().unwrap_or_else(PoisonError::into_inner).insert(isolate.id(), map);
        let mapped = Self { isolate: isolate.id(), subscription: code_events::subscribe(isolate) };
        mapped.subscription.is_some().then_some(mapped)
    }
}

impl Drop for Mapped {
    fn drop(&mut self) {
        MAPS.lock().unwrap_or_else(PoisonError::into_inner).remove(&self.isolate);
    }
}

impl CodeMap {
    /// V8 does not say when code dies, only when other code takes its place.
    fn vacate(&mut self, range: Range<usize>) {
        while let Some((&start, code)) = self.code.range(..range.end).next_back()
            && start + code.length as usize > range.start
        {
            self.code.remove(&start);
            self.generation += 1;
        }
    }

    fn frame(&self, address: usize) -> Option<Frame> {
        let (start, code) = self.code.range(..=address).next_back()?;
        let offset = u32::try_from(address - start).ok().filter(|&offset| offset <= code.length)?;
        let passed = &code.lines[..code.lines.partition_point(|&(from, _)| from <= offset)];
        let place = passed.last().map_or(code.start, |&(_, place)| place);
        let site = placed(Site::clone(&code.script), place).named(&code.name);
        Some(Frame { address, site, is_exact: !passed.is_empty() })
    }
}

/// The frames of those addresses that are in JavaScript.
pub fn frames(isolate: usize, addresses: &[usize]) -> Vec<Frame> {
    let find = |map: &mut CodeMap| addresses.iter().filter_map(|&it| map.frame(it)).collect();
    with_map(isolate, find).unwrap_or_default()
}

/// Addresses keep their meaning while this stays the same.
pub fn generation(isolate: usize) -> u64 {
    with_map(isolate, |map| map.generation).unwrap_or_default()
}

pub fn expect(isolate: usize, start: usize, positions: Vec<Position>) {
    with_map(isolate, |map| {
        if map.expected.len() >= MAX_EXPECTED {
            map.expected.clear();
        }
        map.expected.insert(start, positions);
    });
}

pub fn add_other(isolate: usize, range: Range<usize>) {
    with_map(isolate, |map| map.vacate(range));
}

pub fn add_function(isolate: usize, range: Range<usize>, label: &str, script: &Script) {
    let id = script.id();
    let Some((known, positions)) = with_map(isolate, |map| {
        map.vacate(range.clone());
        (map.scripts.get(&id).cloned(), map.expected.remove(&range.start))
    }) else {
        return;
    };
    let (script_name, site) = known.unwrap_or_else(|| add_script(isolate, script));
    let parsed = parse_label(label, &script_name).filter(|_| site.file.is_some());
    let Some((name, start)) = parsed else { return };
    let positions = positions.filter(|_| matches!(site.origin, Origin::User | Origin::Library));
    let lines =
        positions.iter().flatten().map(|it| (it.offset, script.locate(it.character))).collect();
    let code = Code { length: range.len() as u32, start, name: name.into(), script: site, lines };
    with_map(isolate, |map| map.code.insert(range.start, code));
}

pub fn move_code(isolate: usize, from: usize, to: usize) {
    with_map(isolate, |map| {
        if let Some(positions) = map.expected.remove(&from) {
            map.expected.insert(to, positions);
        }
        let code = map.code.remove(&from);
        map.vacate(to..to + code.as_ref().map_or(1, |code| code.length as usize));
        map.code.extend(code.map(|code| (to, code)));
        map.generation += 1;
    });
}

fn add_script(isolate: usize, script: &Script) -> (Arc<str>, Arc<Site>) {
    const MAX_SCRIPTS: usize = 20_000;
    let name = script.name();
    let entry = (Arc::from(name.as_str()), Arc::new(site_in(&name)));
    let id = script.id();
    let folder = with_map(isolate, |map| {
        if map.scripts.len() >= MAX_SCRIPTS {
            map.scripts.clear();
        }
        map.scripts.insert(id, entry.clone());
        map.folder.clone()
    });
    if let (Some(folder), Some(file), Origin::User) = (folder, &entry.1.file, entry.1.origin) {
        // If this fails, the script's sites keep their compiled lines.
        let _ = keep_source_map(&folder, file, &script.map_url());
    }
    entry
}

fn keep_source_map(folder: &Folder, file: &str, url: &str) -> Result<(), Error> {
    if !url.is_empty() && folder.kept(HAS_MAPS).is_none() {
        folder.keep(HAS_MAPS, &[])?;
    }
    if url.starts_with("data:") && COMPILED_IN_MEMORY.iter().any(|ending| file.ends_with(ending)) {
        folder.keep(&inline_map_name(file), url.as_bytes())?;
    }
    Ok(())
}

/// Reads the function's name, line and column from a label such as `JS:~parse /srv/app.js:12:5`.
fn parse_label<'a>(label: &'a str, script: &str) -> Option<(&'a str, [u32; 2])> {
    const TIERS: [char; 5] = ['~', '^', '+', '*', '\''];
    let (rest, column) = label.rsplit_once(':')?;
    let (rest, line) = rest.rsplit_once(':')?;
    let (_, name) = rest.strip_suffix(script)?.strip_suffix(' ')?.split_once(':')?;
    // Code that took over a running loop has an `o` before its tier.
    let name = name.strip_prefix('o').filter(|rest| rest.starts_with(TIERS)).unwrap_or(name);
    Some((name.trim_start_matches(TIERS), [line.parse().ok()?, column.parse().ok()?]))
}

#[cfg(test)]
mod tests {
    use super::parse_label;

    #[test]
    fn labels_give_name_and_place() {
        let script = "/my app: 2/a.js";
        for (label, name) in [("JS:~open", "open"), ("JS:o*'get id", "get id"), ("Script:~", "")] {
            assert_eq!(
                parse_label(&format!("{label} {script}:12:5"), script),
                Some((name, [12, 5]))
            );
        }
        assert_eq!(parse_label("Builtin:JsonParse", script), None);
    }
}
