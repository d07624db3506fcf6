//! Interned text, sites, work and stacks.

use std::hash::Hash;
use std::ops::Index;
use std::sync::Arc;

use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::{Address, FileStamp, MAX_STACK_DEPTH, Origin, Site};

/// A kind of callback at a site.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Work {
    /// One of [`kind`](crate::kind), or a recorder's own.
    pub kind: Arc<str>,
    /// Where the callback is defined.
    #[cfg_attr(feature = "serde", serde(flatten))]
    pub site: Site,
    /// The route that it worked for. Recorders leave this to the analysis.
    #[cfg_attr(feature = "serde", serde(default))]
    pub route: Option<Arc<str>>,
}

/// The innermost frame of a stack.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Frame {
    pub caller: Option<StackId>,
    pub site: SiteId,
}

/// A [`Site`] as a segment defines it. Each segment does so again, and ids are quicker to compare.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct RecordedSite {
    pub function: Option<TextId>,
    pub file: Option<TextId>,
    /// Each is 0 if it is not known.
    pub line: u32,
    pub column: u32,
    pub defined: (u32, u32),
    pub stamp: u64,
    pub origin: Origin,
}

type Table<T> = IndexSet<T, FxBuildHasher>;

fn intern<T: Clone + Eq + Hash>(table: &mut Table<Arc<T>>, value: &T) -> u32 {
    table.get_index_of(value).unwrap_or_else(|| table.insert_full(Arc::new(value.clone())).0) as u32
}

