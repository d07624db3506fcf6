//! `lagtrace record` is invisible to the program, whatever that is.

use std::os::unix::process::CommandExt;

use rustix::process::{Pid, Signal, kill_process, kill_process_group};

use crate::support::{Running, Scratch};

#[test]
fn the_status_is_the_programs_and_an_empty_recording_is_called_so() {
    let scratch = Scratch::new();
    let ran = scratch.lagtrace(&["record", "--", "sh", "-c", "echo out; exit 7"]);
    assert_eq!((ran.status, &*ran.stdout), (Some(7), "out\n"));
    assert!(ran.stderr.contains("nothing was recorded"), "{ran:?}");
    assert_eq!(
        scratch.lagtrace(&["record", "--", "sh", "-c", "kill -TERM $$"]).status,
        Some(128 + 15)
    );
}

#[test]
fn a_program_that_does_not_exist_leaves_no_trace() {
    let scratch = Scratch::new();
    assert!(scratch.lagtrace(&["record", "--", "./none"]).refusal().contains("cannot run ./none"));
    assert_eq!(scratch.path("").read_dir().unwrap().count(), 0);
}

#[test]
fn a_signal_arrives_once_whether_sent_to_lagtrace_or_to_its_group() {
    let scratch = Scratch::new();
    let program =
        "for (const name of ['SIGINT', 'SIGTERM']) process.on(name, () => console.log(name));
        process.stdin.resume();
        console.log('ready');";
    let mut running = Running::start(
        scratch.command(&["record", "-q", "--", "node", "-e", program]).process_group(0),
    );
    assert_eq!(running.line(), "ready");
    let pid = Pid::from_child(&running.child);
    for send in [kill_process_group, kill_process, kill_process_group] {
        send(pid, Signal::INT).unwrap();
        assert_eq!(running.line(), "SIGINT");
        // lagtrace passes this on after any second copy of the first.
        kill_process(pid, Signal::TERM).unwrap();
        assert_eq!(running.line(), "SIGTERM");
    }
}
