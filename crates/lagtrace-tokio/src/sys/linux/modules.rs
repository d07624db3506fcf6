//! The executable and the shared libraries, as the dynamic loader has mapped them.
#![allow(unsafe_code)]

use std::ffi::{CStr, OsStr, c_int, c_void};
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

pub(super) struct Module {
    /// `None` for the executable.
    pub path: Option<PathBuf>,
    /// What loading added to the addresses in the file.
    pub bias: u64,
    pub segments: Vec<Segment>,
    pub eh_frame_hdr: Option<Range<u64>>,
    /// The calling thread's copy of the module's thread-local variables.
    pub thread_locals: Option<Range<u64>>,
}

pub(super) struct Segment {
    pub addresses: Range<u64>,
    pub executable: bool,
    pub writable: bool,
}

impl Module {
    /// The module that `address` lies in.
    pub fn at(address: u64) -> Option<Module> {
        let mut modules: Vec<Module> = Vec::new();
        // SAFETY: `push_module` expects this very type, and the pointer outlives the call.
        unsafe { libc::dl_iterate_phdr(Some(push_module), (&raw mut modules).cast()) };
        modules.into_iter().find(|module| module.segment_at(address).is_some())
    }

    pub fn segment_at(&self, address: u64) -> Option<&Segment> {
        self.segments.iter().find(|segment| segment.addresses.contains(&address))
    }
}

unsafe extern "C" fn push_module(
    info: *mut libc::dl_phdr_info,
    _: usize,
    list: *mut c_void,
) -> c_int {
    // SAFETY: the loader keeps `info` and what it points to valid during this call, and `list`
    // is the vector in `Module::at`.
    let (info, name, headers, list) = unsafe {
        let info = &*info;
        let name = if info.dlpi_name.is_null() { c"" } else { CStr::from_ptr(info.dlpi_name) };
        let headers = std::slice::from_raw_parts(info.dlpi_phdr, info.dlpi_phnum.into());
        (info, name, headers, &mut *list.cast::<Vec<Module>>())
    };
    let of_type = |kind| headers.iter().filter(move |header| header.p_type == kind);
    let addresses = |header: &libc::Elf64_Phdr| {
        let start = info.dlpi_addr.wrapping_add(header.p_vaddr);
        start..start + header.p_memsz
    };
    let thread_locals = info.dlpi_tls_data as u64;
    list.push(Module {
        path: (!list.is_empty()).then(|| OsStr::from_bytes(name.to_bytes()).into()),
        bias: info.dlpi_addr,
        segments: of_type(libc::PT_LOAD)
            .map(|header| Segment {
                addresses: addresses(header),
                executable: header.p_flags & libc::PF_X != 0,
                writable: header.p_flags & libc::PF_W != 0,
            })
            .collect(),
        eh_frame_hdr: of_type(libc::PT_GNU_EH_FRAME).next().map(addresses),
        thread_locals: of_type(libc::PT_TLS)
            .find(|_| thread_locals != 0)
            .map(|header| thread_locals..thread_locals + header.p_memsz),
    });
    0
}
