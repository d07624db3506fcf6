//! Names the frames of a stack, from a binary's debug info or else its symbol table.

use std::path::{Path, PathBuf};

use addr2line::Loader;
use lagtrace_recorder::{Origin, Site};
use rustc_hash::FxHashMap;

use super::modules::Module;
use super::rust_symbol::Dependencies;
use super::snapshot::Snapshot;
use super::unwind::Unwinder;
use crate::works::function_name;
use lagtrace_recorder::format::cargo;

/// A computing loop can be sampled at any of its instructions, so the cache starts over at this size.
const MAX_CACHED_ADDRESSES: usize = 20_000;

/// In the name of a frame that has no symbol.
const OFFSET_MARK: &str = "+0x";

#[derive(Default)]
pub(crate) struct Symbols {
    unwinder: Unwinder,
    binaries: FxHashMap<Option<PathBuf>, Binary>,
    cache: FxHashMap<u64, Vec<Site>>,
}

impl Symbols {
    /// The frames of a stack, inlined ones included, innermost first.
    pub fn frames(&mut self, snapshot: &Snapshot) -> Vec<Site> {
        if self.cache.len() > MAX_CACHED_ADDRESSES {
            self.cache.clear();
        }
        let mut frames = Vec::new();
        for address in self.unwinder.unwind(snapshot) {
            frames.extend_from_slice(self.cache.entry(address).or_insert_with(|| {
                let Some(module) = Module::at(address) else { return Vec::new() };
                let binary = self
                    .binaries
                    .entry(module.path.clone())
                    .or_insert_with(|| Binary::open(&module));
                binary.frames(&module, address - module.bias)
            }));
        }
        frames
    }
}

struct Binary {
    name: String,
    /// `None` if the file cannot be read, as for the vDSO.
    loader: Option<Loader>,
    /// Read only if a function has no debug info.
    dependencies: Option<Dependencies>,
}

impl Binary {
    fn open(module: &Module) -> Self {
        let path = module.path.clone().or_else(|| std::env::current_exe().ok()).unwrap_or_default();
        // An executable that was rebuilt or deleted while it runs can still be read through /proc.
        let gone = module.path.is_none() && !path.exists();
        Self {
            name: path.file_name().unwrap_or_default().to_string_lossy().into_owned(),
            loader: Loader::new(if gone { Path::new("/proc/self/exe") } else { &path }).ok(),
            dependencies: None,
        }
    }

    fn frames(&mut self, module: &Module, address: u64) -> Vec<Site> {
        let mut frames = self.debug_frames(address).unwrap_or_default();
        let outermost = frames.pop().unwrap_or_default();
        // The symbol has the function's whole path, which slim debug info leaves out.
        let symbol = self.loader.as_ref().and_then(|loader| loader.find_symbol(address));
        frames.push(match symbol.map(|symbol| addr2line::demangle_auto(symbol.into(), None)) {
            Some(symbol) => outermost.named(function_name(&symbol)),
            None if outermost.function.is_some() => outermost,
            None => outermost.named(&format!("{}{OFFSET_MARK}{address:x}", self.name)),
        });
        for frame in &mut frames {
            frame.origin = self.origin_of(module, frame);
        }
        frames
    }

    fn debug_frames(&self, address: u64) -> Option<Vec<Site>> {
        let mut found = self.loader.as_ref()?.find_frames(address).ok()?;
        let mut frames = Vec::new();
        while let Some(frame) = found.next().ok()? {
            let place =
                frame.location.and_then(|at| Some(Site::at(at.file?, at.line.unwrap_or(0))));
            // Bare line tables call the body of each `async fn` "{async_fn#0}", which tells nothing.
            let function = frame.function.as_ref().and_then(|function| function.demangle().ok());
            let function = function.filter(|name| !name.starts_with('{')).unwrap_or_default();
            frames.push(place.unwrap_or_default().named(function_name(&function)));
        }
        Some(frames)
    }

    fn origin_of(&mut self, module: &Module, frame: &Site) -> Origin {
        let is_system = ["libc.", "libm.", "libgcc_s.", "libpthread.", "ld-", "linux-vdso."]
            .iter()
            .any(|prefix| self.name.starts_with(prefix));
        match (&frame.file, &frame.function) {
            _ if module.path.is_some() && is_system => Origin::Runtime,
            _ if module.path.is_some() => Origin::Library,
            (Some(file), _) => cargo::origin_of(file),
            (None, Some(function)) if function.contains(OFFSET_MARK) => Origin::Library,
            (None, Some(function)) => self
                .dependencies
                .get_or_insert_with(|| Dependencies::of(module))
                .origin_of(function),
            (None, None) => Origin::Runtime,
        }
    }
}
