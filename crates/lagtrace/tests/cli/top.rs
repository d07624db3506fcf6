//! `lagtrace top`, printed once and in a real terminal.

use std::process::Command;

use lagtrace_format::*;

use crate::support::background::{Background, HANGS_ON_DEMAND};
use crate::support::{LoopScript, MS, Ran, Scratch, wait_for};

/// A tmux server of the test's own, with one window of 80 by 24.
struct Terminal<'a>(&'a Scratch);

impl Terminal<'_> {
    fn command(&self, args: &[&str]) -> Command {
        let mut tmux = Command::new("tmux");
        tmux.args(["-u", "-f", "/dev/null", "-S", "tmux.socket"])
            .args(args)
            .current_dir(self.0.path(""));
        tmux
    }

    fn tmux(&self, args: &[&str]) -> String {
        Ran::from(self.command(args).output().expect("run scripts/setup first")).ok()
    }

    fn wait_to_show(&self, words: &[&str]) -> String {
        wait_for(&format!("the screen to show {words:?}"), || {
            Some(self.tmux(&["capture-pane", "-p"]))
                .filter(|screen| words.iter().all(|word| screen.contains(word)))
        })
    }
}

impl Drop for Terminal<'_> {
    fn drop(&mut self) {
        let _ = self.command(&["kill-server"]).output();
    }
}

#[test]
fn it_shows_a_hang_while_it_lasts_and_gives_the_terminal_back() {
    let scratch = Scratch::new();
    scratch.write("app.js", HANGS_ON_DEMAND);
    let mut record = scratch.command(&["record", "-q", "-o", "t", "--", "node", "app.js"]);
    let program = Background::start(&mut record, &scratch, "record.log");
    wait_for("the trace", || Folder::open(&scratch.path("t")).ok());
    let terminal = Terminal(&scratch);
    let shell = r#""$0" top t; echo "status $?"; stty -a; read -r _"#;
    terminal.tmux(&[
        "new",
        "-d",
        "-x",
        "80",
        "-y",
        "24",
        "sh",
        "-c",
        shell,
        env!("CARGO_BIN_EXE_lagtrace"),
    ]);

    terminal.wait_to_show(&["recording", "interval watch (app.js:3)", "q quit"]);
    scratch.write("hang", "");
    terminal.wait_to_show(&["STALLED for", "5 │ while (fs.existsSync('hang')"]);
    std::fs::remove_file(scratch.path("hang")).unwrap();
    terminal.wait_to_show(&["the latest:", "watch (app.js:3) → app.js:5"]);
    terminal.tmux(&["send-keys", "s", "w"]);
    terminal.wait_to_show(&["s sort by total time", "the whole run"]);
    drop(program);
    assert!(!terminal.wait_to_show(&["ended after"]).contains("STALLED"));

    terminal.tmux(&["send-keys", "q"]);
    assert!(!terminal.wait_to_show(&["status 0", " icanon"]).contains("q quit"));
}

#[test]
fn the_window_leaves_out_what_is_long_past() {
    let scratch = Scratch::new();
    let started = lagtrace_recorder::monotonic().saturating_sub(20_000 * MS);
    let info = LoopInfo { started, ..LoopInfo::new(Runtime::Node, "main") };
    let mut script = LoopScript::of(&scratch.trace("t"), &info);
    script.wait(MS).run("old", &Site::at("app.js", 1), 900 * MS).wait(18_000 * MS);
    script.run("hung", &Site::at("app.js", 2).named("\u{1b}[2J"), 0);

    let live = scratch.lagtrace(&["top"]).ok();
    assert!(
        live.contains("STALLED") && live.contains(r"hung callback  \u{1b}[2J (app.js:2)"),
        "{live}"
    );
    assert!(!live.contains("old app.js:1") && live.contains("old callback  app.js:1"), "{live}");
    script.pass(MS).finish();
    let ended = scratch.lagtrace(&["top"]).ok();
    assert!(ended.contains("the whole run") && ended.contains("old app.js:1"), "{ended}");
    assert!(ended.contains(r"hung \u{1b}[2J (app.js:2)") && !ended.contains("STALLED"), "{ended}");
}
