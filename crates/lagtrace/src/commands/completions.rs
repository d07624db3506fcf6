use std::io::Write;
use std::process::ExitCode;

/// Print the script that completes lagtrace's commands in a shell
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  lagtrace completions bash > ~/.local/share/bash-completion/completions/lagtrace
  lagtrace completions fish > ~/.config/fish/completions/lagtrace.fish")]
pub struct Args {
    /// The shell
    shell: clap_complete::Shell,
}

pub fn run(args: Args, mut grammar: clap::Command) -> anyhow::Result<ExitCode> {
    // The generator panics when its writer fails, as a closed pipe does.
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut grammar, "lagtrace", &mut script);
    std::io::stdout().write_all(&script)?;
    Ok(ExitCode::SUCCESS)
}
