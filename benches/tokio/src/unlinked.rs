//! The same work in a program that links no tool, for `lagtrace record` to load its probe into.

mod orders;
mod usage;
mod workloads;

fn main() -> anyhow::Result<()> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    match &arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        [_tool, "serve"] => orders::listen(async |on| axum::serve(on, orders::app()).await),
        [_tool, workload, count] => {
            let work = workloads::run(workloads::Tokio, workload, count.parse()?);
            workloads::one_worker().build()?.block_on(work)?;
            usage::print()
        }
        _ => anyhow::bail!("usage: TOOL serve | TOOL WORKLOAD COUNT"),
    }
}
