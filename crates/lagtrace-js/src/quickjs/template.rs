//! Makes many objects of one form quickly.

use rquickjs::Result;

use super::atom::Atom;
use super::raw_value::RawValue;

pub struct Template<const N: usize> {
    prototype: RawValue,
    names: [Atom; N],
    /// The engine forgets a layout with its last object. These have the first 0 to `N` properties,
    /// so that adding one finds the next layout ready.
    _examples: Vec<RawValue>,
}

impl<const N: usize> Template<N> {
    pub fn new(prototype: RawValue, names: [&str; N]) -> Result<Self> {
        let names = names.map(Atom::new);
        let example = |count| object(&prototype, &names[..count], [RawValue::UNDEFINED; N]);
        let _examples = (0..=N).map(example).collect::<Result<_>>()?;
        Ok(Self { prototype, names, _examples })
    }

    #[inline]
    pub fn make(&self, values: [RawValue; N]) -> Result<RawValue> {
        object(&self.prototype, &self.names, values)
    }
}

#[inline]
fn object(
    prototype: &RawValue,
    names: &[Atom],
    values: impl IntoIterator<Item = RawValue>,
) -> Result<RawValue> {
    let object = RawValue::object(prototype)?;
    names.iter().zip(values).try_for_each(|(&name, value)| object.define(name, value))?;
    Ok(object)
}
