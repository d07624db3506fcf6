//! A profile on one screen: the worst delay and its culprit first, then the loop's figures.

use lagtrace_analysis::{Dist, LoopProfile, Profile, Stall};

use super::histogram::{by_decade, percent};
use super::story::Stories;
use super::table::{Table, side_by_side};
use super::{BOLD, DIM, GOOD, WARNING, indented, paint};
use crate::text::{self, Naming, counted, duration, duration_or_dash};
use crate::{findings, warnings};

const WIDTH: usize = 80;

/// The summary, with a line break at its end.
pub fn render(profile: &Profile) -> String {
    let mut sections = sections(profile);
    let warnings = warnings(profile);
    let warnings = warnings.iter().flat_map(|warning| textwrap::wrap(warning, WIDTH));
    sections.push(warnings.map(|line| paint(WARNING, line)).collect());
    sections.retain(|lines| !lines.is_empty());
    sections.iter().map(|lines| lines.join("\n") + "\n").collect::<Vec<_>>().join("\n")
}

fn sections(profile: &Profile) -> Vec<Vec<String>> {
    let stories = Stories::new(profile);
    let loops = profile.loops.iter().enumerate().filter(|(index, _)| stories.matters[*index]);
    let Some((busiest, _)) = loops.max_by_key(|(_, it)| it.busy()) else {
        return vec![vec!["The trace has no loop in it.".to_owned()]];
    };
    let delay = stories.worst_delay().filter(|delay| delay.late > profile.threshold);
    // Whoever waits for a loop that hangs never runs, and so is no victim in the trace.
    let is_hang =
        |it: &&Stall| it.unfinished && delay.is_none_or(|delay| it.duration > delay.late / 2);
    let hang = stories.stalls().find(is_hang);
    let (mut lead, told, shown) = match (delay, hang.or(stories.stalls().next())) {
        (Some(delay), _) if hang.is_none() => {
            let behind = delay.blame.first().and_then(|part| profile.stall_behind(delay, part));
            (stories.delay_story(delay, behind), behind, delay.loop_index)
        }
        (_, Some(stall)) => (stories.stall_story(stall), Some(stall), stall.loop_index),
        (_, None) => (all_is_well(profile, &stories), None, busiest),
    };
    lead.extend(told.and_then(|stall| remedy(profile, stall)).into_iter().flatten());
    vec![
        lead,
        stories.other_stalls(told),
        phase_table(profile, shown),
        histograms(&profile.loops[shown]),
    ]
}

fn all_is_well(profile: &Profile, stories: &Stories) -> Vec<String> {
    let verdict =
        format!("No stalls: nothing held up a loop for more than {}.", duration(profile.threshold));
    let worst = stories.worst_delay().map(|delay| {
        format!("The worst delay was {}, of the {}.", duration(delay.late), stories.victim(delay))
    });
    [paint(GOOD, verdict)].into_iter().chain(worst).collect()
}

fn remedy(profile: &Profile, stall: &Stall) -> Option<Vec<String>> {
    let index = profile.stalls.element_offset(stall)?;
    let finding = findings::find(profile).into_iter().find(|it| it.stalls.contains(&index))?;
    Some(indented(textwrap::wrap(&finding.remedy, WIDTH - 2).into_iter().map(Into::into).collect()))
}

fn phase_table(profile: &Profile, index: usize) -> Vec<String> {
    let it = &profile.loops[index];
    let busy =
        it.utilisation().map_or_else(String::new, |share| format!(", {} busy", percent(share)));
    let among = match profile.loops.len() {
        1 => String::new(),
        count => paint(DIM, format!(" (loop {index} of {count}; see --loop)")),
    };
    let (name, time) = (paint(BOLD, it.label()), duration(it.duration()));
    let title = format!("{name}: {time}{busy}, {}{among}", counted(it.turns.count(), "turn"));
    let mut table =
        Table::new("<>>>>>").with_header(["phase", "visits", "total", "p50", "p99", "max"]);
    for (phase, visits) in it.phases.iter().filter(|(_, visits)| visits.count() > 0) {
        let [p50, p99, max] =
            [0.5, 0.99, 1.0].map(|share| duration_or_dash(visits.quantile(share)));
        let (count, total) = (text::number(visits.count()), duration(visits.total()));
        table.row([phase.to_string(), count, total, p50, p99, max]);
    }
    [vec![title], indented(table.lines())].concat()
}

fn histograms(it: &LoopProfile) -> Vec<String> {
    let draw = |title: &str, dist: &Dist| {
        let Some(p99) = dist.quantile(0.99) else { return Vec::new() };
        let title = format!("{}: p99 {}", paint(BOLD, title), duration(p99));
        [vec![title], indented(by_decade(dist, 4, 16))].concat()
    };
    side_by_side(&draw("loop delay", &it.loop_delay()), &draw("timer lateness", &it.timer_lateness))
}
