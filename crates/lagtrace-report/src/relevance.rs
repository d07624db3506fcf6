//! Tells the program's loops from those of the tools that started it.

use lagtrace_analysis::{Frame, LoopProfile, Profile, Weight, is_launcher};
use lagtrace_format::Origin;
use rustc_hash::FxHashSet;

/// For each loop, whether it is worth the user's attention.
///
/// A process that ran none of the user's code, such as npm, only started the one that did. Where no
/// process did, the program is an installed one, and only the known launchers are left out.
/// Nor does a thread count that a package has started for itself, such as a module loader's.
pub fn loops_that_matter(profile: &Profile) -> Vec<bool> {
    let loops = || profile.loops.iter();
    let process = |on: &LoopProfile| (on.info.host.clone(), on.info.process());
    let is_users: Vec<_> = loops().map(runs_users_code).collect();
    let mut processes: FxHashSet<_> = loops()
        .zip(&is_users)
        .filter(|(_, is_users)| **is_users)
        .map(|(on, _)| process(on))
        .collect();
    if !processes.is_empty() {
        let is_a_packages_thread =
            |on: &LoopProfile| on.info.group == 0 && on.info.thread.starts_with("worker");
        let matters = |(on, is_users)| {
            is_users || processes.contains(&process(on)) && !is_a_packages_thread(on)
        };
        return loops().zip(is_users).map(matters).collect();
    }
    processes = loops().filter(|on| !is_launcher(on)).map(process).collect();
    loops().map(|on| processes.is_empty() || processes.contains(&process(on))).collect()
}

fn runs_users_code(on: &LoopProfile) -> bool {
    let is_users =
        |frame: &Frame| matches!(frame, Frame::Code(site) if site.origin == Origin::User);
    on.callbacks.iter().any(|row| row.work.site.origin == Origin::User || row.work.route.is_some())
        || on.flame.nodes(Weight::Time).any(|(_, frame, _)| is_users(frame))
}
