//! A segment file mapped into memory, so that what is stored outlives the process.
#![allow(unsafe_code)]

use std::fs::File;
use std::io::{self, ErrorKind, Write};
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering};

use memmap2::{MmapMut, MmapOptions};

use super::bus_errors::Guard;
use crate::layout::*;
use crate::sys::Lock;
use crate::{Folder, SegmentFile, sys};

const FIRST_STEP: usize = 8 << 10;
const LARGEST_STEP: usize = 64 << 10;

pub struct Mapping {
    file: File,
    /// Declared before the map, so that it is dropped first.
    guard: Guard,
    map: MmapMut,
    /// Bytes that hold whole records.
    used: usize,
    /// Bytes that the file has disk blocks for. A store beyond them could raise `SIGBUS`.
    reserved: usize,
}

impl Mapping {
    /// Creates a blank segment with room for `reserved` bytes, which can grow to `capacity`.
    pub fn create(
        folder: &Folder,
        name: &SegmentFile,
        reserved: usize,
        capacity: usize,
    ) -> io::Result<Self> {
        let file = folder.create_segment(name)?;
        // The lock tells readers that the writer lives. Without locks they take it for dead.
        let _ = crate::sys::lock(&file, Lock::Exclusive);
        sys::keep_blocks_in_place(&file);
        // SAFETY: the file is new and private, and only the reserved part of the mapping is touched.
        // The guard deals with a page that goes missing all the same.
        let map = unsafe { MmapOptions::new().len(capacity).map_mut(&file) };
        let created = map.and_then(|map| {
            let guard = Guard::new(map.as_ptr_range());
            let mut mapping = Self { file, guard, map, used: 0, reserved: 0 };
            mapping.reserve(reserved.max(HEADER_BYTES))?;
            Ok(mapping)
        });
        created.inspect_err(|_| drop(std::fs::remove_file(folder.path_of(name))))
    }

    /// Makes a blank segment into one that is in use.
    pub fn write_header(&mut self) {
        self.map[..VERSION_AT].copy_from_slice(MAGIC);
        self.map[VERSION_AT..STATE_AT].copy_from_slice(&VERSION.to_le_bytes());
        self.used = HEADER_BYTES;
    }

    pub fn reserved(&self) -> usize {
        self.reserved
    }

    #[inline]
    pub fn used(&self) -> usize {
        self.used
    }

    /// Makes room for `bytes` more.
    pub fn reserve(&mut self, bytes: usize) -> io::Result<()> {
        static ZEROS: [u8; LARGEST_STEP] = [0; LARGEST_STEP];
        if self.guard.has_tripped() {
            return Err(ErrorKind::StorageFull.into());
        }
        while self.used + bytes > self.reserved {
            let step = self.reserved.clamp(FIRST_STEP, LARGEST_STEP);
            if self.reserved + step > self.map.len().min(sys::file_size_limit()) {
                return Err(ErrorKind::FileTooLarge.into());
            }
            sys::allocate(&self.file, self.reserved, step)?;
            self.file.write_all(&ZEROS[..step])?;
            sys::prefault(&self.map, self.reserved, step);
            self.reserved += step;
        }
        Ok(())
    }

    /// Appends one record. Its room must have been [reserved](Self::reserve).
    #[inline(always)]
    pub fn append_record(&mut self, fill: impl FnOnce(&mut RecordBytes)) {
        if let Some(bytes) = self.map[..self.reserved][self.used..].first_chunk_mut() {
            let mut record = RecordBytes { bytes, length: 0 };
            fill(&mut record);
            self.used += record.length;
        }
    }

    /// Appends bytes that were [reserved](Self::reserve).
    pub fn append_bytes(&mut self, bytes: &[u8]) {
        self.map[self.used..][..bytes.len()].copy_from_slice(bytes);
        self.used += bytes.len();
    }

    /// Shows readers all that was appended.
    #[inline]
    pub fn commit(&mut self) {
        let used = self.used as u64;
        self.header_word(COMMITTED_AT).store(used.to_le(), Ordering::Release);
    }

    pub fn set_dropped(&mut self, events: u64) {
        self.header_word(DROPPED_AT).store(events.to_le(), Ordering::Relaxed);
    }

    pub fn set_state(&mut self, state: u32) {
        // SAFETY: as in `header_word`.
        let field = unsafe { AtomicU32::from_ptr(self.map.as_mut_ptr().add(STATE_AT).cast()) };
        field.store(state.to_le(), Ordering::Release);
    }

    /// Gives back the room that was not used.
    pub fn seal(self) {
        let _ = self.file.set_len(self.used as u64);
        // A forked child may still hold the file open.
        let _ = crate::sys::lock(&self.file, Lock::Release);
    }

    #[inline]
    fn header_word(&mut self, offset: usize) -> &AtomicU64 {
        // SAFETY: the header is reserved, its fields are aligned within the page, and the borrow
        // of `self` keeps other access away.
        unsafe { AtomicU64::from_ptr(self.map.as_mut_ptr().add(offset).cast()) }
    }
}

/// The room for one record.
pub struct RecordBytes<'a> {
    bytes: &'a mut [u8; MAX_RECORD_BYTES],
    length: usize,
}

impl RecordBytes<'_> {
    #[inline(always)]
    pub fn byte(&mut self, byte: u8) {
        // The remainder changes nothing, and spares a bounds check.
        self.bytes[self.length % MAX_RECORD_BYTES] = byte;
        self.length += 1;
    }

    /// Writes a count of bytes, and then the fields that it counts.
    #[inline(always)]
    pub fn sized(&mut self, fields: &[u64]) {
        let count_at = self.length;
        self.byte(0);
        fields.iter().for_each(|&field| self.number(field));
        self.bytes[count_at % MAX_RECORD_BYTES] = (self.length - count_at - 1) as u8;
    }

    #[inline(always)]
    pub fn number(&mut self, mut number: u64) {
        while number >= 0x80 {
            self.byte(number as u8 | 0x80);
            number >>= 7;
        }
        self.byte(number as u8);
    }
}
