//! QuickJS's values, and its memory as seen from outside. The engine lasts as long as the process, so
//! values have no lifetime and can move into the loop's callbacks as they are.
//!
//! Most bindings use rquickjs's types, which convert arguments for them. Those that a program may
//! call a million times a second use [`RawValue`] and [`native_function`].

mod atom;
mod code;
pub mod context;
pub mod layout;
mod lines;
mod memory;
mod native_class;
mod native_function;
mod raw_value;
pub mod resolvers;
mod template;

pub(crate) use atom::atom;
pub use atom::{Atom, LazyAtom};
pub use code::Compiled;
pub use context::Ctx;
pub use memory::Memory;
pub(crate) use native_class::native_class;
pub use native_class::{HoldsValues, Instance, Native, ValueCell};
pub use native_function::{Call, native_function};
pub use raw_value::{RawValue, Text, Value};
pub use rquickjs::Result;
pub use template::Template;

pub type Function = rquickjs::Function<'static>;
pub type Object = rquickjs::Object<'static>;
