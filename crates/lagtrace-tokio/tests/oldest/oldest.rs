#[path = "../recording/foreign.rs"]
mod foreign;
#[allow(dead_code)]
#[path = "../recording/harness.rs"]
mod harness;
#[path = "../recording/healthy.rs"]
mod healthy;
#[path = "../recording/queues.rs"]
mod queues;
