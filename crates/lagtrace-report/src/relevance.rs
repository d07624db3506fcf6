//! Tells the program's loops from those of the tools that started it.

use lagtrace_analysis::{Frame, LoopProfile, Profile, Weight, is_launcher};
use lagtrace_format::Origin;
use rustc_hash::FxHashSet;

/// For each loop, whether it is worth the user's attention.
///
/// A process that ran none of the user's code, such as npm, only started the one that did. Where no
/// process did, the program is an installed one, and only the known launchers are left out.
pub fn loops_that_matter(profile: &Profile) -> Vec<bool> {
    let process = |on: &LoopProfile| (on.info.host.clone(), on.info.process());
    let is_installed_program = |on: &LoopProfile| !is_launcher(on);
    for matters in [runs_users_code, is_installed_program] {
        let processes: FxHashSet<_> =
            profile.loops.iter().filter(|on| matters(on)).map(process).collect();
        if !processes.is_empty() {
            return profile.loops.iter().map(|on| processes.contains(&process(on))).collect();
        }
    }
    vec![true; profile.loops.len()]
}

fn runs_users_code(on: &LoopProfile) -> bool {
    let is_users =
        |frame: &Frame| matches!(frame, Frame::Code(site) if site.origin == Origin::User);
    on.callbacks.iter().any(|row| row.work.site.origin == Origin::User || row.work.route.is_some())
        || on.flame.nodes(Weight::Time).any(|(_, frame, _)| is_users(frame))
}
