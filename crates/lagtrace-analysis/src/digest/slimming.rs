//! Makes a profile smaller by lumping its small rows together. Its totals stay as they are.

use std::cmp::Reverse;

use lagtrace_format::{OTHER_ROUTES, Work};

use super::packed::Packed;
use crate::profile::{merge_rows, other_work};
use crate::{Dist, LoopProfile, Profile, Route, join_delayers};

/// The numbers of rows to try, until a profile fits.
const ROWS: [usize; 7] = [20_000, 5_000, 1_000, 300, 100, 30, 10];
/// A stall or a delay takes about as much room as this many rows.
const ROWS_PER_FINDING: usize = 4;
/// A flame gets this many nodes for each row, since a stack has many.
const NODES_PER_ROW: usize = 6;
/// With no more rows than this, histograms are thinned too.
const FEW_ROWS: usize = 300;

pub fn pack_within(profile: &mut Profile, bytes: u64) -> Packed {
    let mut packed = Packed::of(profile);
    for rows in ROWS {
        if packed.bytes() <= bytes {
            break;
        }
        slim(profile, rows);
        packed = Packed::of(profile);
    }
    packed
}

/// Keeps about `rows` rows of each kind, shared among the loops by their busy time.
pub fn slim(profile: &mut Profile, rows: usize) {
    let findings = rows.div_ceil(ROWS_PER_FINDING);
    profile.stalls.truncate(findings);
    profile.delays.truncate(findings);
    let busy: u128 = profile.loops.iter().map(|each| u128::from(each.busy())).sum();
    for each in &mut profile.loops {
        let share = (rows as u128 * u128::from(each.busy()) / busy.max(1)) as usize;
        slim_loop(each, share.max(2));
        if rows <= FEW_ROWS {
            each.dists().for_each(Dist::thin);
        }
    }
}

fn slim_loop(each: &mut LoopProfile, rows: usize) {
    each.sort_rows();
    let other = other_work();
    each.callbacks.iter_mut().skip(rows).for_each(|row| row.work = other.clone());
    each.jobs.iter_mut().skip(rows).for_each(|row| row.work = other.clone());
    each.culprits.iter_mut().skip(rows).for_each(|row| row.work = Work::clone(&other));
    each.join_equal_rows();

    each.routes.sort_by_key(|route| Reverse(route.latency.total().saturating_add(route.caused)));
    each.routes.iter_mut().skip(rows).for_each(|route| route.name = OTHER_ROUTES.into());
    let routes = std::mem::take(&mut each.routes);
    merge_rows(&mut each.routes, routes, |route| route.name.clone(), Route::merge);
    let parts = (rows / ROWS_PER_FINDING).max(2);
    for route in &mut each.routes {
        join_delayers(&mut route.delayed_by, parts);
        route.slowest.truncate(parts.div_ceil(ROWS_PER_FINDING));
        route.slowest.iter_mut().for_each(|request| join_delayers(&mut request.blame, parts));
    }
    each.flame.keep_widest(rows * NODES_PER_ROW);
}
