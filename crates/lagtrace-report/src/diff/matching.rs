//! Finds each site of one run in another, though lines have moved and files have been renamed.
//!
//! Sites are grouped by kind, function and file. An edit keeps the order of a file's callbacks, so
//! the members of two groups are aligned like the lines of a text diff.

use std::collections::BTreeMap;

use lagtrace_analysis::SiteTotals;

/// Groups with more possible pairs than this are aligned in pieces.
const MAX_PAIRS: usize = 1 << 20;

/// Indexes into the earlier and the later run's sites.
pub type Pair = (Option<usize>, Option<usize>);

/// What stands for a site's file in one round of matching. Without it the site sits the round out.
type FileKey = for<'a> fn(&SiteTotals<'a>) -> Option<&'a str>;

/// From the strictest to the most lenient.
const ROUNDS: [FileKey; 4] = [
    |site| Some(site.file().unwrap_or_default()),
    |site| site.file().map(file_name),
    |site| (file_name(site.file()?) == file_name(&site.home.info.program)).then_some(""),
    |site| site.work.site.function.as_ref().and(site.file()).map(|_| ""),
];

fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// Gives each site of either run once.
pub fn pair(before: &[SiteTotals], after: &[SiteTotals]) -> Vec<Pair> {
    let runs = [before, after];
    let mut is_paired = runs.map(|sites| vec![false; sites.len()]);
    let mut pairs = Vec::new();
    for (round, file_key) in ROUNDS.into_iter().enumerate() {
        let mut groups = BTreeMap::<_, [Vec<usize>; 2]>::new();
        for (side, sites) in runs.into_iter().enumerate() {
            // A file that both runs have was not renamed, so what is left of it is new or gone.
            let their_files: rustc_hash::FxHashSet<_> =
                runs[1 - side].iter().filter(|_| round > 0).map(SiteTotals::file).collect();
            for (index, site) in
                sites.iter().enumerate().filter(|(index, _)| !is_paired[side][*index])
            {
                let function = site.work.site.function.as_deref();
                if function.is_some() || !their_files.contains(&site.file()) {
                    let key = file_key(site)
                        .map(|file| (&*site.work.kind, &site.work.route, function, file));
                    key.into_iter()
                        .for_each(|key| groups.entry(key).or_default()[side].push(index));
                }
            }
        }
        for mut group in groups.into_values() {
            let [old, new] = [0, 1].map(|side| {
                let place = |&index: &usize| {
                    (runs[side][index].work.site.line, runs[side][index].work.site.column)
                };
                group[side].sort_by_key(place);
                group[side].iter().map(|&index| Traits::of(&runs[side][index])).collect::<Vec<_>>()
            });
            for (old, new) in align(&old, &new) {
                let (old, new) = (group[0][old], group[1][new]);
                (is_paired[0][old], is_paired[1][new]) = (true, true);
                pairs.push((Some(old), Some(new)));
            }
        }
    }
    let unpaired = |side: usize| {
        (0..runs[side].len()).filter(|&index| !is_paired[side][index]).collect::<Vec<_>>()
    };
    pairs.extend(unpaired(0).into_iter().map(|index| (Some(index), None)));
    pairs.extend(unpaired(1).into_iter().map(|index| (None, Some(index))));
    pairs
}

/// What tells the members of a group apart.
struct Traits {
    is_named: bool,
    line: i64,
    column: Option<u32>,
    stamp: Option<lagtrace_format::FileStamp>,
    count: f32,
    /// Runs for each second.
    rate: f32,
    mean: f32,
}

impl Traits {
    fn of(totals: &SiteTotals) -> Self {
        let (site, count) = (&totals.work.site, totals.duration.count() as f32);
        Self {
            is_named: site.function.is_some(),
            line: site.line.unwrap_or(0).into(),
            column: site.column,
            stamp: site.stamp,
            count,
            rate: count * 1e9 / totals.home.duration().max(1) as f32,
            mean: (totals.duration.total() as f32 / count).max(1.0),
        }
    }
}

/// Above 0 if the members at these indexes could be one site, and higher the likelier that is.
fn likeness(old: &[Traits], new: &[Traits], i: usize, j: usize) -> f32 {
    let (a, b) = (&old[i], &new[j]);
    let is_in_place = (a.line, a.column) == (b.line, b.column);
    if a.stamp.is_some() && a.stamp == b.stamp {
        // The file is unchanged, but a site that was found by sampling may be on any of its lines.
        return f32::from(a.is_named) + 4.0 * f32::from(a.line == b.line) + f32::from(is_in_place);
    }
    let shift = |i: usize, j: usize| Some(new.get(j)?.line - old.get(i)?.line);
    let neighbours = [shift(i.wrapping_sub(1), j.wrapping_sub(1)), shift(i + 1, j + 1), Some(0)];
    let ratio = |x: f32, y: f32| x.min(y) / x.max(y);
    let column = match (a.column, b.column) {
        (Some(a), Some(b)) => 2.0 * f32::from(a == b),
        _ => 1.0,
    };
    let evidence = column
        + 2.0 * f32::from(neighbours.contains(&shift(i, j)))
        + 2.0 * ratio(a.count, b.count).max(ratio(a.rate, b.rate))
        + ratio(a.mean, b.mean)
        + 0.01 * f32::from(is_in_place);
    if a.is_named { evidence } else { evidence - 1.9 }
}

/// The pairs, in order on both sides, with the most likeness in all.
fn align(old: &[Traits], new: &[Traits]) -> Vec<(usize, usize)> {
    let is_shifted_whole = old.len() == new.len()
        && old.len() > 1
        && (old.iter().zip(new)).all(|(a, b)| b.line - a.line == new[0].line - old[0].line);
    if is_shifted_whole && likeness(old, new, 0, 0) > 0.0 {
        return (0..old.len()).map(|index| (index, index)).collect();
    }
    if old.len().saturating_mul(new.len()) > MAX_PAIRS && old.len().min(new.len()) > 1 {
        let (i, j) = best_cut(old, new);
        let rest = align(&old[i..], &new[j..]).into_iter().map(|(a, b)| (i + a, j + b));
        return align(&old[..i], &new[..j]).into_iter().chain(rest).collect();
    }

    // `best[i][j]` is the most likeness that the members from `i` and `j` on can have.
    let mut best = vec![vec![0f32; new.len() + 1]; old.len() + 1];
    for i in (0..old.len()).rev() {
        for j in (0..new.len()).rev() {
            let paired = best[i + 1][j + 1] + likeness(old, new, i, j);
            best[i][j] = paired.max(best[i + 1][j]).max(best[i][j + 1]);
        }
    }
    let (mut i, mut j, mut pairs) = (0, 0, Vec::new());
    while i < old.len() && j < new.len() {
        if best[i][j] == best[i][j + 1] {
            j += 1;
        } else if best[i][j] == best[i + 1][j] {
            i += 1;
        } else {
            pairs.push((i, j));
            (i, j) = (i + 1, j + 1);
        }
    }
    pairs
}

/// The middle of `old`, and the place in `new` where the members that follow fit best.
fn best_cut(old: &[Traits], new: &[Traits]) -> (usize, usize) {
    const COMPARED: usize = 8;
    let i = old.len() / 2;
    let fit = |j: usize| {
        let following = (i..old.len()).zip(j..new.len()).take(COMPARED);
        let likeness: f32 = following.map(|(i, j)| likeness(old, new, i, j)).sum();
        ((likeness * 1e3) as i64, std::cmp::Reverse(j.abs_diff(new.len() / 2)))
    };
    (i, (0..new.len()).max_by_key(|&j| fit(j)).unwrap_or(0))
}
