//! `lagtrace report` and `flamegraph` on hand-made traces.

use crate::support::{LoopScript, Scratch};

#[test]
fn the_summary_leads_with_the_worst_delay() {
    let scratch = Scratch::new();
    LoopScript::new(&scratch.trace("t")).late_timer("app.js").finish();
    let summary = scratch.lagtrace(&["report"]).ok();
    println!("{summary}");
    assert!(
        summary.starts_with(
            "timer at app.js:2 was set for 200 ms and ran after 509 ms (309 ms late)\n"
        )
    );
}
