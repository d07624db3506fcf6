//! A service in which one slow route holds up everything else. Stop it with Ctrl-C.
//!
//! ```sh
//! lagtrace record -- cargo run -p lagtrace-tokio --example server
//! curl localhost:9527/slow
//! ```

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use axum::routing::get;

static HEARTBEATS: AtomicU64 = AtomicU64::new(0);

#[lagtrace_tokio::main(worker_threads = 2)]
async fn main() -> std::io::Result<()> {
    lagtrace_tokio::spawn(async {
        let mut beats = lagtrace_tokio::time::interval(Duration::from_millis(100));
        loop {
            beats.tick().await;
            HEARTBEATS.fetch_add(1, Relaxed);
        }
    });
    let port = std::env::var("PORT").unwrap_or_else(|_| "9527".to_owned());
    let listener = tokio::net::TcpListener::bind(format!("127.0.0.1:{port}")).await?;
    println!("Listening on http://{}/ (try /slow)", listener.local_addr()?);
    let routes = axum::Router::new().route("/", get(heartbeats)).route("/slow", get(build_report));
    axum::serve(listener, routes).await
}

async fn heartbeats() -> String {
    format!("{} heartbeats\n", HEARTBEATS.load(Relaxed))
}

async fn build_report() -> &'static str {
    std::thread::sleep(Duration::from_millis(300));
    "done\n"
}
