//! Gives each kind of callback at a site one number in the report's data.

use lagtrace_analysis::LoopProfile;
use lagtrace_format::Work;
use rustc_hash::FxHashMap;
use serde::Serialize;

use crate::text::{Naming, printable};

const MAX_NAME_CHARS: usize = 240;

/// Kind, function, place and route, as they are shown.
#[derive(Clone, PartialEq, Eq, Hash, Serialize)]
struct Name(String, Option<String>, Option<String>, Option<String>);

#[derive(Default, Serialize)]
#[serde(transparent)]
pub struct Works {
    names: Vec<Name>,
    #[serde(skip)]
    ids: FxHashMap<Name, u32>,
}

impl Works {
    pub fn id(&mut self, work: &Work, on: &LoopProfile) -> u32 {
        let shown = |text: &str| clip(printable(text).into_owned());
        let (function, place) = (work.site.function.as_deref(), on.place(&work.site));
        let name = Name(
            shown(&work.kind),
            function.map(shown),
            place.map(clip),
            work.route.as_deref().map(shown),
        );
        *self.ids.entry(name).or_insert_with_key(|name| {
            self.names.push(name.clone());
            self.names.len() as u32 - 1
        })
    }
}

/// Leaves out the middle of a very long name. Its end has the file and line.
pub fn clip(mut name: String) -> String {
    let offset = |(offset, _): (usize, char)| offset;
    let head = name.char_indices().nth(MAX_NAME_CHARS / 2).map(offset);
    let tail = name.char_indices().nth_back(MAX_NAME_CHARS / 2).map(offset);
    if let Some((head, tail)) = head.zip(tail).filter(|(head, tail)| head < tail) {
        name.replace_range(head..tail, "…");
    }
    name
}
