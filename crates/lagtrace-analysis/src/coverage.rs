//! Whether a trace holds the program that it was meant to, and what else ran unrecorded.

use lagtrace_format::{Origin, Phase, Unrecorded, kind};

use crate::LoopProfile;

/// Packages whose job is to start other programs.
const LAUNCHERS: [&str; 19] = [
    "npm",
    "npx",
    "yarn",
    "pnpm",
    "corepack",
    "turbo",
    "nx",
    "lerna",
    "wireit",
    "nodemon",
    "pm2",
    "tsx",
    "concurrently",
    "npm-run-all",
    "npm-run-all2",
    "cross-env",
    "dotenv-cli",
    "env-cmd",
    "start-server-and-test",
];
/// Yarn and corepack keep package managers outside `node_modules`.
const LAUNCHER_PLACES: [&str; 4] =
    ["/.yarn/releases/", "/corepack/", "/bin/yarn.js", "/bin/pnpm.cjs"];
/// All that a loop does while it only starts a child and waits for it.
const WAITING: [&str; 12] = [
    kind::SCRIPT,
    kind::MICROTASK,
    kind::GC,
    kind::LOOP,
    kind::DESCHEDULED,
    "exit",
    "signal",
    "pipe",
    "close",
    "pending",
    "message",
    "v8.task",
];

/// What the traces of a profile lack.
#[derive(Clone, Debug, Default)]
pub struct Coverage {
    /// Programs that ran unrecorded, and that only launchers had a hand in starting.
    pub programs: Vec<Unrecorded>,
    /// Those that a recorded program started for its own ends.
    pub helpers: Vec<Unrecorded>,
    /// If a trace has nothing but launchers in it, their names.
    pub only_launchers: Vec<&'static str>,
}

impl Coverage {
    /// Whether a program that was to be judged is missing.
    pub fn lacks_program(&self) -> bool {
        !self.programs.is_empty() || !self.only_launchers.is_empty()
    }

    /// Adds what one trace lacks. `is_whole` says that `loops` cover all of its time.
    pub(crate) fn add(
        &mut self,
        unrecorded: Vec<Unrecorded>,
        loops: &[LoopProfile],
        is_whole: bool,
    ) {
        let is_program = |pid: &u32| {
            let mut threads = loops.iter().filter(|on| on.info.pid == *pid).peekable();
            // One that has been folded into the digest is no longer known by its id.
            threads.peek().is_none()
                || threads.any(|on| launcher(on).is_none() && !(is_whole && only_waited(on)))
        };
        for process in unrecorded {
            let is_helper = !loops.is_empty() && process.ancestors.iter().any(is_program);
            let list = if is_helper { &mut self.helpers } else { &mut self.programs };
            let is_twin = |other: &&mut Unrecorded| {
                (&other.program, &other.reason) == (&process.program, &process.reason)
            };
            match list.iter_mut().find(is_twin) {
                Some(twin) => twin.count = twin.count.saturating_add(process.count),
                None => list.push(process),
            }
        }
        if let Some(launchers) = loops.iter().map(launcher).collect::<Option<Vec<_>>>() {
            self.only_launchers.extend(launchers);
            self.only_launchers.sort_unstable();
            self.only_launchers.dedup();
        }
    }
}

/// Whether the loop is that of a package manager or its like, which ran none of the user's code.
pub fn is_launcher(on: &LoopProfile) -> bool {
    launcher(on).is_some()
}

/// The name of the launcher that ran this loop, unless it ran the user's code too.
fn launcher(on: &LoopProfile) -> Option<&'static str> {
    let program = on.info.program.as_str();
    if LAUNCHER_PLACES.iter().any(|place| program.contains(place)) {
        return ["yarn", "pnpm", "npm", "corepack"].into_iter().find(|name| program.contains(name));
    }
    let package = program.rsplit_once("/node_modules/")?.1.split('/').next()?;
    let runs_own_code =
        on.callbacks.iter().any(|callback| callback.work.site.origin == Origin::User);
    LAUNCHERS.into_iter().find(|&name| name == package && !runs_own_code)
}

/// A script of the user's that did no more than a launcher does.
fn only_waited(on: &LoopProfile) -> bool {
    on.phases.contains_key(&Phase::Main)
        && on.callbacks.iter().all(|callback| WAITING.contains(&&*callback.work.kind))
        && on.idle > on.busy()
}
