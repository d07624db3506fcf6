//! The functions and lines of one binary.

use std::cell::OnceCell;
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use addr2line::Loader;
use lagtrace_format::{FileStamp, Origin, Site, cargo};

use super::files;
use super::owners::Dependencies;
use super::table::SymbolTable;

pub struct Binary {
    symbols: SymbolTable,
    /// Takes tens of megabytes for a program such as Node, so it is read only for lines.
    debug_info: OnceCell<Option<Loader>>,
    path: PathBuf,
    built: Option<SystemTime>,
    stamps: HashMap<Arc<str>, Option<FileStamp>>,
    /// Read only if a function has no debug info.
    dependencies: Option<Dependencies>,
}

fn modified(path: &Path) -> Option<SystemTime> {
    path.metadata().and_then(|metadata| metadata.modified()).ok()
}

impl Binary {
    pub fn open(recorded: &Site) -> Option<Self> {
        let path = files::with_names(recorded)?;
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

    fn debug_frames(&self, offset: u64) -> Option<Vec<Site>> {
        let loader = self.debug_info.get_or_init(|| Loader::new(&self.path).ok()).as_ref()?;
        let mut found = loader.find_frames(offset).ok()?;
        let mut sites = Vec::new();
        while let Some(frame) = found.next().ok()? {
            let place =
                frame.location.and_then(|at| Some(Site::at(at.file?, at.line.unwrap_or(0))));
            // Bare line tables call the body of each `async fn` "{async_fn#0}", which tells nothing.
            let function = frame.function.as_ref().and_then(|function| function.demangle().ok());
            let function = function.filter(|name| !name.starts_with('{')).unwrap_or_default();
            sites.push(place.unwrap_or_default().named(cargo::function_name(&function)));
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
