//! A heartbeat that is late twice, because a task computes and then blocks on its worker.
//!
//! ```sh
//! lagtrace record -- cargo run -p lagtrace-tokio --example late_heartbeat
//! ```

use std::hash::{DefaultHasher, Hasher};
use std::time::{Duration, Instant};

use lagtrace_tokio::time::{interval, sleep};
use tracing::info_span;
use tracing_subscriber::prelude::*;

#[lagtrace_tokio::main(worker_threads = 1)]
async fn main() {
    tracing_subscriber::registry().with(lagtrace_tokio::layer()).init();
    let heartbeat = lagtrace_tokio::spawn(heartbeat());
    tokio::spawn(sign_up("correct horse"));
    heartbeat.await.unwrap();
}

async fn heartbeat() {
    let mut beats = interval(Duration::from_millis(100));
    for _ in 0..10 {
        let due = beats.tick().await;
        println!("beat, {} ms late", due.elapsed().as_millis());
    }
}

async fn sign_up(password: &str) {
    sleep(Duration::from_millis(190)).await;
    let hash = info_span!("hash_password").in_scope(|| stretch(password));
    sleep(Duration::from_millis(200)).await;
    info_span!("save_user").in_scope(|| save(hash));
}

fn stretch(password: &str) -> u64 {
    let (started, mut hasher) = (Instant::now(), DefaultHasher::new());
    while started.elapsed() < Duration::from_millis(250) {
        hasher.write(password.as_bytes());
    }
    hasher.finish()
}

/// Stands for a database driver that is not async.
fn save(_hash: u64) {
    std::thread::sleep(Duration::from_millis(120));
}
