//! Log lines were formatted and written on the loop.

use super::{Case, Verdict};

const PACKAGES: [&str; 6] = ["pino", "sonic-boom", "winston", "bunyan", "log4js", "logform"];
const REMEDY: &str = "Log lines are formatted on the loop, and `console` and most loggers also wait for \
    the write. Log less or smaller values here, or use a buffered destination, such as \
    `pino.destination({ sync: false })`.";

pub fn judge(case: &Case) -> Option<Verdict> {
    let is_logging =
        case.enters(&["node:internal/console/"]) || case.package_among(&PACKAGES).is_some();
    is_logging.then(|| Verdict::held(case, "sync-logging", "writing logs", REMEDY))
}
