//! The side of recording real Node that runs outside the program.

pub mod inspector;
mod permission;
pub mod process;
pub mod unpack;

use std::ffi::OsString;
use std::process::Command;

use lagtrace_format::Folder;
use unpack::Unpacked;

const OPTIONS_VARIABLE: &str = "NODE_OPTIONS";

/// Has every Node that `command` starts load the probe. Hold the result while the command runs.
///
/// If that cannot be done, the trace says why, and the command can run all the same.
pub fn preload_in(command: &mut Command, trace: &Folder) -> Option<Unpacked> {
    let own_options = std::env::var_os(OPTIONS_VARIABLE).unwrap_or_default();
    let prepared = permission::check(command, &own_options).and_then(|()| unpack::unpack(|_| true));
    let probe = prepared
        .inspect_err(|error| _ = trace.add_caveat(&format!("Node was not recorded: {error:#}.")))
        .ok()?;
    let require = format!("--require {}", quoted(&probe.script(lagtrace_node::PRELOAD)));
    // Under another `lagtrace record` it is there already. Ours goes first, to see the user's preloads run.
    if !own_options.to_string_lossy().contains(&require) {
        let options =
            [OsString::from(require), own_options].into_iter().filter(|it| !it.is_empty());
        command.env(OPTIONS_VARIABLE, Vec::from_iter(options).join(" ".as_ref()));
    }
    Some(probe)
}

/// Some tools split the options at spaces and join them again, so quotes are used only where needed.
fn quoted(path: &str) -> String {
    match path.contains([' ', '"', '\\']) {
        true => format!("\"{}\"", path.replace('\\', "\\\\").replace('"', "\\\"")),
        false => path.to_owned(),
    }
}
