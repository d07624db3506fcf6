//! What is written is what is read, and a folder never loses what is not a trace.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use lagtrace_format::*;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

/// An event whose names are made from a number, so that writer and reader can each make their own.
fn event(choice: u8, number: u32, at: u64, names: &mut Names) -> Event {
    let site = Site::at(&format!("/no/such/é {}.js", number % 40), number).named("a\n;b");
    let span = u64::from(number) * 1_000;
    let earlier = at.saturating_sub(span);
    let work = names.work(kind::TIMEOUT, &site);
    match choice {
        0 => Event::Enter(Phase::ALL[number as usize % Phase::ALL.len()]),
        1 => Event::Wait,
        2 => Event::End,
        3 => Event::Start { work, ready: Ready::Unknown },
        4 => Event::Start { work, ready: Ready::Since(earlier) },
        5 => Event::Start { work, ready: Ready::Timer { deadline: at + span, period: span * 500 } },
        6 => Event::Resumed { work, ready: Ready::Timer { deadline: earlier, period: 7 } },
        7 => Event::SpanEnter(names.site(&site)),
        8 => Event::Job { work, queued: 0, started: earlier, finished: at },
        9 => Event::Sample {
            stack: names.stack(&vec![site; number as usize % 5]),
            churning: number < 9,
        },
        10 => Event::Usage { cpu: at / 1_000 * 1_000, runnable: at / 5_000 * 1_000 },
        11 => Event::Paused(span),
        _ => Event::Caveat(names.text(&number.to_string())),
    }
}

fn read(folder: &Folder, names: &mut Names) -> Vec<Record> {
    let mut records = Vec::new();
    let mut reader = Reader::open(folder.clone()).unwrap();
    reader.loops[0].read_until(u64::MAX, names, |record, _| records.push(record));
    records
}

fn new_writer(folder: &Folder) -> Writer {
    Writer::create(folder, &LoopInfo::new(Runtime::Node, "main"), Lane::Main).unwrap()
}

proptest! {
    #![proptest_config(Config { cases: 12, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn every_event_comes_back_across_segments(
        steps in prop::collection::vec((0..13u8, 0..300u32, 0..40u32, any::<bool>()), 0..6_000)
    ) {
        let scratch = tempfile::tempdir().unwrap();
        let folder = Folder::create(&scratch.path().join("t"), 1).unwrap();
        let times = steps.iter().scan(0, |at, step| {
            *at += (1u64 << step.2) / 2 * 10;
            Some(*at)
        });
        let mut writer = new_writer(&folder);
        for (at, &(choice, number, _, turn)) in times.clone().zip(&steps) {
            let event = event(choice, number, at, writer.names());
            if turn {
                writer.turn();
            }
            writer.write(at, event);
        }
        // The writer is still open, as after a kill.
        let mut names = Names::default();
        let records = read(&folder, &mut names);
        let expected = times.zip(&steps).map(|(at, &(choice, number, _, turn))| {
            Record { at, turn, event: event(choice, number, at, &mut names) }
        });
        prop_assert_eq!(records, expected.collect::<Vec<_>>());
    }
}

#[test]
fn only_the_owner_can_read_a_trace() {
    let scratch = tempfile::tempdir().unwrap();
    let folder = Folder::create(&scratch.path().join("t"), DEFAULT_MAX_BYTES).unwrap();
    drop(new_writer(&folder));
    folder.keep("note", b"").unwrap();
    let files = fs::read_dir(folder.path()).unwrap().map(|entry| entry.unwrap().path());
    for path in files.chain([folder.path().to_owned()]) {
        assert_eq!(path.metadata().unwrap().permissions().mode() & 0o077, 0, "{path:?}");
    }
}

#[test]
fn replacing_removes_a_finished_recording_and_nothing_else() {
    let scratch = tempfile::tempdir().unwrap();
    let (path, letter) = (scratch.path().join("t"), scratch.path().join("letter"));
    let folder = Folder::create(&path, DEFAULT_MAX_BYTES).unwrap();
    let writer = new_writer(&folder);
    assert!(matches!(Folder::replace(&path, 1), Err(Error::InUse(_))));
    drop(writer);
    fs::write(path.join("report.html"), "kept").unwrap();
    assert!(Folder::replace(&path, 1).unwrap().is_empty().unwrap());
    assert!(path.join("report.html").exists());

    fs::write(&letter, "kept").unwrap();
    assert!(matches!(Folder::replace(&letter, 1), Err(Error::NotATrace(_))));
    assert!(matches!(Folder::replace(scratch.path(), 1), Err(Error::NotATrace(_))));
    assert_eq!(fs::read_to_string(letter).unwrap(), "kept");
}
