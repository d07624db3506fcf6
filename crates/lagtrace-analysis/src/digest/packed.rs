//! A profile as the digest stores it: gzipped JSON.

use std::io::{BufReader, Read};

use flate2::bufread::GzDecoder;

use crate::{Profile, gzip};

/// No profile that lagtrace writes is this many times as large when it is unpacked.
const MAX_PACKING: u64 = 200;

pub(crate) struct Packed(pub Vec<u8>);

impl Packed {
    pub fn of(profile: &Profile) -> Self {
        Self(gzip::json(profile, 4))
    }

    pub fn unpack(&self) -> Option<Profile> {
        let json = BufReader::new(GzDecoder::new(&self.0[..]).take(self.bytes() * MAX_PACKING));
        serde_json::from_reader(json).ok().filter(Profile::is_sound)
    }

    pub fn bytes(&self) -> u64 {
        self.0.len() as u64
    }
}
