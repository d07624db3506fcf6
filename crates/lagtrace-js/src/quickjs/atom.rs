//! The engine's interned names, by which properties are found without hashing text.
#![allow(unsafe_code)]

use std::sync::atomic::{AtomicU32, Ordering};

use rquickjs::qjs;

use super::context;

/// A name that is never freed.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Atom(pub(super) qjs::JSAtom);

impl Atom {
    pub fn new(name: &str) -> Self {
        // SAFETY: the context is alive, and the engine copies the text.
        let atom =
            unsafe { qjs::JS_NewAtomLen(context::raw(), name.as_ptr().cast(), name.len() as _) };
        assert_ne!(atom, 0, "the engine is out of memory");
        Self(atom)
    }
}

/// An atom that is made on first use.
pub struct LazyAtom {
    name: &'static str,
    number: AtomicU32,
}

impl LazyAtom {
    pub const fn new(name: &'static str) -> Self {
        Self { name, number: AtomicU32::new(0) }
    }

    #[inline]
    pub fn get(&self) -> Atom {
        match self.number.load(Ordering::Relaxed) {
            0 => self.make(),
            number => Atom(number),
        }
    }

    #[cold]
    fn make(&self) -> Atom {
        let atom = Atom::new(self.name);
        self.number.store(atom.0, Ordering::Relaxed);
        atom
    }
}

/// The [`Atom`] of a literal name.
macro_rules! atom {
    ($name:literal) => {{
        static ATOM: $crate::quickjs::LazyAtom = $crate::quickjs::LazyAtom::new($name);
        ATOM.get()
    }};
}
pub(crate) use atom;
