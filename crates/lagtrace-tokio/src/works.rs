//! The kinds of work on a Tokio loop, and one loop's ids for them.

use std::panic::Location;

use lagtrace_recorder::{Recorder, Site, WorkId, kind};
use rustc_hash::FxHashMap;

use lagtrace_recorder::format::cargo;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Kind {
    Task,
    Sleep,
    Interval,
    Timeout,
    Blocking,
}

impl Kind {
    pub fn name(self) -> &'static str {
        match self {
            Self::Task => kind::TASK,
            Self::Sleep => "sleep",
            Self::Interval => kind::INTERVAL,
            Self::Timeout => kind::TIMEOUT,
            Self::Blocking => kind::BLOCKING,
        }
    }
}

/// Work as the program's code states it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Work {
    pub kind: Kind,
    pub location: &'static Location<'static>,
    /// The name of the future's or closure's type. It may be empty.
    pub type_name: &'static str,
}

impl Work {
    #[track_caller]
    pub fn here(kind: Kind) -> Self {
        Self { kind, location: Location::caller(), type_name: "" }
    }

    pub fn of_type<T>(self) -> Self {
        Self { type_name: std::any::type_name::<T>(), ..self }
    }

    pub fn site(&self) -> Site {
        let site = Site::from(self.location).named(cargo::function_name(self.type_name));
        Site { origin: cargo::origin_of(self.location.file()), ..site }
    }

    fn key(&self) -> Key {
        (self.kind, std::ptr::from_ref(self.location).addr(), self.type_name.as_ptr().addr())
    }
}

type Key = (Kind, usize, usize);

/// Grows with the places in the program's code, not with its tasks.
#[derive(Default)]
pub(crate) struct Works {
    ids: FxHashMap<Key, WorkId>,
    /// By the address of a place that spawns tasks.
    #[cfg(tokio_unstable)]
    spawned: FxHashMap<usize, Option<WorkId>>,
}

impl Works {
    #[inline]
    pub fn id(&mut self, recorder: &Recorder, work: &Work) -> WorkId {
        match self.ids.get(&work.key()) {
            Some(&id) => id,
            None => self.add(recorder, work),
        }
    }

    /// The same for a poll hook, which has only a place. `work` is asked once for each.
    #[cfg(tokio_unstable)]
    #[inline]
    pub fn id_at(
        &mut self,
        recorder: &Recorder,
        place: usize,
        work: impl FnOnce() -> Option<Work>,
    ) -> Option<WorkId> {
        if let Some(&id) = self.spawned.get(&place) {
            return id;
        }
        let id = work().map(|work| self.add(recorder, &work));
        self.spawned.insert(place, id);
        id
    }

    #[cold]
    fn add(&mut self, recorder: &Recorder, work: &Work) -> WorkId {
        let id = recorder.work(work.kind.name(), &work.site());
        self.ids.insert(work.key(), id);
        id
    }
}
