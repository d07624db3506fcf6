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
    let request = RequestId::new(u32::MAX - number * number).unwrap();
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
            weight: span,
            request: RequestId::new(number % 7),
        },
        10 => Event::Usage { cpu: at / 1_000 * 1_000, runnable: at / 5_000 * 1_000 },
        11 => Event::Paused(span),
        12 => Event::Serving(RequestId::new(number % 3)),
        13 => Event::Seen(request),
        14 => Event::Request(Request {
            id: request,
            route: names.text("GET /"),
            arrived: earlier / 20 * 10,
            ended: earlier,
            status: number as u16,
            outcome: Outcome::ALL[number as usize % 4],
        }),
        15 => Event::Routed { request, route: names.text("GET /a") },
        16 => Event::TraceId([number as u8; 16]),
        17 => Event::WallClock(u64::MAX - span),
        18 => {
            let address = Some(Address { offset: span, build_id: "c0de".into() }.into());
            let frames = [Site { address, ..site.clone() }, Site { defined: Some((3, 1)), ..site }];
            Event::Allocation { stack: names.stack(&frames).unwrap(), bytes: span }
        }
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
        steps in prop::collection::vec((0..20u8, 0..300u32, 0..40u32, any::<bool>()), 0..6_000)
    ) {
        let scratch = tempfile::tempdir().unwrap();
        let folder = Folder::create(&scratch.path().join("t"), 1).unwrap();
        let times = steps.iter().scan(0, |at, step| {
            *at += (1u64 << step.2) / 2 * 10;
            Some(*at)
        });
        let (info, upkeep) = (LoopInfo::new(Runtime::Node, "main"), Upkeep::default());
        let mut writer = Writer::with_upkeep(&folder, &info, Lane::Main, &upkeep).unwrap();
        for (at, &(choice, number, _, turn)) in times.clone().zip(&steps) {
            let event = event(choice, number, at, writer.names());
            if turn {
                writer.turn();
            }
            writer.write(at, event);
            if number == 0 {
                upkeep.run();
            }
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
    folder.close_to_guests();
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

/// The one segment of a lane that holds an `End` at 1 µs, with these bytes and a `Wait` after it.
fn segment_with(folder: &Folder, info: &LoopInfo, bytes: &[u8]) -> std::path::PathBuf {
    Writer::create(folder, info, Lane::Main).unwrap().write(1_000, Event::End);
    let path = folder.path_of(&folder.segments().unwrap()[0]);
    let mut segment = [&fs::read(&path).unwrap(), bytes, &[1, 100]].concat();
    let committed = segment.len() as u64;
    segment[16..24].copy_from_slice(&committed.to_le_bytes());
    fs::write(&path, segment).unwrap();
    path
}

#[test]
fn what_a_later_release_adds_is_skipped() {
    let scratch = tempfile::tempdir().unwrap();
    let folder = Folder::create(&scratch.path().join("t"), DEFAULT_MAX_BYTES).unwrap();
    let new_event = [24, 100, 2, 0xff, 0xff];
    let new_rare_event = [25, 100, 2, 99, 0xff];
    let new_definition = [27, 1, 0xff];
    let new_field = [17, 100, 3, 14, 0xff, 0xff];
    let new_phase = [0x40 | 14, 100];
    let bytes = [&new_event[..], &new_rare_event, &new_definition, &new_field, &new_phase].concat();
    let path = segment_with(&folder, &LoopInfo::new(Runtime::Node, "main"), &bytes);
    let mut segment = fs::read(&path).unwrap();
    // The preamble begins with the runtime.
    segment[32] = 77;
    fs::write(&path, segment).unwrap();

    let seen = Event::Seen(RequestId::new(7).unwrap());
    let events =
        [Event::End, Event::Alive, Event::Alive, seen, Event::Enter(Phase::Other), Event::Wait];
    let expected =
        (1..).zip(events).map(|(step, event)| Record { at: step * 1_000, turn: false, event });
    assert_eq!(read(&folder, &mut Names::default()), expected.collect::<Vec<_>>());
    assert_eq!(Reader::open(folder).unwrap().loops[0].info.runtime, Runtime::Other);
}

#[test]
fn loops_of_two_boots_are_ordered_by_the_wall_clock() {
    const SECOND: u64 = 1_000_000_000;
    let scratch = tempfile::tempdir().unwrap();
    let folder = Folder::create(&scratch.path().join("t"), DEFAULT_MAX_BYTES).unwrap();
    for (clock, started, started_unix) in [(1, 86_400, 1_000_000), (2, 5, 1_000_060)] {
        let (started, started_unix) = (started * SECOND, started_unix * SECOND);
        let info =
            LoopInfo { clock, started, started_unix, ..LoopInfo::new(Runtime::Node, "main") };
        Writer::create(&folder, &info, Lane::Main).unwrap().write(started + SECOND, Event::Finish);
    }
    let mut reader = Reader::open(folder).unwrap();
    let ends = reader.loops.iter_mut().map(|lane| lane.next_time(&mut Names::default()));
    assert_eq!(ends.collect::<Vec<_>>(), [Some(86_401 * SECOND), Some(86_461 * SECOND)]);
}

#[test]
fn a_segment_that_loses_its_blocks_does_not_kill_its_writer() {
    let scratch = tempfile::tempdir().unwrap();
    let folder = Folder::create(&scratch.path().join("t"), DEFAULT_MAX_BYTES).unwrap();
    let mut writer = new_writer(&folder);
    let segment =
        fs::File::options().write(true).open(folder.path_of(&folder.segments().unwrap()[0]));
    segment.unwrap().set_len(4096).unwrap();
    (0..10_000).for_each(|step| writer.write(step * 1_000, Event::End));
    drop(writer);
    assert!(folder.ran_out_of_room());
}
