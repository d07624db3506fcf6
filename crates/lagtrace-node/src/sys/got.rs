//! Redirects libuv's calls into the C library, through the global offset table of the executable
//! or library that holds libuv.

use std::ffi::{CStr, c_int, c_void};
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{LazyLock, Mutex, PoisonError};

use libc::{Elf64_Phdr, Elf64_Sym};

const PAGE: usize = 4096;

const DT_PLTRELSZ: usize = 2;
const DT_STRTAB: usize = 5;
const DT_SYMTAB: usize = 6;
const DT_RELA: usize = 7;
const DT_RELASZ: usize = 8;
const DT_JMPREL: usize = 23;
const DT_RELACOUNT: usize = 0x6fff_fff9;
const R_X86_64_GLOB_DAT: u32 = 6;
const R_X86_64_JUMP_SLOT: u32 = 7;

#[repr(C)]
struct Relocation {
    offset: usize,
    kind: u32,
    symbol: u32,
    addend: isize,
}

/// A loaded ELF file.
pub struct Object {
    base: usize,
    headers: &'static [Elf64_Phdr],
}

impl Object {
    /// The one that holds libuv.
    pub fn of_libuv() -> Option<&'static Self> {
        static OBJECT: LazyLock<Option<Object>> =
            LazyLock::new(|| Object::holding(super::imports::find(c"uv_run")? as usize));
        OBJECT.as_ref()
    }

    /// The one in which `address` lies.
    pub fn holding(address: usize) -> Option<Self> {
        type Search = (usize, Option<Object>);
        unsafe extern "C" fn visit(
            info: *mut libc::dl_phdr_info,
            _: usize,
            search: *mut c_void,
        ) -> c_int {
            // SAFETY: the loader describes a live object, and `search` is the local below.
            let ((address, found), info) = unsafe { (&mut *search.cast::<Search>(), &*info) };
            // SAFETY: the headers stay mapped as long as the object, and Node is never unloaded.
            let headers =
                unsafe { std::slice::from_raw_parts(info.dlpi_phdr, info.dlpi_phnum.into()) };
            *found = Some(Object { base: info.dlpi_addr as usize, headers })
                .filter(|it| it.holds(*address));
            found.is_some().into()
        }
        let mut search: Search = (address, None);
        // SAFETY: `visit` expects a `Search`.
        unsafe { libc::dl_iterate_phdr(Some(visit), (&raw mut search).cast()) };
        search.1
    }

    pub fn holds(&self, address: usize) -> bool {
        self.segments(libc::PT_LOAD).any(|segment| segment.contains(&address))
    }

    /// Where its static variables are.
    pub fn statics(&self) -> Option<Range<usize>> {
        let writable = self
            .headers
            .iter()
            .filter(|it| it.p_type == libc::PT_LOAD && it.p_flags & libc::PF_W != 0);
        writable.map(|header| self.span(header)).reduce(|first, last| first.start..last.end)
    }

    fn span(&self, header: &Elf64_Phdr) -> Range<usize> {
        let start = self.base + header.p_vaddr as usize;
        start..start + header.p_memsz as usize
    }

    fn segments(&self, kind: u32) -> impl Iterator<Item = Range<usize>> {
        self.headers
            .iter()
            .filter(move |header| header.p_type == kind)
            .map(|header| self.span(header))
    }

    fn dynamic_value(&self, tag: usize) -> Option<usize> {
        let mut entries = self.segments(libc::PT_DYNAMIC).next()?.step_by(16);
        // SAFETY: the dynamic segment is a mapped array of tags with values.
        entries
            .find_map(|at| Some(unsafe { *(at as *const [usize; 2]) }).filter(|it| it[0] == tag))
            .map(|it| it[1])
    }

    /// glibc makes these addresses absolute, and musl does not.
    fn dynamic_address(&self, tag: usize) -> Option<usize> {
        self.dynamic_value(tag)
            .map(|value| if value < self.base { self.base + value } else { value })
    }

    fn relocations(&self, address_tag: usize, size_tag: usize) -> &[Relocation] {
        match (self.dynamic_address(address_tag), self.dynamic_value(size_tag)) {
            // SAFETY: the loader has just used this table, which stays mapped.
            (Some(table), Some(bytes)) => unsafe {
                std::slice::from_raw_parts(table as *const _, bytes / size_of::<Relocation>())
            },
            _ => &[],
        }
    }

    /// The table entries through which the object calls `name`.
    fn slots(&self, name: &CStr) -> Option<Vec<usize>> {
        let symbols = self.dynamic_address(DT_SYMTAB)? as *const Elf64_Sym;
        let names = self.dynamic_address(DT_STRTAB)?;
        // SAFETY: a relocation's symbol is in the symbol table, and its name in the string table.
        let name_of = |it: &Relocation| unsafe {
            CStr::from_ptr(
                (names + (*symbols.add(it.symbol as usize)).st_name as usize) as *const _,
            )
        };
        let nameless = self.dynamic_value(DT_RELACOUNT).unwrap_or(0);
        let slots = (self.relocations(DT_RELA, DT_RELASZ).iter().skip(nameless))
            .chain(self.relocations(DT_JMPREL, DT_PLTRELSZ))
            .filter(|it| {
                matches!(it.kind, R_X86_64_GLOB_DAT | R_X86_64_JUMP_SLOT) && name_of(it) == name
            });
        Some(slots.map(|it| self.base + it.offset).collect())
    }

    fn store(&self, slot: usize, value: usize) -> bool {
        let page = slot / PAGE;
        let is_sealed = self
            .segments(libc::PT_GNU_RELRO)
            .any(|it| (it.start / PAGE..it.end / PAGE).contains(&page));
        let protect = |access| {
            // SAFETY: the page holds only data, and never stops being readable.
            !is_sealed || unsafe { libc::mprotect((page * PAGE) as *mut _, PAGE, access) } == 0
        };
        if !protect(libc::PROT_READ | libc::PROT_WRITE) {
            return false;
        }
        // SAFETY: a slot is an aligned word, now writable. Other threads see one value or the other.
        unsafe { AtomicUsize::from_ptr(slot as *mut usize) }.store(value, Ordering::Release);
        protect(libc::PROT_READ);
        true
    }
}

