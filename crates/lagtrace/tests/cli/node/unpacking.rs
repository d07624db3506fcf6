//! Where the probe is put.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use crate::support::{Ran, Scratch};

fn link_with(scratch: &Scratch, temporary: &str) -> Ran {
    let mut command =
        scratch.command(&["record", "-q", "--", "node", "-p", "process.env.LD_PRELOAD"]);
    command.env("TMPDIR", scratch.path(temporary)).env("HOME", scratch.path("home"));
    command.env_remove("XDG_CACHE_HOME").output().unwrap().into()
}

fn scratch_with(folders: &[(&str, u32)]) -> Scratch {
    let scratch = Scratch::new();
    for &(name, mode) in [("", 0o700)].iter().chain(folders) {
        fs::create_dir_all(scratch.path(name)).unwrap();
        fs::set_permissions(scratch.path(name), Permissions::from_mode(mode)).unwrap();
    }
    scratch
}

#[test]
fn an_awkward_folder_works_and_a_changed_file_is_put_right() {
    let scratch = scratch_with(&[("a'\"b\\é", 0o755)]);
    for _ in 0..2 {
        let link = link_with(&scratch, "a'\"b\\é").ok();
        assert_eq!(scratch.report(&[])["loops"][0]["runtime"], "node");
        let (folder, _) = link.rsplit_once("/runs/").unwrap();
        assert!(folder.contains('é'));
        fs::write(format!("{folder}/preload.cjs"), "process.exit(9)").unwrap();
    }
}

#[test]
fn a_folder_that_the_loader_cannot_name_is_passed_over_and_the_traces_is_the_last_resort() {
    let scratch = scratch_with(&[("a b", 0o755), ("home", 0o777)]);
    let link = link_with(&scratch, "a b").ok();
    assert!(link.starts_with(scratch.path("lagtrace-").to_str().unwrap()), "{link}");
    assert_eq!(scratch.report(&[])["loops"][0]["runtime"], "node");
}

#[test]
fn a_folder_that_others_can_write_to_is_passed_over() {
    let ours = format!("shared/lagtrace-{}", rustix::process::geteuid().as_raw());
    for open in [&[("shared", 0o777)][..], &[("shared", 0o1777), (&ours, 0o777)]] {
        let scratch = scratch_with(&[open, &[("home", 0o755)]].concat());
        assert!(link_with(&scratch, "shared").ok().contains("/home/.cache/lagtrace-"));
    }
}

#[test]
fn with_no_safe_folder_the_program_runs_unrecorded() {
    let ran =
        link_with(&scratch_with(&[("", 0o777), ("shared", 0o700), ("home", 0o700)]), "shared");
    assert!(ran.stderr.contains("no safe place"), "{ran:#?}");
    assert_eq!(ran.ok(), "undefined\n");
}
