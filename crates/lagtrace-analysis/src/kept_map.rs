//! A map that a trace keeps as a file of JSON pairs, gzipped or plain.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Read};

use flate2::bufread::GzDecoder;
use lagtrace_format::{Error, Folder};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::gzip;

const GZIP_MARK: [u8; 2] = [0x1f, 0x8b];

/// Empty if the file is missing, damaged or longer than `max_bytes`.
pub fn load<Key: DeserializeOwned + Ord, Value: DeserializeOwned>(
    folder: &Folder,
    name: &str,
    max_bytes: u64,
) -> BTreeMap<Key, Value> {
    let Some(mut file) = folder.kept(name).map(BufReader::new) else { return BTreeMap::new() };
    let is_packed = file.fill_buf().is_ok_and(|start| start.starts_with(&GZIP_MARK));
    let json: Box<dyn Read> =
        if is_packed { Box::new(GzDecoder::new(file)) } else { Box::new(file) };
    let pairs = serde_json::from_reader::<_, Vec<_>>(BufReader::new(json.take(max_bytes)));
    pairs.into_iter().flatten().collect()
}

pub fn store(
    folder: &Folder,
    name: &str,
    map: &BTreeMap<impl Serialize, impl Serialize>,
) -> Result<(), Error> {
    folder.keep(name, &serde_json::to_vec(&Vec::from_iter(map)).expect("it is plain data"))
}

/// For a map that would otherwise take much of the size cap.
pub fn store_packed(
    folder: &Folder,
    name: &str,
    map: &BTreeMap<impl Serialize, impl Serialize>,
) -> Result<(), Error> {
    folder.keep(name, &gzip::json(&Vec::from_iter(map), 2))
}
