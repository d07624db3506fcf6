//! The stacks at which loops were busy, each with the function to blame.

use lagtrace_format::{Origin, Site, Work, kind};

use crate::{Frame, LoopProfile, OwnCode, Profile, definition, is_start_up};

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

/// The time that one loop spent at one stack, after start-up.
pub struct Busy<'a> {
    /// Index into [`Profile::loops`].
    pub loop_index: usize,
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
    /// The loop's time.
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

impl Profile {
    /// Every stack of every loop's flamegraph, but for those of start-up and of the worker pool.
    pub fn busy(&self) -> Vec<Busy<'_>> {
        let mut found = Vec::new();
        for (loop_index, on) in self.loops.iter().enumerate() {
            let own_code = OwnCode::of(&on.info);
            on.flame.for_each_stack(|frames, time, delay| {
                let Some(Frame::Phase(phase)) = frames.first() else { return };
                let (mut work, mut stack) = (None, Vec::new());
                for frame in frames.iter().rev() {
                    match frame {
                        Frame::Work(outer) => work = Some(outer),
                        Frame::Code(site) => stack.push(site),
                        _ => {}
                    }
                }
                let is_loading = stack.iter().any(|site| site.origin == Origin::Loader);
                let Some(work) = work.filter(|work| !is_loading && !is_start_up(*phase, work))
                else {
                    return;
                };
                let run = own_code.run(&stack).map_or(&[][..], |run| &stack[run]);
                let is_code = |site: &&&Site| site.origin != Origin::Runtime;
                let path: Vec<_> = run.iter().rev().filter(is_code).copied().collect();
                let collection = match frames.last() {
                    Some(Frame::Work(last)) if &*last.kind == kind::GC => Some(last),
                    _ => None,
                };
                // A collection is part of the cost of the code that set it off, where that is known.
                let is_nobodys = path.is_empty() && work.site.file.is_none();
                let work = collection.filter(|_| is_nobodys).unwrap_or(work);
                let culprit = match path.first() {
                    Some(frame) if work.site.origin != Origin::User => FunctionId::of(frame, on),
                    _ => FunctionId::of_work(work, on),
                };
                let is_collecting = collection.is_some();
                found.push(Busy {
                    loop_index,
                    work,
                    stack,
                    path,
                    culprit,
                    is_collecting,
                    time,
                    delay,
                });
            });
        }
        found
    }
}
