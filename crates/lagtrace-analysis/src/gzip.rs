//! Gzipped JSON, as the digest and the names of addresses are stored.

use std::io::BufWriter;

use flate2::Compression;
use flate2::write::GzEncoder;
use serde::Serialize;

/// `value` may have no map whose keys are not text. `level` is gzip's, from 1 to 9.
pub fn json(value: &impl Serialize, level: u32) -> Vec<u8> {
    let mut packer = BufWriter::new(GzEncoder::new(Vec::new(), Compression::new(level)));
    serde_json::to_writer(&mut packer, value).expect("it has only text keys");
    let packed =
        packer.into_inner().map_err(|error| error.into_error()).and_then(GzEncoder::finish);
    packed.expect("a vector takes all that is written")
}
