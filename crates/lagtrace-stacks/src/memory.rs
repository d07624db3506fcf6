//! Reads this process's memory through the kernel, so that a wrong address is an error and another
//! thread's writes are no data race. Once a [`Sampling`](crate::Sampling) has started, all but
//! [`copy`] may be called from a signal handler.

use std::ops::Range;

/// Fills `buffer` from `address`, up to the first unmapped page. Returns the bytes read.
pub fn read(address: usize, buffer: &mut [u8]) -> usize {
    crate::sys::read_memory(address, buffer)
}

/// The bytes at `address`, if all of them are mapped.
pub fn bytes<const COUNT: usize>(address: usize) -> Option<[u8; COUNT]> {
    let mut bytes = [0; COUNT];
    (read(address, &mut bytes) == COUNT).then_some(bytes)
}

/// The word at `address`.
pub fn word(address: usize) -> Option<usize> {
    bytes(address).map(usize::from_ne_bytes)
}

/// The words at `address`, if all of them are mapped.
pub fn words<const COUNT: usize>(address: usize) -> Option<[usize; COUNT]> {
    let mut words = [[0; size_of::<usize>()]; COUNT];
    let buffer = words.as_flattened_mut();
    (read(address, buffer) == buffer.len()).then(|| words.map(usize::from_ne_bytes))
}

/// Copies `range`, up to the first unmapped page.
pub fn copy(range: Range<usize>) -> Vec<u8> {
    let mut bytes = vec![0; range.len()];
    let count = read(range.start, &mut bytes);
    bytes.truncate(count);
    bytes
}

/// Like [`copy`], as words.
pub fn copy_words(address: usize, count: usize) -> Vec<usize> {
    let bytes = copy(address..address.saturating_add(count * size_of::<usize>()));
    bytes.as_chunks().0.iter().copied().map(usize::from_ne_bytes).collect()
}

/// An address just below the caller's frame.
#[inline(never)]
pub fn stack_address() -> usize {
    let variable = 0u8;
    std::hint::black_box(&raw const variable) as usize
}
