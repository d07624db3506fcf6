//! Finds Tokio in a program that does not link lagtrace, by its symbol table.

use std::env;
use std::ffi::CStr;
use std::fs::File;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use lagtrace_format::Folder;
use lagtrace_preload::Engine;
use lagtrace_tokio_preload::Plan;
use object::read::elf::ElfFile64;
use object::{Endianness, Object, ObjectKind, ObjectSection, ObjectSymbol, ReadCache, SymbolKind};
use rustix::fs::{Access, access};

type Elf<'a> = ElfFile64<'a, Endianness, &'a ReadCache<File>>;

/// Paths as both of Rust's manglings spell them.
const CONTEXT: &str = "5tokio7runtime7context7CONTEXT";
const POLL: &str = "5tokio7runtime4task3raw4poll";
const SCHEDULE: &str = "5tokio7runtime4task3raw8schedule";
const OWN_PROBE: &str = "17lagtrace_recorder";
/// These may use Tokio themselves, but only start the program that the user means.
const LAUNCHERS: [&str; 13] = [
    "cargo",
    "dotenv",
    "fnm",
    "just",
    "mise",
    "moon",
    "pixi",
    "proto",
    "rustup",
    "turbo",
    "uv",
    "volta",
    "watchexec",
];

/// `None` unless the command is such a program. If it is and cannot be recorded, the trace says why.
pub fn plan_for(command: &Path, trace: &Folder) -> Option<Plan> {
    let is_launcher = LAUNCHERS.iter().any(|name| command.ends_with(name));
    if is_launcher || Engine::named(command.as_os_str().as_bytes()).is_some() {
        return None;
    }
    let program = &located(command)?;
    let found = program.metadata().ok().filter(|found| found.is_file())?;
    let data = ReadCache::new(File::open(program).ok()?);
    let file = Elf::parse(&data).ok()?;
    // Asking each symbol for its name would read the file in small pieces.
    let names = file.section_by_name(".strtab")?.data().ok()?;
    let has = |name: &str| memchr::memmem::find(names, name.as_bytes()).is_some();
    if !has(POLL) || has(OWN_PROBE) {
        return None;
    }
    let plan = read_plan(&file, names, found.ino() as usize);
    let explain = |reason: &&str| {
        let _ = trace.add_caveat(&format!(
            "{} was not recorded, because {reason}. Add lagtrace-tokio to it.",
            program.display()
        ));
    };
    plan.inspect_err(explain).ok()
}

/// The file that running `command` would start.
fn located(command: &Path) -> Option<PathBuf> {
    if command.as_os_str().as_bytes().contains(&b'/') {
        return Some(command.to_owned());
    }
    let is_program = |path: &PathBuf| path.is_file() && access(path, Access::EXEC_OK).is_ok();
    env::split_paths(&env::var_os("PATH")?).map(|folder| folder.join(command)).find(is_program)
}

fn read_plan(file: &Elf, names: &[u8], inode: usize) -> Result<Plan, &'static str> {
    if file.section_by_name(".interp").is_none() {
        return Err("it is linked statically");
    }
    if file.kind() != ObjectKind::Dynamic {
        return Err("it is not position-independent");
    }
    let needs_one_thread = |name: &str| ["unshare", "setns"].contains(&name);
    if file.dynamic_symbols().any(|symbol| symbol.name().is_ok_and(needs_one_thread)) {
        return Err("it may enter a namespace, which the probe's thread would keep it from");
    }
    let named = |path: &'static str| {
        file.symbols().filter(move |symbol| {
            let rest = names.get(symbol.elf_symbol().st_name.get(file.endian()) as usize..);
            let name = rest.and_then(|rest| CStr::from_bytes_until_nul(rest).ok()?.to_str().ok());
            name.is_some_and(|name| starts_with(name, path))
        })
    };
    let addresses = |path| {
        let mut all: Vec<_> = named(path).map(|symbol| symbol.address() as usize).collect();
        all.sort_unstable();
        all.dedup();
        all
    };
    let contexts: Vec<_> = named(CONTEXT).filter(|found| found.kind() == SymbolKind::Tls).collect();
    let [context] = &contexts[..] else { return Err("its Tokio is not one that lagtrace knows") };
    let (polls, schedules) = (addresses(POLL), addresses(SCHEDULE));
    if polls.len() + schedules.len() > Plan::MAX_FUNCTIONS {
        return Err("it has too many types of task");
    }
    let start = context.address() as usize;
    Ok(Plan { inode, context: start..start + context.size() as usize, polls, schedules })
}

/// Whether a symbol's own path begins so, and not that of a type among its parameters.
fn starts_with(symbol: &str, path: &str) -> bool {
    // The newer mangling ends the crate's hash with an underscore.
    let newer = || Some(symbol.strip_prefix("_R")?.split_once('_')?.1);
    symbol.strip_prefix("_ZN").or_else(newer).is_some_and(|rest| rest.starts_with(path))
}
