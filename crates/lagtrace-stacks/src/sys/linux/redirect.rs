//! Redirects one module's calls into the C library, through its global offset table.

use std::ffi::CStr;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, PoisonError};

use plt_rs::DynamicLibrary;

use crate::Module;
use crate::processor::linux::{IMPORT_RELOCATIONS, RELATIVE_RELOCATION};

/// One lock serves all redirects, because they share pages.
static PATCHING: Mutex<()> = Mutex::new(());

/// One function of the C library, which is redirected while any [`Redirected`] of it exists.
pub struct Redirect {
    name: &'static CStr,
    original: AtomicUsize,
    /// Changed only under `PATCHING`.
    users: AtomicUsize,
}

/// Keeps a function redirected.
pub struct Redirected {
    redirect: &'static Redirect,
    module: Module,
}

impl Redirect {
    /// For the function of that name.
    pub const fn new(name: &'static CStr) -> Self {
        Self { name, original: AtomicUsize::new(0), users: AtomicUsize::new(0) }
    }

    /// The function that the hook must call. It is set before the hook can run, and stays set.
    #[inline]
    pub fn original(&self) -> usize {
        self.original.load(Ordering::Acquire)
    }

    /// Sends the calls of `module` to `hook`. `None` if it does not import the function.
    ///
    /// # Safety
    /// `hook` must be a function with the signature of the one it replaces, and `module` must stay
    /// loaded. Every call on one `Redirect` must name the same two.
    pub unsafe fn to(&'static self, module: &Module, hook: usize) -> Option<Redirected> {
        let _patching = PATCHING.lock().unwrap_or_else(PoisonError::into_inner);
        if self.users.load(Ordering::Relaxed) == 0 {
            let slots = slots(module, self.name).filter(|slots| !slots.is_empty())?;
            // SAFETY: slots are mapped words.
            let mut targets = slots.iter().map(|&slot| unsafe { *(slot as *const usize) });
            // A slot that is not bound yet leads to the loader, which would undo the redirect.
            let bound = targets.find(|&target| target != hook && !module.holds(target));
            // SAFETY: the name is terminated.
            let next = || unsafe { libc::dlsym(libc::RTLD_NEXT, self.name.as_ptr()) } as usize;
            let original = bound.unwrap_or_else(next);
            if original == 0 {
                return None;
            }
            self.original.store(original, Ordering::Release);
            if !slots.iter().all(|&slot| store(module, slot, hook)) {
                return None;
            }
        }
        self.users.fetch_add(1, Ordering::Relaxed);
        Some(Redirected { redirect: self, module: module.clone() })
    }
}

impl Drop for Redirected {
    fn drop(&mut self) {
        let _patching = PATCHING.lock().unwrap_or_else(PoisonError::into_inner);
        if self.redirect.users.fetch_sub(1, Ordering::Relaxed) == 1 {
            for slot in slots(&self.module, self.redirect.name).unwrap_or_default() {
                store(&self.module, slot, self.redirect.original());
            }
        }
    }
}

/// Changes the addresses among a module's constants, such as those in a vtable, for which
/// `replacement` gives another. Says how many it has changed.
///
/// # Safety
/// The module must stay loaded, and each new address must do for all that the old one was used for.
pub unsafe fn replace_constants(
    module: &Module,
    replacement: impl Fn(usize) -> Option<usize>,
) -> usize {
    const WORD: usize = size_of::<usize>();
    let _patching = PATCHING.lock().unwrap_or_else(PoisonError::into_inner);
    let Some(sealed) = &module.sealed else { return 0 };
    let start = sealed.start.next_multiple_of(WORD);
    let words = crate::memory::copy_words(start, sealed.end.saturating_sub(start) / WORD);
    let slots = (start..).step_by(WORD).zip(words);
    slots
        .filter(|&(slot, old)| replacement(old).is_some_and(|new| store(module, slot, new)))
        .count()
}

/// The table entries through which `module` calls `name`.
fn slots(module: &Module, name: &CStr) -> Option<Vec<usize>> {
    let loaded = plt_rs::collect_modules().into_iter().find(|other| other.addr() == module.bias)?;
    let library = DynamicLibrary::initialize(loaded).ok()?;
    let (symbols, name) = (library.symbols()?, name.to_str().ok()?);
    let data = library.addend_relocs().map_or(&[][..], |table| table.entries());
    let calls = library.plt_rela().map_or(&[][..], |table| table.entries());
    // Megabytes of relocations without a name come first, and are best left on the disk.
    let named = &data[data.partition_point(|entry| entry.symbol_type() == RELATIVE_RELOCATION)..];
    let imports =
        named.iter().chain(calls).filter(|entry| IMPORT_RELOCATIONS.contains(&entry.symbol_type()));
    let matching = imports.filter(|entry| {
        let found = symbols.resolve_name(entry.symbol_index() as usize, library.string_table());
        found.is_some_and(|found| found == name)
    });
    Some(matching.map(|entry| module.bias + entry.r_offset as usize).collect())
}

/// `plt_rs::patch` would leave the page read-only even where the loader still has to write to it.
fn store(module: &Module, slot: usize, value: usize) -> bool {
    // SAFETY: the call has no precondition.
    let page_bytes = unsafe { libc::sysconf(libc::_SC_PAGESIZE) } as usize;
    let page = slot / page_bytes;
    let is_sealed = module
        .sealed
        .as_ref()
        .is_some_and(|range| (range.start / page_bytes..range.end / page_bytes).contains(&page));
    let protect = |access| {
        // SAFETY: the page holds only data, and never stops being readable.
        !is_sealed || unsafe { libc::mprotect((page * page_bytes) as _, page_bytes, access) } == 0
    };
    if !protect(libc::PROT_READ | libc::PROT_WRITE) {
        return false;
    }
    // SAFETY: a slot is an aligned word, now writable. Other threads see one value or the other.
    unsafe { AtomicUsize::from_ptr(slot as *mut usize) }.store(value, Ordering::Release);
    protect(libc::PROT_READ);
    true
}
