//! Reads one segment file a block at a time, also while it grows.

use std::io::{Read, Seek, SeekFrom};
use std::path::PathBuf;

use super::bytes::Bytes;
use super::decode::Decoder;
use super::head::{Header, Preamble};
use crate::folder::open_regular;
use crate::layout::*;
use crate::{Names, Record};

const BLOCK_BYTES: u64 = 64 << 10;
const LONGEST_RECORD: usize = MAX_RECORD_BYTES + MAX_TEXT_BYTES;

/// Why reading stopped.
pub enum Stop {
    /// This record is the first at or after the limit.
    Reached(Record),
    /// All that is committed has been read.
    Drained,
    /// The rest is unreadable.
    Damaged,
    /// The file was deleted.
    Gone,
}

pub enum Unopened {
    /// The writer has not got as far as the preamble, or was killed before it did.
    Blank,
    Damaged,
    Gone,
    NewerVersion(u32),
}

/// Holds no file open between blocks, as a trace may have thousands of loops.
pub struct SegmentReader {
    pub path: PathBuf,
    pub header: Header,
    decoder: Decoder,
    block: Vec<u8>,
    /// Of the block, the bytes that are decoded.
    decoded: usize,
    /// Of the file, the bytes that have been fetched.
    fetched: u64,
    /// The file is shorter than its header says.
    cut: bool,
}

impl SegmentReader {
    /// `shift` is added to every time in it.
    pub fn open(path: PathBuf, shift: i64) -> Result<(Self, Preamble), Unopened> {
        let mut head = Vec::with_capacity(HEADER_BYTES + Preamble::MAX_BYTES);
        let file = open_regular(&path).map_err(|_| Unopened::Gone)?;
        file.take(head.capacity() as u64).read_to_end(&mut head).map_err(|_| Unopened::Damaged)?;
        if head.iter().take(HEADER_BYTES).all(|&byte| byte == 0) {
            return Err(Unopened::Blank);
        }
        let (header, rest) = head.split_first_chunk().ok_or(Unopened::Damaged)?;
        let header = Header::parse(header).ok_or(Unopened::Damaged)?;
        if header.version > VERSION {
            return Err(Unopened::NewerVersion(header.version));
        } else if header.committed == 0 {
            return Err(Unopened::Blank);
        }
        let mut rest = Bytes(rest);
        let preamble = Preamble::parse(&mut rest, header.version).ok_or(Unopened::Damaged)?;
        let preamble = preamble.shifted(shift);
        let fetched = (head.len() - rest.0.len()) as u64;
        let decoder = Decoder::starting_at(preamble.time);
        let block = Vec::new();
        Ok((Self { path, header, decoder, block, decoded: 0, fetched, cut: false }, preamble))
    }

    /// The time of the last record decoded.
    pub fn time(&self) -> u64 {
        self.decoder.time()
    }

    /// Visits the records before `limit`.
    #[inline(always)]
    pub fn read_until(
        &mut self,
        limit: u64,
        names: &mut Names,
        visit: &mut impl FnMut(Record, &mut Names),
    ) -> Stop {
        loop {
            let mut bytes = Bytes(&self.block[self.decoded..]);
            // A record may straddle two blocks, but not the committed end.
            let spare = if self.fetched < self.header.committed { LONGEST_RECORD } else { 0 };
            while bytes.0.len() > spare {
                match self.decoder.step(&mut bytes, limit, names, visit) {
                    Some(Some(record)) => {
                        self.decoded = self.block.len() - bytes.0.len();
                        return Stop::Reached(record);
                    }
                    Some(None) => {}
                    None => return Stop::Damaged,
                }
            }
            self.decoded = self.block.len() - bytes.0.len();
            if let Err(stop) = self.fetch() {
                return stop;
            }
        }
    }

    fn fetch(&mut self) -> Result<(), Stop> {
        self.block.drain(..std::mem::take(&mut self.decoded));
        if self.fetched >= self.header.committed && self.cut {
            return Err(Stop::Damaged);
        }
        let mut file = open_regular(&self.path).map_err(|_| Stop::Gone)?;
        if self.fetched >= self.header.committed {
            let mut header = [0; HEADER_BYTES];
            file.read_exact(&mut header).map_err(|_| Stop::Damaged)?;
            self.header = Header::parse(&header).ok_or(Stop::Damaged)?;
        }
        let wanted = self.header.committed.saturating_sub(self.fetched).min(BLOCK_BYTES);
        if wanted == 0 {
            self.block = Vec::new();
            return Err(Stop::Drained);
        }
        self.block.reserve_exact(wanted as usize);
        let got = file
            .seek(SeekFrom::Start(self.fetched))
            .and_then(|_| file.take(wanted).read_to_end(&mut self.block))
            .map_err(|_| Stop::Damaged)? as u64;
        self.fetched += got;
        if got < wanted {
            (self.cut, self.header.committed) = (true, self.fetched);
        }
        Ok(())
    }
}
