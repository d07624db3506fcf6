//! What a rule says.

use crate::findings::case::Case;

pub struct Verdict {
    pub rule: &'static str,
    /// The sentence up to "for 300 ms".
    pub what: String,
    pub remedy: String,
}

impl Verdict {
    /// For code that held the loop while `doing` something, such as "compiling a schema".
    pub fn held(case: &Case, rule: &'static str, doing: &str, remedy: &str) -> Self {
        Self {
            rule,
            what: format!("{} held the loop {doing}", case.who()),
            remedy: remedy.to_owned(),
        }
    }
}
