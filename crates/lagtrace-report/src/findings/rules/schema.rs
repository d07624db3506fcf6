//! A validator or serialiser was compiled while the program was at work.

use super::{Case, Verdict};

const PACKAGES: [&str; 3] = ["ajv", "fast-json-stringify", "@sinclair/typebox"];
/// What these packages call while a schema is being built, and not while it is used.
const BUILDING: [&str; 3] = ["compile", "Compile", "addSchema"];
const REMEDY: &str = "Compiling a schema costs far more than using it. Build it once, outside the \
    handler, and keep the function that it gives.";

pub fn judge(case: &Case) -> Option<Verdict> {
    let is_compiling = case.package_among(&PACKAGES).is_some() && case.calls(&BUILDING)
        || case.enters(&["/ajv/dist/compile/"]);
    is_compiling.then(|| Verdict::held(case, "schema-per-call", "compiling a schema", REMEDY))
}
