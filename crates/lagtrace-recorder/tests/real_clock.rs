//! The recorder against the real clock and a real `fork`.
#![cfg(target_os = "linux")]
#![allow(unsafe_code)]

use lagtrace_recorder::format::{Event, Names, Reader};
use lagtrace_recorder::{Folder, LoopInfo, Ready, Recorder, Runtime, Site, kind, monotonic};

#[test]
fn the_fast_clock_keeps_to_the_system_clock() {
    const TOLERANCE: u64 = 20_000;
    let recorder = Recorder::off();
    let (mut last, end) = (0, monotonic() + 200_000_000);
    while last < end {
        let (before, now, after) = (monotonic(), recorder.now(), monotonic());
        assert!(
            now >= last && now + TOLERANCE >= before && now <= after + TOLERANCE,
            "{before} {now} {after}"
        );
        last = now;
    }
}

#[test]
fn a_forked_child_leaves_the_parents_recording_alone() {
    let scratch = tempfile::tempdir().unwrap();
    let folder = Folder::create(&scratch.path().join("trace"), u64::MAX).unwrap();
    let recorder = Recorder::create(&folder, LoopInfo::new(Runtime::Builtin, "main")).unwrap();
    let work = recorder.work(kind::TIMEOUT, &Site::default());
    let record = |callbacks| {
        (0..callbacks).for_each(|_| recorder.start(recorder.now(), work, Ready::Unknown))
    };
    record(10);
    // SAFETY: the child only calls the recorder, which is what is under test, and then exits.
    let status = unsafe {
        let child = libc::fork();
        if child == 0 {
            record(100_000);
            recorder.notes().caveat("from the child");
            recorder.finish();
            libc::exit(0);
        }
        let mut status = -1;
        libc::waitpid(child, &mut status, 0);
        status
    };
    record(50_000);
    recorder.finish();

    let mut events = Vec::new();
    let mut reader = Reader::open(folder).unwrap();
    reader.loops[0]
        .read_until(u64::MAX, &mut Names::default(), |record, _| events.push(record.event));
    assert_eq!(events.iter().filter(|event| matches!(event, Event::Start { .. })).count(), 50_010);
    assert!(status == 0 && !events.iter().any(|event| matches!(event, Event::Caveat(_))));
}
