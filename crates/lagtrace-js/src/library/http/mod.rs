//! HTTP/1 on the wire, for servers and clients alike.

mod fields;
mod head;
mod parser;
mod writer;

pub use self::fields::{FieldValue, Fields, is_field_text, is_token};
pub use self::head::{Head, Role, Start};
pub use self::parser::{Failure, Parser, Part};
pub use self::writer::{Terms, Writer};
