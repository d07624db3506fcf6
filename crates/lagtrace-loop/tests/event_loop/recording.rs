//! What the loop leaves in a trace.
#![cfg(target_os = "linux")]

use std::path::Path;
use std::thread;

use lagtrace_loop::recorder::format::{DEFAULT_MAX_BYTES, Event, Names, Reader, Record};
use lagtrace_loop::recorder::{Folder, LoopInfo, Ready, Runtime, Site};
use lagtrace_loop::{Loop, Recorder};

use crate::{is_alone, ms, spend};

fn read(path: &Path) -> (Vec<Record>, Names) {
    let (mut records, mut names) = (Vec::new(), Names::default());
    let mut reader = Reader::open(Folder::open(path).unwrap()).unwrap();
    reader.loops[0].read_until(u64::MAX, &mut names, |record, _| records.push(record));
    (records, names)
}

fn record_virtually(program: impl FnOnce(&Loop)) -> (Vec<Record>, Names) {
    let scratch = tempfile::tempdir().unwrap();
    let folder = Folder::create(&scratch.path().join("trace"), DEFAULT_MAX_BYTES).unwrap();
    let recorder = Recorder::create_virtual(&folder, LoopInfo::new(Runtime::Builtin, "main"));
    let ev = Loop::with_recorder(recorder.unwrap()).unwrap();
    program(&ev);
    ev.run().unwrap();
    drop(ev);
    read(folder.path())
}

/// One line for each record, with times in milliseconds.
fn timeline((records, names): &(Vec<Record>, Names)) -> Vec<String> {
    let describe = |record: &Record| {
        let what = match record.event {
            Event::Start { work, ready } => match (&names[work].kind, ready) {
                (kind, Ready::Unknown) => kind.to_string(),
                (kind, Ready::Since(time)) => format!("{kind}, ready at {}", time / 1_000_000),
                (kind, Ready::Timer { deadline, period }) => {
                    format!("{kind} of {}, due at {}", period / 1_000_000, deadline / 1_000_000)
                }
            },
            Event::Job { .. } => "job".into(),
            other => format!("{other:?}"),
        };
        format!("{} {}{what}", record.at / 1_000_000, if record.turn { "turn, " } else { "" })
    };
    records.iter().map(describe).collect()
}

fn sites((records, names): &(Vec<Record>, Names)) -> Vec<Site> {
    let site = |record: &Record| match record.event {
        Event::Start { work, .. } => Some(names[work].site.clone()),
        _ => None,
    };
    records.iter().filter_map(site).collect()
}

#[test]
fn a_late_timer_is_recorded_with_what_came_before_it() {
    let trace = record_virtually(|ev| {
        ev.set_timeout(ms(200), |_| {});
        ev.set_timeout(ms(190), |ev| {
            ev.set_immediate(|ev| {
                ev.spawn_blocking(|| (), |ev, ()| spend(ev, ms(300)));
                ev.next_tick(|ev| spend(ev, ms(2)));
            });
            spend(ev, ms(7));
        });
    });
    let expected = [
        "0 Wait",
        "190 Enter(Timers)",
        "190 timeout of 190, due at 190",
        "197 turn, Enter(Check)",
        "197 immediate, ready at 190",
        "197 tick",
        "199 job",
        "199 Enter(Poll)",
        "199 blocking, ready at 199",
        "499 Enter(Timers)",
        "499 timeout of 200, due at 200",
        "499 Enter(Main)",
        "499 Finish",
    ];
    // Whether the loop has to wait for the job is a race.
    let mut actual = timeline(&trace);
    actual.retain(|line| line != "199 Wait");
    actual
        .iter_mut()
        .filter(|line| line.starts_with("199"))
        .for_each(|line| *line = line.replace("turn, ", ""));
    assert_eq!(actual, expected);
}

#[test]
fn a_callback_is_named_by_its_caller_unless_a_runtime_names_it() {
    fn named_function(_: &Loop) {}
    let line = line!();
    let trace = record_virtually(|ev| {
        ev.set_immediate(named_function);
        let work = ev.recorder().work("immediate", &Site::at("app.js", 7));
        ev.with_work(work, || ev.set_immediate(|_| {}));
        ev.set_immediate(|_| {});
    });
    let sites = sites(&trace);
    let places: Vec<_> =
        sites.iter().map(|site| (site.file.as_deref().unwrap(), site.line.unwrap())).collect();
    assert_eq!(places, [(file!(), line + 2), ("app.js", 7), (file!(), line + 5)]);
    assert!(sites[0].function.as_ref().unwrap().ends_with("::named_function"));
    assert!(sites[2].function.as_ref().unwrap().ends_with("unless_a_runtime_names_it"));
}

#[test]
fn the_environment_switches_recording_on() {
    if !is_alone(r#"export LAGTRACE_OUTPUT="$SCRATCH/trace" UV_THREADPOOL_SIZE=1"#) {
        return;
    }
    let (ev, line) = (Loop::new().unwrap(), line!());
    for _ in 0..2 {
        ev.spawn_blocking(|| thread::sleep(ms(20)), |_, ()| {});
    }
    ev.run().unwrap();
    drop(ev);

    let trace = read(Path::new(&std::env::var("LAGTRACE_OUTPUT").unwrap()));
    let lines: Vec<_> = sites(&trace).iter().map(|site| site.line.unwrap() - line).collect();
    assert_eq!(lines, [0, 2, 2, 0], "the program, both callbacks, and the program again");
    assert!(trace.0.iter().any(|record| record.event == Event::Finish));

    let job = |record: &Record| match record.event {
        Event::Job { queued, started, finished, .. } => Some([queued, started, finished]),
        _ => None,
    };
    let [first, second] = trace.0.iter().filter_map(job).collect::<Vec<_>>()[..] else { panic!() };
    assert!(first[2] - first[1] >= 19_900_000 && second[2] - second[1] >= 19_900_000);
    assert!(second[1] >= first[2], "the second job waited for the one thread");
}

#[test]
fn without_it_nothing_is_recorded() {
    if is_alone("unset LAGTRACE_OUTPUT") {
        assert!(!Loop::new().unwrap().recorder().is_on());
    }
}
