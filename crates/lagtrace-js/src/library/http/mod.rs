//! HTTP/1 on the wire, for servers and clients alike.

mod failure;
mod fields;
mod head;
mod parser;
mod writer;

pub use self::failure::Failure;
pub use self::fields::{FieldValue, Fields, is_field_text, is_token};
pub use self::head::{Head, Role, Start};
pub use self::writer::{Terms, Writer};
pub use parser::{Parser, Part};
