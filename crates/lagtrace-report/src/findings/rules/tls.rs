//! Setting up TLS connections took long.

use super::{Case, Verdict};

pub const RULE: &str = "tls-handshakes";
/// Node's functions and OpenSSL's.
const CALLS: [&str; 9] = [
    "SecureContext",
    "TLSSocket._start",
    "TLSSocket._init",
    "TLSSocket._wrapHandle",
    "onhandshake",
    "SSL_do_handshake",
    "ossl_statem",
    "state_machine",
    "tls_process_",
];
const REMEDY: &str = "Each new TLS connection costs a context and a handshake, on the loop. Reuse \
    connections with one keep-alive `Agent`, and share one `secureContext`. In a server, let a proxy end TLS.";

pub fn judge(case: &Case) -> Option<Verdict> {
    let is_tls = case.calls(&CALLS) || case.enters(&["node:internal/tls/secure-context"]);
    is_tls.then(|| Verdict::held(case, RULE, "setting up TLS connections", REMEDY))
}
