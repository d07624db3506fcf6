//! Takes arbitrary bytes, as the files of a trace, through the reader, the analysis and the reports.
#![no_main]

use std::io::sink;

use lagtrace_analysis::format::Folder;
use lagtrace_analysis::{Analyzer, Options, Weight};
use lagtrace_report::export::{folded, json};

/// Stands between two files in the input. A file's first byte chooses its name.
const SEPARATOR: &[u8] = b"<file>";
const NAMES: [&str; 8] = [
    "a.0.events",
    "a.0.notes",
    "a.0.samples",
    "a.1.events",
    "b.0.events",
    "b.0.notes",
    "b.2.events",
    "kept-digest.json",
];

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let scratch = tempfile::tempdir().unwrap();
    let folder = Folder::create(&scratch.path().join("trace"), u64::MAX).unwrap();
    let mut rest = input;
    while let Some((&choice, after)) = rest.split_first() {
        let end = after.windows(SEPARATOR.len()).position(|it| it == SEPARATOR);
        let name = NAMES[usize::from(choice) % NAMES.len()];
        std::fs::write(folder.path().join(name), &after[..end.unwrap_or(after.len())]).unwrap();
        rest = end.map_or(&[], |end| &after[end + SEPARATOR.len()..]);
    }
    if let Ok(analyzer) = Analyzer::open(folder, Options::default()) {
        let profile = analyzer.finish();
        json::write(&profile, &mut sink()).unwrap();
        folded::write(&profile, Weight::Delay, &mut sink()).unwrap();
        lagtrace_report::findings::find(&profile);
    }
});