macro_rules! id {
    ($(#[$doc:meta])* $name:ident => $table:ident: $value:ty) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(pub(crate) u32);

        impl $name {
            /// The id with this [`index`](Self::index).
            pub fn at(index: u32) -> Self {
                Self(index)
            }

            /// Ids count up from 0, so they can index a vector.
            #[inline]
            pub fn index(self) -> usize {
                self.0 as usize
            }
        }

        impl Index<$name> for Names {
            type Output = $value;

            fn index(&self, id: $name) -> &$value {
                &self.$table[id.index()]
            }
        }
    };
}

id!(/** A text in [`Names`]. */ TextId => texts: Arc<str>);
id!(/** A [`Site`] in [`Names`]. */ SiteId => sites: Site);
id!(/** A [`Work`] in [`Names`]. */ WorkId => works: Work);
id!(/** A stack in [`Names`]. */ StackId => frames: Frame);

type Rename = Box<dyn FnMut(&Site) -> Site + Send>;
type Expand = Box<dyn FnMut(&Site) -> Vec<Site> + Send>;

/// Gives each distinct name a small id. Index it with an id to get the name back.
#[derive(Default)]
pub struct Names {
    texts: Table<Arc<str>>,
    sites: Table<Arc<Site>>,
    works: Table<Arc<Work>>,
    frames: Table<Frame>,
    recorded_sites: FxHashMap<RecordedSite, SiteId>,
    /// By site, the work that was last read at it, with its kind.
    last_work_at: Vec<Option<(TextId, WorkId)>>,
    rename: Option<Rename>,
    expand: Option<Expand>,
}

impl Names {
    /// Names whose sites pass through `rename` as they are read from a trace, as for source maps.
    pub fn renaming(rename: impl FnMut(&Site) -> Site + Send + 'static) -> Self {
        Self { rename: Some(Box::new(rename)), ..Self::default() }
    }

    /// Has `expand` name each site with an [`Address`](crate::Address) as it is read from a trace.
    /// It gives the functions at that address, the innermost inlined one first.
    pub fn expanding(self, expand: impl FnMut(&Site) -> Vec<Site> + Send + 'static) -> Self {
        Self { expand: Some(Box::new(expand)), ..self }
    }

    /// Interns a text.
    pub fn text(&mut self, text: &str) -> TextId {
        let known = self.texts.get_index_of(text);
        TextId(known.unwrap_or_else(|| self.texts.insert_full(text.into()).0) as u32)
    }

    /// Interns a site.
    pub fn site(&mut self, site: &Site) -> SiteId {
        SiteId(intern(&mut self.sites, site))
    }

    /// Interns a kind of callback at a site.
    pub fn work(&mut self, kind: &str, site: &Site) -> WorkId {
        let kind = self.text(kind);
        let work = Work { kind: self[kind].clone(), site: site.clone(), route: None };
        WorkId(intern(&mut self.works, &work))
    }

    /// Interns the same work, done for a route.
    pub fn routed(&mut self, work: WorkId, route: TextId) -> WorkId {
        let work = Work { route: Some(self[route].clone()), ..self[work].clone() };
        WorkId(intern(&mut self.works, &work))
    }

    /// Interns the innermost [`MAX_STACK_DEPTH`] frames of a stack that is given innermost first.
    pub fn stack(&mut self, frames: &[Site]) -> Option<StackId> {
        frames.iter().take(MAX_STACK_DEPTH).rev().fold(None, |caller, site| {
            let site = self.site(site);
            Some(self.frame(caller, site))
        })
    }

    /// Interns the stack that has `site` on top of `caller`.
    pub fn frame(&mut self, caller: Option<StackId>, site: SiteId) -> StackId {
        StackId(self.frames.insert_full(Frame { caller, site }).0 as u32)
    }

    /// A stack's sites, innermost first.
    pub fn frames(&self, stack: Option<StackId>) -> impl Iterator<Item = SiteId> {
        std::iter::successors(stack, |&id| self[id].caller).map(|id| self[id].site)
    }

    /// A site, to be kept without copying it.
    pub fn shared_site(&self, site: SiteId) -> Arc<Site> {
        self.sites[site.index()].clone()
    }

    /// Work, to be kept without copying it.
    pub fn shared_work(&self, work: WorkId) -> Arc<Work> {
        self.works[work.index()].clone()
    }

    /// Frees what only makes reading quicker.
    pub fn end_reading(&mut self) {
        (self.recorded_sites, self.last_work_at) = Default::default();
    }

    /// How many names of all sorts there are.
    pub fn count(&self) -> usize {
        self.texts.len() + self.sites.len() + self.works.len() + self.frames.len()
    }

    /// What a site with an address stands for, innermost first. Nothing if it cannot be named.
    pub(crate) fn expanded(&mut self, site: &Site) -> Vec<SiteId> {
        let sites = self.expand.as_mut().map(|expand| expand(site)).unwrap_or_default();
        sites.iter().map(|site| self.site(site)).collect()
    }

    /// Like [`work`](Self::work), and much quicker when each segment defines it again.
    pub(crate) fn recorded_work(&mut self, kind: TextId, site: SiteId) -> WorkId {
        self.last_work_at.resize(self.sites.len(), None);
        if let Some((_, work)) = self.last_work_at[site.index()].filter(|&(last, _)| last == kind) {
            return work;
        }
        let work = Work { kind: self[kind].clone(), site: self[site].clone(), route: None };
        let id = WorkId(intern(&mut self.works, &work));
        self.last_work_at[site.index()] = Some((kind, id));
        id
    }

    /// Interns a site that has no address.
    pub(crate) fn recorded_site(&mut self, recorded: RecordedSite) -> SiteId {
        if let Some(&known) = self.recorded_sites.get(&recorded) {
            return known;
        }
        let id = self.renamed_site(self.spelled_out(recorded, None));
        self.recorded_sites.insert(recorded, id);
        id
    }

    pub(crate) fn renamed_site(&mut self, site: Site) -> SiteId {
        let renamed = self.rename.as_mut().map(|rename| rename(&site));
        self.site(&renamed.unwrap_or(site))
    }

    pub(crate) fn spelled_out(&self, site: RecordedSite, address: Option<Arc<Address>>) -> Site {
        Site {
            function: site.function.map(|id| self[id].clone()),
            file: site.file.map(|id| self[id].clone()),
            line: Some(site.line).filter(|&line| line > 0),
            column: Some(site.column).filter(|&column| column > 0),
            defined: Some(site.defined).filter(|&(line, _)| line > 0),
            origin: site.origin,
            stamp: Some(FileStamp(site.stamp)).filter(|stamp| stamp.0 > 0),
            address,
        }
    }
}
