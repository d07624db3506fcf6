//! Finds the file with the names of a binary, which may have been stripped of them.

use std::ffi::OsStr;
use std::fs::File;
use std::path::{Path, PathBuf};

use lagtrace_format::{FileStamp, Site};
use object::{Object, ReadCache};

/// Lists folders, or files, with debug info, as `PATH` lists programs.
const PATH_VARIABLE: &str = "LAGTRACE_DEBUG_PATH";
const SYSTEM_FOLDER: &str = "/usr/lib/debug";

/// What an ELF file says of itself.
struct Facts {
    build_id: String,
    /// The name and checksum in its `.gnu_debuglink`.
    link: Option<(PathBuf, u32)>,
    /// 2 with debug info, 1 with only symbols, and 0 with neither.
    richness: u8,
}

fn facts_of(path: &Path) -> Option<Facts> {
    // A trace may name anything, and opening a pipe would wait for ever.
    path.metadata().ok().filter(|metadata| metadata.is_file())?;
    let data = ReadCache::new(File::open(path).ok()?);
    let file = object::File::parse(&data).ok()?;
    let build_id = file.build_id().ok().flatten().unwrap_or_default();
    let link = file.gnu_debuglink().ok().flatten();
    let has = |section| u8::from(file.section_by_name(section).is_some());
    Some(Facts {
        build_id: build_id.iter().map(|byte| format!("{byte:02x}")).collect(),
        link: link
            .map(|(name, checksum)| (String::from_utf8_lossy(name).into_owned().into(), checksum)),
        richness: (2 * has(".debug_info")).max(has(".symtab")),
    })
}

/// The best of the files that are of the very build that `recorded` was sampled in.
pub fn with_names(recorded: &Site) -> Option<PathBuf> {
    let binary = Path::new(&**recorded.file.as_ref()?);
    let build_id = &*recorded.address.as_ref()?.build_id;
    let own = facts_of(binary).filter(|facts| match build_id {
        "" => recorded.stamp.is_some() && FileStamp::of(binary) == recorded.stamp,
        _ => facts.build_id == build_id,
    });
    richest(binary, build_id, own)
}

/// The same for the build that is at `program` now.
pub fn with_names_of_program(program: &Path) -> Option<PathBuf> {
    let own = facts_of(program)?;
    richest(program, &own.build_id.clone(), Some(own))
}

/// `own` is what `binary` says of itself, if it is still that build.
fn richest(binary: &Path, build_id: &str, own: Option<Facts>) -> Option<PathBuf> {
    let link = own.as_ref().and_then(|facts| facts.link.as_ref());
    let belongs = |path: &Path, facts: &Facts| match (build_id, link) {
        ("", Some(&(_, checksum))) => {
            std::fs::read(path).is_ok_and(|bytes| crc32fast::hash(&bytes) == checksum)
        }
        ("", None) => false,
        _ => facts.build_id == build_id,
    };
    let others = candidates(binary, build_id, link.and_then(|(name, _)| name.file_name()));
    let others = others.into_iter().filter_map(|path| {
        let facts = facts_of(&path).filter(|facts| belongs(&path, facts))?;
        Some((facts.richness, path))
    });
    let own = own.as_ref().map(|facts| (facts.richness, binary.to_owned()));
    others.chain(own).max_by_key(|&(richness, _)| richness).map(|(_, path)| path)
}

/// Where debuggers look, and the places in [`PATH_VARIABLE`].
fn candidates(binary: &Path, build_id: &str, linked: Option<&OsStr>) -> Vec<PathBuf> {
    let home = binary.with_file_name("");
    let given = std::env::var_os(PATH_VARIABLE).unwrap_or_default();
    let mut folders: Vec<_> = std::env::split_paths(&given).collect();
    let mut paths = folders.clone();
    folders.extend([home.join(".debug"), SYSTEM_FOLDER.into()]);
    folders.push(Path::new(SYSTEM_FOLDER).join(home.strip_prefix("/").unwrap_or(&home)));
    folders.push(home);

    let mut names: Vec<PathBuf> =
        linked.into_iter().chain(binary.file_name()).map(PathBuf::from).collect();
    names.extend(binary.file_name().map(|name| format!("{}.debug", name.display()).into()));
    if let Some((first, rest)) = build_id.split_at_checked(2) {
        names.push(format!(".build-id/{first}/{rest}.debug").into());
    }
    paths.extend(folders.iter().flat_map(|folder| names.iter().map(|name| folder.join(name))));
    paths.retain(|path| path != binary);
    paths
}
