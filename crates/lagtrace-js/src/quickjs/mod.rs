//! QuickJS's values, and its memory as seen from outside. They last as long as the process, so values
//! have no lifetime and can move into the loop's callbacks as they are.

mod code;
pub mod layout;
mod lines;
mod memory;

pub use code::Compiled;
pub use memory::Memory;

pub use rquickjs::Result;
pub type Ctx = rquickjs::Ctx<'static>;
pub type Function = rquickjs::Function<'static>;
pub type Object = rquickjs::Object<'static>;
pub type Value = rquickjs::Value<'static>;
