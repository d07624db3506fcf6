//! Tables that are indexed by an address, for hooks that may neither lock nor allocate.

/// The entry for `address`. Now and then two addresses share one.
#[inline]
pub fn place_of<T, const LENGTH: usize>(table: &[T; LENGTH], address: usize) -> &T {
    const GOLDEN_RATIO: usize = 0x9e37_79b9_7f4a_7c15;
    &table[address.wrapping_mul(GOLDEN_RATIO) >> (usize::BITS - LENGTH.ilog2())]
}
