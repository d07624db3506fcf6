//! A map that a trace keeps as a file of JSON pairs.

use std::collections::BTreeMap;
use std::io::{BufReader, Read};

use lagtrace_format::{Error, Folder};
use serde::Serialize;
use serde::de::DeserializeOwned;

/// Empty if the file is missing, damaged or longer than `max_bytes`.
pub fn load<Key: DeserializeOwned + Ord, Value: DeserializeOwned>(
    folder: &Folder,
    name: &str,
    max_bytes: u64,
) -> BTreeMap<Key, Value> {
    let file = folder.kept(name).map(|file| BufReader::new(file.take(max_bytes)));
    let pairs: Option<Vec<(Key, Value)>> = file.and_then(|file| serde_json::from_reader(file).ok());
    pairs.into_iter().flatten().collect()
}

pub fn store(
    folder: &Folder,
    name: &str,
    map: &BTreeMap<impl Serialize, impl Serialize>,
) -> Result<(), Error> {
    folder.keep(name, &serde_json::to_vec(&Vec::from_iter(map)).expect("it is plain data"))
}
