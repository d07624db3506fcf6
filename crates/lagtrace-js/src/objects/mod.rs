//! Node's objects whose state and hot paths are in Rust, as QuickJS has no JIT. The bindings hand
//! them to the classes in `js/`, which have the rest of their methods.

pub mod emitter;
pub mod http;
pub mod socket;
pub mod timeout;
