//! The callbacks that have been named already.

use std::cell::RefCell;

use lagtrace_recorder::WorkId;
use rustc_hash::FxHashMap;

use crate::quickjs::layout::Address;

/// Says where code is, not which object holds it: an address may be used again once freed.
#[derive(Default, PartialEq, Eq, Hash)]
pub(crate) struct Key {
    /// A kind is a static string, so its address stands for it.
    pub kind: (Address, usize),
    pub file_and_name: [u32; 2],
    pub line_and_column: [i32; 2],
    /// 0 for the function as a whole.
    pub instruction: usize,
}

#[derive(Clone, Copy)]
pub(crate) struct Named {
    pub work: WorkId,
    pub is_builtin: bool,
}

#[derive(Default)]
pub(crate) struct SiteCache(pub RefCell<FxHashMap<Key, Named>>);
