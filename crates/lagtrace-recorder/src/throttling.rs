//! Notices when the process's cgroup has used up its share of CPU time, and was held back.

use std::fs::read_to_string;
use std::path::{Path, PathBuf};

use crate::MILLISECOND;

/// A watchdog that comes this late was held back itself.
const LATE: u64 = 20 * MILLISECOND;
/// While nothing is held up the count is read this often, so an old rise is not taken for a new one.
const BETWEEN_READINGS: u64 = 100 * MILLISECOND;
/// A limit may be set or changed while the program runs.
const BETWEEN_SEARCHES: u64 = 10_000 * MILLISECOND;

#[derive(Default)]
pub struct Throttling {
    limit: Option<Limit>,
    next_search: u64,
    last_look: u64,
    /// How often the cgroup had been throttled, and when that was read.
    count: Option<(u64, u64)>,
}

#[derive(PartialEq)]
struct Limit {
    millicpus: u32,
    statistics: PathBuf,
}

impl Throttling {
    /// If the process was throttled since the last look, a moment at which it was, and its limit in
    /// thousandths of a CPU.
    pub fn look(&mut self, now: u64, is_held_up: bool) -> Option<(u64, u32)> {
        if now >= self.next_search {
            let limit = lowest_limit();
            self.count.take_if(|_| limit != self.limit);
            (self.limit, self.next_search) = (limit, now + BETWEEN_SEARCHES);
        }
        let (before, limit) = (std::mem::replace(&mut self.last_look, now), self.limit.as_ref()?);
        let is_late = now - before > LATE;
        let is_due = self.count.is_none_or(|(_, read_at)| now - read_at > BETWEEN_READINGS);
        if !(is_late || is_held_up || is_due) {
            return None;
        }
        let statistics = read_to_string(&limit.statistics).ok()?;
        let count =
            statistics.lines().find_map(|line| line.strip_prefix("nr_throttled ")?.parse().ok())?;
        let (earlier, read_at) = self.count.replace((count, now))?;
        // The kernel counts as it lets the cgroup go on, so the wait came before.
        match count > earlier {
            true if is_late => Some((before.midpoint(now), limit.millicpus)),
            true if read_at == before => Some((before, limit.millicpus)),
            _ => None,
        }
    }
}

/// The tightest among the process's cgroup and those above it.
fn lowest_limit() -> Option<Limit> {
    let memberships = read_to_string("/proc/self/cgroup").ok()?;
    let mut limits = Vec::new();
    for line in memberships.lines() {
        let (controllers, group) = line.split_once(':')?.1.split_once(':')?;
        let mount = match controllers {
            "" => "/sys/fs/cgroup",
            _ if controllers.split(',').any(|name| name == "cpu") => "/sys/fs/cgroup/cpu",
            _ => continue,
        };
        // A container may see its own cgroup at the top, whatever its path is called.
        let groups = Path::new(group.trim_start_matches('/')).ancestors();
        limits.extend(groups.filter_map(|group| limit_of(&Path::new(mount).join(group))));
    }
    limits.into_iter().min_by_key(|limit| limit.millicpus)
}

/// With no limit, the quota is `max` in cgroup v2 and -1 in v1.
fn limit_of(group: &Path) -> Option<Limit> {
    let read = |name| read_to_string(group.join(name)).ok();
    let text = read("cpu.max")
        .or_else(|| Some(read("cpu.cfs_quota_us")? + &read("cpu.cfs_period_us")?))?;
    let mut numbers = text.split_whitespace().map(str::parse::<u64>);
    let (quota, period) = (numbers.next()?.ok()?, numbers.next()?.ok()?);
    let millicpus = quota.saturating_mul(1000).checked_div(period)?.try_into().ok()?;
    Some(Limit { millicpus, statistics: group.join("cpu.stat") })
}
