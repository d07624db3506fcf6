//! The executable and the shared libraries, as the dynamic loader has mapped them.

use std::ops::Range;
use std::path::PathBuf;

use crate::memory;

/// A loaded ELF file.
#[derive(Clone)]
pub struct Module {
    /// `None` for the executable.
    pub path: Option<PathBuf>,
    /// What loading added to the addresses in the file.
    pub bias: usize,
    /// What is mapped, in the order of the addresses.
    pub segments: Vec<Segment>,
    /// The thread-local variables of the thread that asked for the module.
    pub thread_locals: Option<Range<usize>>,
    pub(crate) eh_frame_hdr: Option<Range<usize>>,
    pub(crate) notes: Vec<Range<usize>>,
    /// What the loader has made read-only after relocating it.
    #[cfg_attr(not(target_os = "linux"), allow(dead_code))]
    pub(crate) sealed: Option<Range<usize>>,
}

/// A mapped part of a module.
#[derive(Clone)]
pub struct Segment {
    /// Where it is.
    pub addresses: Range<usize>,
    /// Whether it holds code.
    pub executable: bool,
    /// Whether it holds variables.
    pub writable: bool,
}

impl Module {
    /// Whether `address` lies in it.
    pub fn holds(&self, address: usize) -> bool {
        self.segment_at(address).is_some()
    }

    /// The segment that `address` lies in.
    pub fn segment_at(&self, address: usize) -> Option<&Segment> {
        self.segments.iter().find(|segment| segment.addresses.contains(&address))
    }

    /// Where its static variables are.
    pub fn statics(&self) -> Option<Range<usize>> {
        let writable = self.segments.iter().filter(|segment| segment.writable);
        writable
            .map(|segment| segment.addresses.clone())
            .reduce(|first, last| first.start..last.end)
    }

    /// The linker's hash of the file, in hexadecimal. It is read from memory, since the file may have
    /// been replaced, and one note is not worth linking an ELF reader into the program for.
    pub fn build_id(&self) -> Option<String> {
        const BUILD_ID: usize = 3;
        for notes in self.notes.iter().cloned().map(memory::copy) {
            let mut rest = &notes[..];
            while let Some((header, body)) = rest.split_first_chunk::<12>() {
                let field = |index: usize| u32::from_ne_bytes(header.as_chunks().0[index]) as usize;
                let (owner, body) = body.split_at_checked(field(0).next_multiple_of(4))?;
                let (value, after) = body.split_at_checked(field(1).next_multiple_of(4))?;
                if field(2) == BUILD_ID && owner == b"GNU\0" {
                    return Some(
                        value[..field(1)].iter().map(|byte| format!("{byte:02x}")).collect(),
                    );
                }
                rest = after;
            }
        }
        None
    }
}
