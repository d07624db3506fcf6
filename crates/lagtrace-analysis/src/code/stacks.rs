//! Finds what many sampled stacks have in common.

use lagtrace_format::Site;
use rustc_hash::FxHashMap;

/// A frame is common if at least one part in this many of the time goes through it.
const SMALLEST_SHARE: u64 = 3;

/// The frames that much of some time went through.
#[derive(Default)]
pub struct CommonStack<'a> {
    /// Innermost first.
    pub frames: Vec<&'a Site>,
    /// That much of the time was at the innermost line that has a file, not in functions it called.
    pub ends_here: bool,
}

/// Takes stacks, innermost frame first, with their time. The busiest should come first.
pub fn common_stack<'a>(stacks: &[(&[&'a Site], u64)]) -> CommonStack<'a> {
    let enough = time_of(stacks) / SMALLEST_SHARE;
    let (mut common, mut left) = (CommonStack::default(), stacks.to_vec());
    let mut own_time = 0;
    loop {
        let through = busiest_by(&left, |site| (&site.function, &site.file));
        let goes_on_in_a_file = through.iter().any(|(frames, _)| has_a_file(frames));
        let is_outweighed = goes_on_in_a_file && common.ends_here && time_of(&through) < own_time;
        if through.is_empty() || time_of(&through) < enough || is_outweighed {
            break;
        }
        let at_line = busiest_by(&through, |site| site.line);
        let Some(&frame) = at_line[0].0.last() else { break };
        common.frames.push(frame);
        if frame.file.is_some() {
            let mut own = at_line;
            own.retain(|(frames, _)| !has_a_file(&frames[..frames.len() - 1]));
            own_time = time_of(&own);
            common.ends_here = !own.is_empty() && own_time >= enough;
        }
        left =
            through.into_iter().map(|(frames, time)| (&frames[..frames.len() - 1], time)).collect();
    }
    common.frames.reverse();
    common
}

type Timed<'s, 'a> = (&'s [&'a Site], u64);

/// Of the groups of stacks whose outermost frames have the same key, the one with the most time.
fn busiest_by<'s, 'a, Key: Copy + Ord + std::hash::Hash>(
    stacks: &[Timed<'s, 'a>],
    key: impl Fn(&'a Site) -> Key,
) -> Vec<Timed<'s, 'a>> {
    let mut groups = FxHashMap::<_, Vec<_>>::default();
    for &(frames, time) in stacks {
        if let Some(outermost) = frames.last() {
            groups.entry(key(outermost)).or_default().push((frames, time));
        }
    }
    let busiest = groups.into_iter().max_by_key(|(key, stacks)| (time_of(stacks), *key));
    busiest.map(|(_, stacks)| stacks).unwrap_or_default()
}

fn has_a_file(frames: &[&Site]) -> bool {
    frames.iter().any(|site| site.file.is_some())
}

fn time_of(stacks: &[Timed]) -> u64 {
    stacks.iter().map(|(_, time)| *time).fold(0, u64::saturating_add)
}
