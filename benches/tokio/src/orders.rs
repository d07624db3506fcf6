//! A small JSON route of axum.

use anyhow::Result;
use axum::extract::Path;
use axum::routing::get;
use axum::{Json, Router};
use tokio::net::TcpListener;

pub fn app() -> Router {
    let order = |Path(id): Path<u32>| async move {
        Json(serde_json::json!({ "id": id, "items": ["tea", "cups"] }))
    };
    Router::new().route("/orders/{id}", get(order))
}

/// Prints its port and its process id, and serves until it is killed.
pub fn listen(serve: impl AsyncFnOnce(TcpListener) -> std::io::Result<()>) -> Result<()> {
    crate::workloads::one_worker().build()?.block_on(async {
        let listener = TcpListener::bind("127.0.0.1:0").await?;
        println!("{} {}", listener.local_addr()?.port(), std::process::id());
        Ok(serve(listener).await?)
    })
}
