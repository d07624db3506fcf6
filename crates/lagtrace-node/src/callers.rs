//! Finds the JavaScript that has called into native code, cheaply enough to do it for every call.

use std::cell::{Cell, RefCell};
use std::hash::Hash;

use lagtrace_recorder::{Origin, Site};
use rustc_hash::FxHashMap;

use crate::code_map;
use crate::sites::cached;
use crate::sys::stack_sample;
use crate::sys::v8::Isolate;

/// Deep enough to get from libuv, through Node and a library, to the program.
const DEPTH: usize = 12;

/// Remembers what was made of each stack.
pub struct Callers<Key, T> {
    /// `None` if there is no code map, and then every stack is empty.
    isolate: Option<Isolate>,
    by_stack: RefCell<FxHashMap<(Key, [usize; DEPTH]), T>>,
    generation: Cell<u64>,
}

impl<Key: Eq + Hash, T: Clone> Callers<Key, T> {
    pub fn new(isolate: Option<Isolate>) -> Self {
        Self { isolate, by_stack: RefCell::default(), generation: Cell::default() }
    }

    /// What `make` gives for the running stack, innermost frame first.
    pub fn map(&self, key: Key, make: impl FnOnce(&[Site]) -> T) -> T {
        let mut stack = [0; DEPTH];
        if let Some(isolate) = self.isolate {
            stack_sample::callers(isolate, &mut stack);
            let generation = code_map::generation(isolate.id());
            if self.generation.replace(generation) != generation {
                self.by_stack.borrow_mut().clear();
            }
        }
        cached(&self.by_stack, (key, stack), || {
            make(&self.isolate.map_or(Vec::new(), |isolate| code_map::frames(isolate.id(), &stack)))
        })
    }
}

/// The innermost frame of the program, or else of a library.
pub fn own_frame(stack: &[Site]) -> Option<&Site> {
    let first_of = |origin| stack.iter().find(|site| site.origin == origin);
    first_of(Origin::User).or_else(|| first_of(Origin::Library))
}
