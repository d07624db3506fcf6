//! Takes arbitrary bytes, as the files of a trace, through the reader, the analysis and the reports.
#![no_main]

use std::io::{Write, sink};

use flate2::Compression;
use flate2::write::GzEncoder;
use lagtrace_analysis::format::Folder;
use lagtrace_analysis::{Analyzer, MILLISECOND, Options, Weight};
use lagtrace_report::export::{folded, json};

/// Stands between two files in the input. A file's first byte chooses its name.
const SEPARATOR: &[u8] = b"<file>";
const NAMES: [&str; 12] = [
    "a.0.events",
    "a.0.notes",
    "a.0.samples",
    "a.0.requests",
    "a.1.events",
    "b.0.events",
    "b.0.notes",
    "b.0.requests",
    "b.2.events",
    "kept-digest.json",
    "kept-digest",
    PROFILE,
];
/// A digest's profiles are gzipped, which no mutation survives. So this one is packed into a digest.
const PROFILE: &str = "profile";

fn digest_around(profile: &[u8]) -> Vec<u8> {
    let mut packer = GzEncoder::new(Vec::new(), Compression::none());
    packer.write_all(profile).unwrap();
    let packed = packer.finish().unwrap();
    let bytes = packed.len();
    let windows = format!("[[0,250000000,{bytes}],[250000000,500000000,{bytes}]]");
    let index =
        format!(r#"{{"version":2,"origin":0,"clocks":[],"bytes":{bytes},"windows":{windows}}}"#);
    [index.as_bytes(), b"\n", &packed, &packed, &packed].concat()
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let scratch = tempfile::tempdir().unwrap();
    let folder = Folder::create(&scratch.path().join("trace"), u64::MAX).unwrap();
    let mut rest = input;
    while let Some((&choice, after)) = rest.split_first() {
        let end = after.windows(SEPARATOR.len()).position(|bytes| bytes == SEPARATOR);
        let bytes = &after[..end.unwrap_or(after.len())];
        match NAMES[usize::from(choice) % NAMES.len()] {
            PROFILE => folder.keep("digest", &digest_around(bytes)).unwrap(),
            name => std::fs::write(folder.path().join(name), bytes).unwrap(),
        }
        rest = end.map_or(&[], |end| &after[end + SEPARATOR.len()..]);
    }
    let range =
        Options { from: 100 * MILLISECOND, to: Some(600 * MILLISECOND), ..Options::default() };
    for options in [Options::default(), range] {
        if let Ok(analyzer) = Analyzer::open(folder.clone(), options) {
            let profile = analyzer.finish();
            json::write(&profile, &mut sink()).unwrap();
            folded::write(&profile, Weight::Delay, &mut sink()).unwrap();
        }
    }
});
