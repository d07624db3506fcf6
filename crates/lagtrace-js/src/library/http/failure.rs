//! Bytes that are not HTTP.

/// Why the stream cannot be parsed, in the codes that Node uses.
#[derive(Clone, Copy, Debug)]
pub struct Failure {
    pub code: &'static str,
    pub reason: &'static str,
}

pub(super) const HEAD_TOO_LARGE: Failure =
    Failure { code: "HPE_HEADER_OVERFLOW", reason: "Header overflow" };
pub const BAD_METHOD: Failure =
    Failure { code: "HPE_INVALID_METHOD", reason: "Invalid method encountered" };
