//! The `tracing` layer.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::thread::sleep;

use lagtrace_recorder::OUTPUT_VARIABLE;
use serde_json::Value;
use tracing::span::{Attributes, Id};
use tracing::{Event, Instrument, Subscriber, debug_span, info_span};
use tracing_subscriber::filter::LevelFilter;
use tracing_subscriber::layer::Context;
use tracing_subscriber::prelude::*;
use tracing_subscriber::{Layer, registry};

use crate::harness::{Program, STALL, ms, record};

fn spans_of(stall: &Value) -> Vec<&str> {
    let spans = stall["spans"].as_array().unwrap();
    spans.iter().map(|span| span["function"].as_str().unwrap()).collect()
}

#[test]
fn a_stall_has_the_spans_of_its_own_task() {
    async fn handle_request() {
        tokio::time::sleep(ms(20)).await;
        let _render = debug_span!("render").entered();
        sleep(STALL); // [render]
    }
    #[lagtrace_tokio::main(worker_threads = 1)]
    async fn main() {
        registry().with(lagtrace_tokio::layer()).init();
        tokio::spawn(std::future::pending::<()>().instrument(info_span!("bystander")));
        tokio::spawn(handle_request().instrument(info_span!("handle_request"))).await.unwrap();
    }
    assert_eq!(spans_of(record(main).stall_at("render")), ["handle_request", "render"]);
}

#[test]
fn spans_may_be_left_in_any_order() {
    #[lagtrace_tokio::main(flavor = "current_thread")]
    async fn main() {
        let (first, _second) = (info_span!("first").entered(), info_span!("second").entered());
        drop(first);
        sleep(STALL); // [any order]
    }
    let report = record(|| {
        registry().with(lagtrace_tokio::layer()).init();
        info_span!("before the loop began").in_scope(main);
    });
    assert_eq!(spans_of(report.stall_at("any order")), ["second"]);
}

#[test]
fn the_layer_works_on_the_built_in_loop() {
    let report = record(|| {
        registry().with(lagtrace_tokio::layer()).init();
        let event_loop = lagtrace_loop::Loop::new().unwrap();
        event_loop.set_immediate(|_| info_span!("compact").in_scope(|| sleep(STALL)));
        event_loop.run().unwrap();
    });
    assert_eq!(spans_of(report.stalls().next().unwrap()), ["compact"]);
}

#[test]
fn another_layer_sees_what_it_saw_before() {
    static SEEN: AtomicUsize = AtomicUsize::new(0);
    struct Counter;
    impl<S: Subscriber> Layer<S> for Counter {
        fn on_new_span(&self, _: &Attributes<'_>, _: &Id, _: Context<'_, S>) {
            SEEN.fetch_add(1, Relaxed);
        }
        fn on_event(&self, _: &Event<'_>, _: Context<'_, S>) {
            SEEN.fetch_add(1, Relaxed);
        }
    }
    #[lagtrace_tokio::main(flavor = "current_thread")]
    async fn main() {
        registry()
            .with(Counter.with_filter(LevelFilter::INFO))
            .with(lagtrace_tokio::layer())
            .init();
        let _spans = (info_span!("shared").entered(), debug_span!("ours").entered());
        tracing::info!("theirs");
        tracing::debug!("nobody's");
        sleep(STALL); // [beside]
        assert_eq!(SEEN.load(Relaxed), 2);
    }
    assert_eq!(spans_of(record(main).stall_at("beside")), ["shared", "ours"]);
}

#[test]
fn without_a_recording_the_layer_enables_nothing() {
    let mut program = Program::new(|| {
        registry().with(lagtrace_tokio::layer()).init();
        assert!(info_span!("unwanted").is_disabled());
    });
    program.command.env_remove(OUTPUT_VARIABLE);
    program.run();
}

#[test]
fn a_rust_callback_on_the_built_in_loop_has_its_stack() {
    let report = record(|| {
        let event_loop = lagtrace_loop::Loop::new().unwrap();
        event_loop.set_timeout(crate::harness::ms(1), |_| {
            crate::harness::compute(STALL); // [built in]
        });
        event_loop.run().unwrap();
    });
    report.stall_at("built in");
}
