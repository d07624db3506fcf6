//! Asks the dynamic loader what it has mapped.

use std::ffi::{CStr, OsStr, c_int, c_void};
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;

use crate::{Module, Segment};

/// The executable comes first.
pub(crate) fn modules() -> Vec<Module> {
    let mut modules: Vec<Module> = Vec::new();
    // SAFETY: `push_module` expects this very type, and the pointer outlives the call.
    unsafe { libc::dl_iterate_phdr(Some(push_module), (&raw mut modules).cast()) };
    modules
}

/// The bytes in `range`, if that is a read-only part of the executable.
pub(crate) fn constants_of_executable(
    module: &Module,
    range: Range<usize>,
) -> Option<&'static [u8]> {
    let executable = modules().into_iter().next().filter(|first| first.bias == module.bias)?;
    let segment = executable.segment_at(range.start)?;
    if segment.writable || range.end > segment.addresses.end {
        return None;
    }
    // SAFETY: the range is mapped and constant, and the executable is never unloaded.
    Some(unsafe { std::slice::from_raw_parts(range.start as *const u8, range.len()) })
}

unsafe extern "C" fn push_module(
    info: *mut libc::dl_phdr_info,
    _: usize,
    list: *mut c_void,
) -> c_int {
    // SAFETY: the loader keeps `info` and what it points to valid during this call, and `list`
    // is the vector in `modules`.
    let (info, name, headers, list) = unsafe {
        let info = &*info;
        let name = if info.dlpi_name.is_null() { c"" } else { CStr::from_ptr(info.dlpi_name) };
        let headers = std::slice::from_raw_parts(info.dlpi_phdr, info.dlpi_phnum.into());
        (info, name, headers, &mut *list.cast::<Vec<Module>>())
    };
    let of_type = |kind| headers.iter().filter(move |header| header.p_type == kind);
    let addresses = |header: &libc::Elf64_Phdr| {
        let start = info.dlpi_addr.wrapping_add(header.p_vaddr) as usize;
        start..start + header.p_memsz as usize
    };
    let segment = |header: &libc::Elf64_Phdr| Segment {
        addresses: addresses(header),
        executable: header.p_flags & libc::PF_X != 0,
        writable: header.p_flags & libc::PF_W != 0,
    };
    let thread_locals = info.dlpi_tls_data as usize;
    list.push(Module {
        path: (!list.is_empty()).then(|| OsStr::from_bytes(name.to_bytes()).into()),
        bias: info.dlpi_addr as usize,
        segments: of_type(libc::PT_LOAD).map(segment).collect(),
        thread_locals: of_type(libc::PT_TLS)
            .find(|_| thread_locals != 0)
            .map(|header| thread_locals..thread_locals + header.p_memsz as usize),
        eh_frame_hdr: of_type(libc::PT_GNU_EH_FRAME).next().map(addresses),
        notes: of_type(libc::PT_NOTE).map(addresses).collect(),
        sealed: of_type(libc::PT_GNU_RELRO).next().map(addresses),
    });
    0
}