/// One lock serves all redirects, because they share pages.
static PATCHING: Mutex<()> = Mutex::new(());

/// One function of the C library that is redirected while any loop is being recorded.
pub struct Redirect {
    name: &'static CStr,
    original: AtomicUsize,
    /// Changed only under `PATCHING`.
    users: AtomicUsize,
}

/// Keeps a function redirected.
pub struct Redirected(&'static Redirect);

impl Redirect {
    pub const fn new(name: &'static CStr) -> Self {
        Self { name, original: AtomicUsize::new(0), users: AtomicUsize::new(0) }
    }

    /// The function that the hook must call. It is set before the hook can run, and stays set.
    #[inline]
    pub fn original(&self) -> usize {
        self.original.load(Ordering::Acquire)
    }

    /// # Safety
    /// `hook` must be a function with the signature of the one it replaces.
    pub unsafe fn to(&'static self, hook: usize) -> Option<Redirected> {
        let _patching = PATCHING.lock().unwrap_or_else(PoisonError::into_inner);
        if self.users.load(Ordering::Relaxed) == 0 {
            let object = Object::of_libuv()?;
            let slots = object.slots(self.name).filter(|slots| !slots.is_empty())?;
            // SAFETY: slots are mapped words.
            let mut targets = slots.iter().map(|&slot| unsafe { *(slot as *const usize) });
            // A slot that is not bound yet leads to the loader, which would undo the redirect.
            let original = targets.find(|&target| target != hook && !object.holds(target));
            // SAFETY: the name is terminated.
            let next = || unsafe { libc::dlsym(libc::RTLD_NEXT, self.name.as_ptr()) } as usize;
            self.original.store(
                Some(original.unwrap_or_else(next)).filter(|&it| it != 0)?,
                Ordering::Release,
            );
            slots.iter().all(|&slot| object.store(slot, hook)).then_some(())?;
        }
        self.users.fetch_add(1, Ordering::Relaxed);
        Some(Redirected(self))
    }
}

impl Drop for Redirected {
    fn drop(&mut self) {
        let _patching = PATCHING.lock().unwrap_or_else(PoisonError::into_inner);
        if self.0.users.fetch_sub(1, Ordering::Relaxed) == 1
            && let Some(object) = Object::of_libuv()
        {
            for slot in object.slots(self.0.name).unwrap_or_default() {
                object.store(slot, self.0.original());
            }
        }
    }
}
