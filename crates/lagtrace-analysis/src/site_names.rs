//! All that gives a trace's sites the names that their authors know: source maps and debug info.

use std::sync::Arc;

use lagtrace_format::{Error, Folder, Names, Site};

use crate::Profile;
use crate::source_maps::SourceMaps;
use crate::symbols::{Symbols, Workspace};

const NO_LINES: &str = "Some code has no debug info, so its stacks lack lines and inlined functions. \
    Set `debug = \"limited\"` and `strip = false` in the Cargo profile, or name a folder with the \
    program's debug file in LAGTRACE_DEBUG_PATH.";

/// The source maps and the debug info of one trace. Clones share what has been read.
#[derive(Clone)]
pub struct SiteNames {
    folder: Folder,
    maps: SourceMaps,
    symbols: Symbols,
    workspace: Workspace,
}

impl SiteNames {
    /// Starts from the results that the trace has kept.
    pub fn of(folder: &Folder) -> Self {
        Self {
            folder: folder.clone(),
            maps: SourceMaps::of(folder),
            symbols: Symbols::of(folder),
            workspace: Workspace::of(folder),
        }
    }

    /// Names that look up each site as it is read.
    pub fn names(&self) -> Names {
        let Self { maps, symbols, workspace, .. } = self.clone();
        let rename =
            move |site: &Site| workspace.locate(site).unwrap_or_else(|| maps.original(site));
        Names::renaming(rename).expanding(move |site| {
            symbols.functions_at(site).into_iter().map(apart_by_line).collect()
        })
    }

    /// Tells a profile that was read with [`names`](Self::names) what could not be named.
    pub fn add_caveats(&self, profile: &mut Profile) {
        let has_stalls = !profile.stalls.is_empty();
        if has_stalls && self.symbols.lacked_lines() {
            profile.loops.iter_mut().for_each(|each| _ = each.caveats.insert(NO_LINES.to_owned()));
        }
    }

    /// Keeps in the trace what has been looked up.
    pub(crate) fn keep(&self) -> Result<(), Error> {
        self.maps.keep()?;
        self.workspace.keep()?;
        self.symbols.keep(&self.folder)
    }

    /// The text of a source file that is in a source map, and not on this machine as it was compiled.
    pub(crate) fn mapped_source(&self, file: &str) -> Option<Arc<str>> {
        self.maps.content_of(file)
    }
}

/// Every `async` block and closure has the name of the function around it. Where debug info does not
/// say where one begins, each line counts as a function, or different tasks would be one culprit.
fn apart_by_line(site: Site) -> Site {
    Site { defined: site.defined.or(site.line.map(|line| (line, 0))), ..site }
}
