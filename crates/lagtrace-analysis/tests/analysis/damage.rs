//! A damaged trace gives its intact part or a clear error.

use std::fs;

use lagtrace_analysis::{Analyzer, Options, Profile};
use lagtrace_format::{Event, Folder, kind};
use lagtrace_report::export::{folded, json};
use proptest::prelude::*;

use crate::{LoopScript, MS, Trace, line, seeded};

const CALLBACKS: u64 = 20;

fn sample_trace() -> (Trace, std::path::PathBuf) {
    let trace = Trace::new();
    let mut script = LoopScript::new(&trace.folder);
    script.late_timer("app.js").event(Event::Usage { cpu: MS, runnable: 0 });
    (0..CALLBACKS).for_each(|_| _ = script.turn().run(kind::IMMEDIATE, &line(30), MS));
    script.finish();
    let segment = trace.folder.path_of(&trace.folder.segments().unwrap()[0]);
    (trace, segment)
}

/// Takes a trace all the way to its reports.
fn read(trace: &Trace) -> Result<Profile, lagtrace_analysis::Error> {
    let profile = Analyzer::open(Folder::open(trace.folder.path())?, Options::default())?.finish();
    json::write(&profile, &mut Vec::new()).unwrap();
    folded::write(&profile, Default::default(), &mut Vec::new()).unwrap();
    Ok(profile)
}

#[test]
fn a_trace_cut_at_any_byte_gives_its_intact_part_or_an_error() {
    let (trace, segment) = sample_trace();
    let whole = fs::read(&segment).unwrap();
    let mut callbacks_before = 0;
    for length in 0..whole.len() {
        fs::write(&segment, &whole[..length]).unwrap();
        match read(&trace) {
            Ok(profile) => {
                assert!(!profile.is_complete(), "cut at {length}");
                let callbacks = profile.loops.iter().flat_map(|on| &on.callbacks);
                let callbacks = callbacks.map(|row| row.duration.count()).sum();
                assert!(callbacks >= callbacks_before, "cut at {length}");
                callbacks_before = callbacks;
            }
            Err(error) => {
                assert!(callbacks_before == 0 && error.to_string().contains("is damaged"))
            }
        }
    }
    assert_eq!(callbacks_before, CALLBACKS + 4);
}

#[test]
fn a_later_format_says_to_upgrade() {
    let (trace, segment) = sample_trace();
    let mut bytes = fs::read(&segment).unwrap();
    bytes[8] += 1;
    fs::write(&segment, bytes).unwrap();
    assert!(read(&trace).unwrap_err().to_string().ends_with("upgrade lagtrace"));
    fs::write(trace.folder.path().join("manifest"), "lagtrace 99\n").unwrap();
    assert!(read(&trace).unwrap_err().to_string().contains("format version 99"));
}

#[test]
fn a_damaged_digest_leaves_the_segments_readable() {
    let (trace, _) = sample_trace();
    trace.folder.keep("digest.json", b"{\"origin\":").unwrap();
    let profile = read(&trace).unwrap();
    assert_eq!((profile.stalls.len(), profile.is_complete()), (1, false));
}

proptest! {
    #![proptest_config(seeded(150))]

    #[test]
    fn changed_bytes_keep_the_books_balanced(changes in prop::collection::vec(any::<(prop::sample::Index, u8)>(), 1..6)) {
        let (trace, segment) = sample_trace();
        let mut bytes = fs::read(&segment).unwrap();
        changes.iter().for_each(|(at, byte)| *at.get_mut(&mut bytes) = *byte);
        fs::write(&segment, bytes).unwrap();
        for delay in read(&trace).iter().flat_map(|profile| &profile.delays) {
            prop_assert_eq!(delay.blame.iter().map(|part| part.time).sum::<u64>(), delay.late);
        }
    }
}
