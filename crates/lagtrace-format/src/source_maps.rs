//! The kept files in which a recorder leaves source maps for the analysis.

use std::hash::BuildHasher;

/// A trace has a kept file of this name if a script of the user's names a source map.
pub const HAS_MAPS: &str = "has-maps";
/// How each [`inline_map_name`] begins.
pub const INLINE_MAP: &str = "inline-map-";

/// The kept file of a trace that holds the source map of a script compiled in memory, as a URL.
///
/// ```
/// use lagtrace_format::source_maps::inline_map_name;
///
/// assert_ne!(inline_map_name("/srv/a.ts"), inline_map_name("/srv/b.ts"));
/// ```
pub fn inline_map_name(script: &str) -> String {
    format!("{INLINE_MAP}{:016x}", rustc_hash::FxBuildHasher.hash_one(script))
}
