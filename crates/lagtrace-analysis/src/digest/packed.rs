//! A profile as the digest stores it: gzipped JSON.

use std::io::{BufReader, Read};

use flate2::Compression;
use flate2::bufread::GzDecoder;
use flate2::write::GzEncoder;

use crate::Profile;

/// No profile that lagtrace writes is this many times as large when it is unpacked.
const MAX_PACKING: u64 = 200;

pub(crate) struct Packed(pub Vec<u8>);

impl Packed {
    pub fn of(profile: &Profile) -> Self {
        let mut packer = std::io::BufWriter::new(GzEncoder::new(Vec::new(), Compression::new(4)));
        serde_json::to_writer(&mut packer, profile).expect("a profile has only text keys");
        let packed =
            packer.into_inner().map_err(|error| error.into_error()).and_then(GzEncoder::finish);
        Self(packed.expect("a vector takes all that is written"))
    }

    pub fn unpack(&self) -> Option<Profile> {
        let json = BufReader::new(GzDecoder::new(&self.0[..]).take(self.bytes() * MAX_PACKING));
        serde_json::from_reader(json).ok().filter(Profile::is_sound)
    }

    pub fn bytes(&self) -> u64 {
        self.0.len() as u64
    }
}
