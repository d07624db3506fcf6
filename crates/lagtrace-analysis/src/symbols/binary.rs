//! The functions and lines of one binary.

use std::cell::OnceCell;
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use addr2line::Loader;
use addr2line::gimli::ReaderOffset;
use lagtrace_format::{FileStamp, Origin, Site, cargo};

use super::owners::Dependencies;
use super::table::SymbolTable;
use super::units::{Beginning, Units};

pub struct Binary {
    symbols: SymbolTable,
    /// Takes tens of megabytes for a program such as Node, so it is read only for lines.
    debug_info: OnceCell<Option<DebugInfo>>,
    path: PathBuf,
    built: Option<SystemTime>,
    stamps: HashMap<Arc<str>, Option<FileStamp>>,
    /// Read only if a function has no debug info.
    dependencies: Option<Dependencies>,
}

struct DebugInfo {
    lines: Loader,
    units: Units,
}

fn modified(path: &Path) -> Option<SystemTime> {
    path.metadata().and_then(|metadata| metadata.modified()).ok()
}

impl Binary {
    /// `path` is one from [`files`](super::files).
    pub fn open(path: PathBuf) -> Option<Self> {
        Some(Self {
            symbols: SymbolTable::open(&path)?,
            debug_info: OnceCell::new(),
            built: modified(&path),
            path,
            stamps: HashMap::new(),
            dependencies: None,
        })
    }

    /// The innermost inlined function first. `owner` is whose the binary is.
    pub fn functions_at(&mut self, offset: u64, owner: Origin) -> Vec<Site> {
        // The lines of the C library or of Node help nobody, and take long to read.
        let inlined = (owner != Origin::Runtime).then(|| self.debug_frames(offset)).flatten();
        let mut sites = inlined.unwrap_or_default();
        // The symbol has the function's whole path, which slim debug info leaves out.
        if let Some(symbol) = self.symbols.name_at(offset) {
            let name = addr2line::demangle_auto(symbol.into(), None);
            let outermost = sites.pop().unwrap_or_default();
            sites.push(outermost.named(without_parameters(cargo::function_name(&name))));
        }
        for site in &mut sites {
            site.origin = if owner == Origin::User { self.origin_of(site) } else { owner };
            site.stamp = site.file.clone().and_then(|file| self.stamp_of(file));
        }
        sites
    }

    /// Where a source file is that the program's code names by a relative path.
    pub fn source(&mut self, relative: &str) -> Option<Site> {
        let file: Arc<str> = self.debug_info()?.units.whole_path(Path::new(relative))?.into();
        Some(Site { stamp: self.stamp_of(file.clone()), file: Some(file), ..Site::default() })
    }

    fn debug_info(&mut self) -> Option<&mut DebugInfo> {
        self.debug_info.get_or_init(|| {
            let lines = Loader::new(&self.path).ok()?;
            Some(DebugInfo { lines, units: Units::open(&self.path)? })
        });
        self.debug_info.get_mut()?.as_mut()
    }

    fn debug_frames(&mut self, offset: u64) -> Option<Vec<Site>> {
        let symbol_start = self.symbols.start_of(offset).map(Beginning::Address);
        let DebugInfo { lines, units } = self.debug_info()?;
        let mut found = lines.find_frames(offset).ok()?;
        let mut sites = Vec::new();
        while let Some(frame) = found.next().ok()? {
            let place =
                frame.location.and_then(|at| Some(Site::at(at.file?, at.line.unwrap_or(0))));
            // Bare line tables call the body of each `async fn` "{async_fn#0}", which tells nothing.
            let function = frame.function.as_ref().and_then(|function| function.demangle().ok());
            let function = function.filter(|name| !name.starts_with('{')).unwrap_or_default();
            let site = place.unwrap_or_default().named(cargo::function_name(&function));

            let entry = frame.dw_die_offset.map(|entry| entry.0.into_u64());
            let beginning = entry.map_or(symbol_start, |at| units.beginning(offset, at as usize));
            let line = beginning.and_then(|beginning| match beginning {
                Beginning::Line(line) => Some(line),
                Beginning::Address(first) => line_at(lines, first, entry),
            });
            let defined = line.filter(|&line| line > 0 && site.file.is_some());
            sites.push(Site { defined: defined.map(|line| (line, 0)), ..site });
        }
        Some(sites)
    }

    fn origin_of(&mut self, site: &Site) -> Origin {
        match (&site.file, &site.function) {
            (Some(file), _) => cargo::origin_of(file),
            (None, Some(function)) => self
                .dependencies
                .get_or_insert_with(|| Dependencies::of(&self.path))
                .origin_of(function),
            (None, None) => Origin::Runtime,
        }
    }

    /// A source that was edited after the build gets no stamp, so that no report quotes it.
    fn stamp_of(&mut self, file: Arc<str>) -> Option<FileStamp> {
        *self.stamps.entry(file).or_insert_with_key(|file| {
            let path = Path::new(&**file);
            FileStamp::of(path).filter(|_| modified(path) <= self.built)
        })
    }
}

/// The line at `address` of one of the functions there, which is known by its entry in the debug info.
fn line_at(lines: &Loader, address: u64, entry: Option<u64>) -> Option<u32> {
    let mut frames = lines.find_frames(address).ok()?;
    while let Some(frame) = frames.next().ok()? {
        if frame.dw_die_offset.map(|found| found.0.into_u64()) == entry {
            return frame.location?.line;
        }
    }
    None
}

/// A C++ name ends with the types of its parameters.
fn without_parameters(name: &str) -> &str {
    let Some(inside) = name.trim_end_matches(" const").strip_suffix(')') else { return name };
    let mut depth = 1;
    let opening = inside.rfind(|character| {
        depth += i32::from(character == ')') - i32::from(character == '(');
        depth == 0
    });
    opening.map_or(name, |opening| &name[..opening])
}
