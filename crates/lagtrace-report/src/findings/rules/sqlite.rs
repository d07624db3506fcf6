//! A query ran on the loop, as all do with these drivers.

use super::{Case, Verdict};

/// Their queries are native calls, which may leave no frame.
const QUERIES: [&str; 2] = [".all(", ".prepare("];
const REMEDY: &str = "This SQLite driver runs each query on the loop. Look for a table scan with \
    `EXPLAIN QUERY PLAN` and add an index, or run long queries in a worker thread.";

pub fn judge(case: &Case) -> Option<Verdict> {
    let is_query = case.calls(&["sqlite3", "node::sqlite::"])
        || case.package_among(&["better-sqlite3", "libsql", "sql.js"]).is_some()
        || case.line_calls(&QUERIES) && !case.line_calls(&["Promise."]);
    is_query.then(|| Verdict::held(case, "sync-sqlite", "in a SQLite query", REMEDY))
}
