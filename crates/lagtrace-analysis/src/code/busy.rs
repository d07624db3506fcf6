//! The stacks at which loops were busy, each with the function to blame.

use lagtrace_format::{Origin, Site, Work, kind};

use crate::{Frame, LoopProfile, OwnCode, Profile, definition, is_start_up};

type IndexMap<Key, Value> = indexmap::IndexMap<Key, Value, rustc_hash::FxBuildHasher>;

/// The same for one function in every loop, process and checkout.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct FunctionId<'a> {
    name: Option<&'a str>,
    file: Option<&'a str>,
    line: Option<u32>,
}

impl<'a> FunctionId<'a> {
    /// The function that a site is in.
    pub fn of(site: &'a Site, on: &LoopProfile) -> Self {
        let name = site.function.as_deref();
        let is_nameless = name.is_none_or(|name| name.ends_with('}'));
        let line = site.defined.map(|(line, _)| line).or(site.line.filter(|_| is_nameless));
        Self { name, file: site.file.as_deref().map(|file| on.short_path(file)), line }
    }

    /// The function of some work. Work without a site goes by its kind.
    pub fn of_work(work: &'a Work, on: &LoopProfile) -> Self {
        match work.site.file.is_some() || work.site.function.is_some() {
            true => Self::of(&work.site, on),
            false => Self { name: Some(&work.kind), file: None, line: None },
        }
    }
}

/// The time that the loops of one program spent at one stack, after start-up.
pub struct Busy<'a> {
    /// The loop that spent most of it: an index into [`Profile::loops`].
    pub loop_index: usize,
    /// All that spent any.
    pub loops: Vec<u32>,
    /// The callback.
    pub work: &'a Work,
    /// Innermost first.
    pub stack: Vec<&'a Site>,
    /// The program's own frames, from the culprit's to the place.
    pub path: Vec<&'a Site>,
    /// The function to blame.
    pub culprit: FunctionId<'a>,
    /// A collection interrupted the callback here.
    pub is_collecting: bool,
    /// The loops' time.
    pub time: u64,
    /// The waiting that it caused.
    pub delay: u64,
}

impl<'a> Busy<'a> {
    /// The callback, or the handler that samples found in it if its own site is not the user's.
    pub fn culprit_work(&self) -> Work {
        match self.path.first() {
            Some(frame) if self.work.site.origin != Origin::User => {
                Work { site: definition(frame), ..self.work.clone() }
            }
            _ => self.work.clone(),
        }
    }

    /// The line to change.
    pub fn place(&self) -> &'a Site {
        self.path.last().copied().unwrap_or(&self.work.site)
    }
}

/// A callback, the frames that were sampled in it, and the collection that interrupted those.
#[derive(PartialEq, Eq, Hash)]
struct Stack<'a> {
    work: &'a Work,
    /// Innermost first.
    frames: Vec<&'a Site>,
    collection: Option<&'a Work>,
}

impl<'a> Stack<'a> {
    /// `None` for the stacks of start-up and of the worker pool.
    fn of(path: &[&'a Frame]) -> Option<Self> {
        let Frame::Phase(phase) = path.first()? else { return None };
        let (mut work, mut frames) = (None, Vec::new());
        for frame in path.iter().rev() {
            match frame {
                Frame::Work(outer) => work = Some(&**outer),
                Frame::Code(site) if site.origin == Origin::Loader => return None,
                Frame::Code(site) => frames.push(&**site),
                _ => {}
            }
        }
        let collection = match path.last() {
            Some(Frame::Work(last)) if &*last.kind == kind::GC => Some(&**last),
            _ => None,
        };
        Some(Self { work: work.filter(|work| !is_start_up(*phase, work))?, frames, collection })
    }

    fn into_busy(self, share: Share, profile: &Profile) -> Busy<'a> {
        let Self { work, frames: mut stack, collection } = self;
        let Share { busiest: (_, loop_index), loops, time, delay } = share;
        let on = &profile.loops[loop_index];
        let run = OwnCode::of(&on.info).run(&stack).map_or(&[][..], |run| &stack[run]);
        let is_code = |site: &&&Site| site.origin != Origin::Runtime;
        let path: Vec<_> = run.iter().rev().filter(is_code).copied().collect();
        // A collection is part of the cost of the code that set it off, where that is known.
        let is_nobodys = path.is_empty() && work.site.file.is_none();
        let work = collection.filter(|_| is_nobodys).unwrap_or(work);
        let culprit = match path.first() {
            Some(frame) if work.site.origin != Origin::User => FunctionId::of(frame, on),
            _ => FunctionId::of_work(work, on),
        };
        let is_collecting = collection.is_some();
        stack.shrink_to_fit();
        Busy { loop_index, loops, work, stack, path, culprit, is_collecting, time, delay }
    }
}

/// What loops spent at one stack.
#[derive(Default)]
struct Share {
    /// The most time of one loop, and which that is.
    busiest: (u64, usize),
    loops: Vec<u32>,
    time: u64,
    delay: u64,
}

impl Profile {
    /// The stacks in the flamegraphs of the `wanted` loops, but for those of start-up and of the
    /// worker pool.
    pub fn busy(&self, wanted: &[bool]) -> Vec<Busy<'_>> {
        let mut programs = IndexMap::<_, Vec<_>>::default();
        for (index, on) in self.loops.iter().enumerate().filter(|(index, _)| wanted[*index]) {
            programs.entry((&on.info.program, &on.info.directory)).or_default().push(index);
        }
        let mut found = Vec::new();
        for indexes in programs.into_values() {
            let mut shares = IndexMap::<_, Share>::default();
            for index in indexes {
                self.loops[index].flame.for_each_stack(|path, time, delay| {
                    let Some(stack) = Stack::of(path) else { return };
                    let share = shares.entry(stack).or_default();
                    if share.loops.is_empty() || time > share.busiest.0 {
                        share.busiest = (time, index);
                    }
                    share.loops.push(index as u32);
                    share.time = share.time.saturating_add(time);
                    share.delay = share.delay.saturating_add(delay);
                });
            }
            found.extend(shares.into_iter().map(|(stack, share)| stack.into_busy(share, self)));
        }
        found
    }
}
