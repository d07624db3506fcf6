//! Finds the deadline of a timer that is not ours, in the future that awaits it.
//!
//! Tokio's `Sleep` keeps its deadline as an `Instant`. Nothing writes to a future between its polls,
//! so an `Instant` in it that is later than its last poll is a time that it was waiting for.

use std::ops::Range;
use std::sync::LazyLock;

use lagtrace_stacks::{Module, memory};

const WORD: usize = size_of::<usize>();
const SECOND: u64 = 1_000_000_000;
/// Each middleware puts the rest of a request into a box or two.
const MAX_BOXES: usize = 64;
const MAX_BOX_BYTES: usize = 64 << 10;

/// Where a value lies.
#[inline]
pub(super) fn memory_of<T>(value: &T) -> Range<usize> {
    let start = std::ptr::from_ref(value).addr();
    start..start + size_of::<T>()
}

/// The latest of the deadlines `during` that time, in `future` and in the boxed futures that it
/// holds. The latest blames the loop least.
pub(super) fn latest(future: Range<usize>, during: Range<u64>) -> Option<u64> {
    let (mut parts, mut latest) = (vec![future], None);
    for index in 0..MAX_BOXES {
        let Some(part) = parts.get(index) else { break };
        for pair in memory::copy_words(part.start, part.len() / WORD).windows(2) {
            latest = latest.max(as_instant(pair[0], pair[1]).filter(|at| during.contains(at)));
            let inner = as_trait_object(pair[0], pair[1]).filter(|inner| !parts.contains(inner));
            parts.extend(inner);
        }
    }
    latest
}

/// On the monotonic clock. The nanoseconds fill half of their word.
fn as_instant(seconds: usize, nanoseconds: usize) -> Option<u64> {
    let nanoseconds = Some(u64::from(nanoseconds as u32)).filter(|&part| part < SECOND)?;
    (seconds as u64).checked_mul(SECOND)?.checked_add(nanoseconds)
}

/// The table of a `Box<dyn Future>` has the future's size, which keeps the search out of other
/// requests' memory.
fn as_trait_object(address: usize, table: usize) -> Option<Range<usize>> {
    static PROGRAM: LazyLock<Option<Module>> =
        LazyLock::new(|| Module::at(latest as *const () as usize));
    let program = PROGRAM.as_ref()?;
    if !program.holds(table) || program.holds(address) || !address.is_multiple_of(WORD) {
        return None;
    }
    let [_drop, size, alignment] = memory::words(table)?;
    let is_layout = size <= MAX_BOX_BYTES && alignment.is_power_of_two() && size % alignment == 0;
    is_layout.then_some(address..address.checked_add(size)?)
}
