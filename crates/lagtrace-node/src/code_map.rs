//! Tells which function and line a code address belongs to, without V8's help.
//!
//! V8 announces each function's code with its name. Its lines, and the functions that were inlined
//! into it, are read from the [heap](crate::heap) when a sample first lands there.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::{Arc, Mutex, PoisonError};

use lagtrace_recorder::format::Error;
use lagtrace_recorder::format::source_maps::{HAS_MAPS, inline_map_name};
use lagtrace_recorder::{Folder, Origin, Site};
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::heap::{self, Encoding, LineEnds, Lines};
use crate::sites::{placed, site_in};

/// The table of scripts starts over at this size, which only a program that generates code reaches.
const MAX_SCRIPTS: usize = 20_000;
/// A table with fewer positions could fit an encoding by chance.
const TELLING_POSITIONS: usize = 8;
const MAX_ANNOUNCED: usize = 64;
/// Code whose tables cannot be read whole, as while a collection moves them, is tried this often.
const MAX_READINGS: u8 = 100;
/// Tools compile these in memory, so that their source maps are in no file.
const COMPILED_IN_MEMORY: [&str; 8] =
    [".js", ".mjs", ".cjs", ".ts", ".mts", ".cts", ".tsx", ".jsx"];

static MAPS: Mutex<FxHashMap<usize, CodeMap>> = Mutex::new(FxHashMap::with_hasher(FxBuildHasher));

/// What V8 says of code that it has made.
pub struct NewCode<'a> {
    pub addresses: Range<usize>,
    pub is_bytecode: bool,
    pub label: &'a str,
    /// Set if the code is JavaScript's.
    pub script: Option<heap::Script>,
}

struct Script {
    /// As V8 knows it.
    name: String,
    site: Site,
    line_ends: Option<LineEnds>,
}

#[derive(Clone)]
struct Function {
    name: Arc<str>,
    script: Arc<Script>,
    start: [u32; 2],
}

impl Function {
    /// Without a character, the site is where the function begins.
    fn site_at(&self, character: Option<u32>) -> Site {
        let place = self.script.line_ends.as_ref().zip(character);
        let place = place.and_then(|(line_ends, character)| line_ends.locate(character));
        let function = Some(self.name.clone()).filter(|name| !name.is_empty());
        let defined = Some((self.start[0], self.start[1]));
        Site { function, defined, ..placed(self.script.site.clone(), place.unwrap_or(self.start)) }
    }
}

struct Code {
    length: u32,
    is_bytecode: bool,
    function: Function,
    detail: Option<Box<Detail>>,
    readings: u8,
}

struct Detail {
    lines: Lines,
    /// For each of `lines.inlined`. The probe's own functions are unknown.
    inlined: Vec<Option<Function>>,
}

struct CodeMap {
    isolate: usize,
    code: BTreeMap<usize, Code>,
    scripts: FxHashMap<i32, Arc<Script>>,
    encoding: Option<Encoding>,
    /// The positions of some bytecode, by which the encoding will be found.
    announced: FxHashMap<usize, Vec<(i32, u32)>>,
    /// Counts the times that an address has changed its meaning.
    generation: u64,
    /// Files with the URLs of their source maps, for the watchdog to write down.
    new_source_maps: Vec<(Arc<str>, String)>,
    folder: Folder,
}

/// V8 must not be called from `act`: that could start a collection, which reports moves.
fn with_map<T>(isolate: usize, act: impl FnOnce(&mut CodeMap) -> T) -> Option<T> {
    MAPS.lock().unwrap_or_else(PoisonError::into_inner).get_mut(&isolate).map(act)
}

/// Gives the isolate an empty map.
pub fn create(isolate: usize, folder: &Folder) {
    let map = CodeMap {
        isolate,
        code: BTreeMap::new(),
        scripts: FxHashMap::default(),
        encoding: None,
        announced: FxHashMap::default(),
        generation: 0,
        new_source_maps: Vec::new(),
        folder: folder.clone(),
    };
    MAPS.lock().unwrap_or_else(PoisonError::into_inner).insert(isolate, map);
}

pub fn remove(isolate: usize) {
    MAPS.lock().unwrap_or_else(PoisonError::into_inner).remove(&isolate);
}

