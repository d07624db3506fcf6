//! The `tracing` feature, seen by an ordinary subscriber.

use std::fs::{self, File};

use tracing::Level;

use crate::{is_alone, ms, virtual_loop};

#[test]
fn events_are_inside_the_spans_of_their_phase_and_callback() {
    // `tracing` keeps for the whole process whether anyone wants a span.
    if !is_alone("true") {
        return;
    }
    let output = tempfile::NamedTempFile::new().unwrap();
    let subscriber = tracing_subscriber::fmt()
        .with_max_level(Level::TRACE)
        .with_writer(File::create(&output).unwrap());
    subscriber.without_time().with_target(false).with_level(false).with_ansi(false).init();

    let (ev, line) = (virtual_loop(), line!());
    ev.set_timeout(ms(1), |ev| ev.next_tick(|_| tracing::info!("tick")));
    ev.set_immediate(|_| tracing::info!("hello"));
    ev.run().unwrap();

    let span = |phase, kind, line| {
        format!(
            r#"phase{{name="{phase}"}}:callback{{kind="{kind}" file="{}" line={line}}}"#,
            file!()
        )
    };
    let expected = format!(
        "{}: hello\n{}: tick\n",
        span("check", "immediate", line + 2),
        span("timers", "tick", line + 1)
    );
    assert_eq!(fs::read_to_string(&output).unwrap(), expected);
}
