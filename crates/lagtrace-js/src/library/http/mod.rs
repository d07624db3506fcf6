//! HTTP/1 on the wire, for servers and clients alike.

mod failure;
mod fields;
mod head;
mod parser;
mod writer;

pub use self::failure::{BAD_METHOD, Failure};
pub use self::fields::{FieldValue, Fields, field_pairs, is_field_text, is_token};
pub use self::head::{Head, Role, Start};
pub use self::parser::{Parser, Part};
pub use self::writer::{Terms, Writer};