pub fn has_code(isolate: usize) -> bool {
    with_map(isolate, |map| !map.code.is_empty()).unwrap_or_default()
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

    fn add(&mut self, new: &NewCode) -> Option<()> {
        let start = new.addresses.start;
        self.vacate(new.addresses.clone());
        if let Some(announced) = self.announced.remove(&start) {
            self.encoding = self.encoding.or_else(|| Encoding::learn(start, &announced));
        }
        let script = self.script(new.script.as_ref()?);
        script.site.file.as_ref()?;
        let (name, place) = parse_label(new.label, &script.name)?;
        let function = Function { name: name.into(), script, start: place };
        let length = new.addresses.len() as u32;
        self.code.insert(
            start,
            Code { length, is_bytecode: new.is_bytecode, function, detail: None, readings: 0 },
        );
        Some(())
    }

    fn script(&mut self, on_heap: &heap::Script) -> Arc<Script> {
        if let Some(known) = self.scripts.get(&on_heap.id) {
            return known.clone();
        }
        let name = on_heap.name();
        let site = site_in(&name);
        if let (Some(file), Origin::User) = (&site.file, site.origin) {
            self.new_source_maps.push((file.clone(), on_heap.map_url()));
        }
        // Nobody changes Node's own lines, and one site for each function keeps stacks few.
        let needs_lines = matches!(site.origin, Origin::User | Origin::Library);
        let line_ends = needs_lines.then(|| on_heap.line_ends()).flatten();
        let script = Arc::new(Script { name, site, line_ends });
        if self.scripts.len() >= MAX_SCRIPTS {
            self.scripts.clear();
        }
        self.scripts.insert(on_heap.id, script.clone());
        script
    }

    /// The code that holds `address`, or that a call at its very end returns to.
    fn code_at(&self, address: usize) -> Option<(usize, &Code)> {
        let (&start, code) = self.code.range(..=address).next_back()?;
        (address - start <= code.length as usize).then_some((start, code))
    }

    fn read_detail(&self, start: usize, code: &Code) -> Option<Box<Detail>> {
        let lines = match code.is_bytecode {
            true => Lines::of_bytecode(start, self.encoding?)?,
            false => Lines::of_machine_code(self.isolate, start, self.encoding?)?,
        };
        let function =
            |inlined: &heap::Inlined| Some(self.code.get(&inlined.bytecode)?.function.clone());
        Some(Box::new(Detail { inlined: lines.inlined.iter().map(function).collect(), lines }))
    }

    fn push_frames(&mut self, address: usize, frames: &mut Vec<Site>) -> Option<()> {
        let (start, code) = self.code_at(address)?;
        let is_whole = |detail: &Detail| detail.inlined.iter().all(Option::is_some);
        let needs_reading =
            code.readings < MAX_READINGS && !code.detail.as_deref().is_some_and(is_whole);
        let read = needs_reading.then(|| self.read_detail(start, code));
        let code = self.code.get_mut(&start)?;
        if let Some(detail) = read {
            (code.detail, code.readings) = (detail.or(code.detail.take()), code.readings + 1);
        }
        let Some(detail) = &code.detail else {
            frames.push(code.function.site_at(None));
            return Some(());
        };
        // In machine code a caller's address lies just after its call.
        let offset = (address - start).saturating_sub(usize::from(!code.is_bytecode));
        for position in detail.lines.at(offset) {
            let function = match position.inlining {
                Some(index) => detail.inlined.get(index)?.as_ref(),
                None => Some(&code.function),
            };
            frames.extend(function.map(|function| function.site_at(position.character)));
        }
        Some(())
    }
}

/// The frames at those addresses that are in JavaScript, innermost first.
pub fn frames(isolate: usize, addresses: &[usize]) -> Vec<Site> {
    let mut frames = Vec::new();
    with_map(isolate, |map| {
        for &address in addresses {
            map.push_frames(address, &mut frames);
        }
    });
    frames
}

/// The first of these addresses that is in JavaScript.
pub fn first_known(isolate: usize, addresses: &[usize]) -> Option<usize> {
    with_map(isolate, |map| {
        addresses.iter().copied().find(|&address| map.code_at(address).is_some())
    })?
}

/// Whether two addresses are in the same function's code.
pub fn are_in_same_code(isolate: usize, addresses: [usize; 2]) -> bool {
    let starts = |map: &mut CodeMap| addresses.map(|address| Some(map.code_at(address)?.0));
    with_map(isolate, starts).is_some_and(|[first, second]| first == second)
}

/// The files of the scripts that have run and are wanted.
pub fn files(isolate: usize, is_wanted: impl Fn(&Site) -> bool) -> Vec<Arc<str>> {
    let wanted = |map: &mut CodeMap| {
        let sites = map.scripts.values().map(|script| &script.site);
        sites.filter(|site| is_wanted(site)).filter_map(|site| site.file.clone()).collect()
    };
    with_map(isolate, wanted).unwrap_or_default()
}

/// Addresses keep their meaning while this stays the same.
pub fn generation(isolate: usize) -> u64 {
    with_map(isolate, |map| map.generation).unwrap_or_default()
}

/// Whether frames have their own lines, and not those at which their functions begin.
pub fn has_lines(isolate: usize) -> bool {
    with_map(isolate, |map| map.encoding.is_some()).unwrap_or_default()
}

pub fn add(isolate: usize, new: &NewCode) {
    with_map(isolate, |map| map.add(new));
}

/// V8 announces positions just before their code, but now and then the code never follows.
pub fn announce_positions(isolate: usize, start: usize, positions: &[(i32, u32)]) {
    with_map(isolate, |map| {
        if map.encoding.is_none() && positions.len() >= TELLING_POSITIONS {
            if map.announced.len() >= MAX_ANNOUNCED {
                map.announced.clear();
            }
            map.announced.insert(start, positions.to_vec());
        }
    });
}

pub fn move_code(isolate: usize, from: usize, to: usize) {
    with_map(isolate, |map| {
        let code = map.code.remove(&from);
        map.vacate(to..to + code.as_ref().map_or(1, |code| code.length as usize));
        map.code.extend(code.map(|code| (to, code)));
        map.generation += 1;
    });
}

/// Writes files, so it is for the watchdog, and for the loop's thread only as the recording ends.
pub fn keep_source_maps(isolate: usize) {
    let new = with_map(isolate, |map| {
        let maps = std::mem::take(&mut map.new_source_maps);
        (!maps.is_empty()).then(|| (map.folder.clone(), maps))
    });
    let Some((folder, maps)) = new.flatten() else { return };
    for (file, url) in maps {
        // If this fails, the script's sites keep their compiled lines.
        let _ = keep_source_map(&folder, &file, &url);
    }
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
