//! Times lagtrace-tokio beside its peers, and prints one Markdown row for each comparison.
//!
//! Every run is a fresh process, measured by the CPU time of all its threads. A tool's added time is
//! its own less that of bare Tokio in the same build and round. A ratio is the median of the rounds'
//! ratios, with their range.

mod compare;
mod measure;
mod orders;
mod routes;
mod tools;
mod usage;
mod workloads;

fn main() -> anyhow::Result<()> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    match &arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["compare", rounds] => compare::all(rounds.parse()?),
        ["polls", rounds] => compare::polls(rounds.parse()?),
        ["routes", rounds] => routes::compare(rounds.parse()?),
        [tool, "serve"] => routes::serve(tool),
        [tool, workload, count] => {
            tools::run(tool, workload, count.parse()?)?;
            usage::print()
        }
        _ => anyhow::bail!(
            "usage: compare ROUNDS | polls ROUNDS | routes ROUNDS | TOOL serve | TOOL WORKLOAD COUNT"
        ),
    }
}
