//! Names the callbacks of timers and immediates.

use std::cell::{Cell, RefCell};
use std::sync::atomic::{AtomicU32, Ordering};

use lagtrace_recorder::{Recorder, WorkId, kind};
use rustc_hash::FxHashMap;

use crate::callers::{Callers, own_frame};
use crate::sites::{cached, site_of};
use crate::sys::napi::Value;
use crate::sys::v8::{Isolate, PlaceKey};

pub struct Callbacks {
    recorder: Recorder,
    isolate: Option<Isolate>,
    /// For timeouts, intervals and immediates.
    works: [RefCell<FxHashMap<Option<PlaceKey>, WorkId>>; 3],
    /// The address of each kind's latest function, which spares a repeated one the calls into V8.
    latest: [Cell<Option<(usize, WorkId)>>; 3],
    setters: Callers<(), u32>,
    /// Timeouts that are named after the line that set them, by the number of it that they carry.
    set_at: RefCell<FxHashMap<u32, WorkId>>,
}

impl Callbacks {
    /// `mapped` is the isolate again, if it has a code map.
    pub fn new(recorder: &Recorder, isolate: Option<Isolate>, mapped: Option<Isolate>) -> Self {
        let (works, latest, set_at) = Default::default();
        Self {
            recorder: recorder.clone(),
            isolate,
            works,
            latest,
            setters: Callers::new(mapped),
            set_at,
        }
    }

    /// A promise's `resolve` is defined nowhere, so its timer gets a number for the line that sets it.
    /// Other timers get 0.
    pub fn line_that_sets(&self, callback: Value) -> u32 {
        /// A timer may keep its number from one attachment to the next.
        static NEXT: AtomicU32 = AtomicU32::new(1);
        if self.isolate.and_then(|isolate| isolate.function(callback)).is_some() {
            return 0;
        }
        self.setters.map((), |stack| {
            let Some(site) = own_frame(stack) else { return 0 };
            let (work, mut set_at) =
                (self.recorder.work(kind::TIMEOUT, site), self.set_at.borrow_mut());
            let known = set_at.iter().find_map(|(&line, &known)| (known == work).then_some(line));
            let line = known.unwrap_or_else(|| NEXT.fetch_add(1, Ordering::Relaxed));
            set_at.insert(line, work);
            line
        })
    }

    pub fn timer(&self, callback: Value, repeats: bool, line: u32) -> WorkId {
        let set_at = self.set_at.borrow().get(&line).copied().filter(|_| !repeats);
        set_at.unwrap_or_else(|| self.work(repeats.into(), callback))
    }

    pub fn immediate(&self, callback: Value) -> WorkId {
        self.work(2, callback)
    }

    /// Garbage collection moves functions.
    pub fn forget_addresses(&self) {
        self.latest.iter().for_each(|latest| latest.set(None));
    }

    #[inline]
    fn work(&self, index: usize, callback: Value) -> WorkId {
        let address = || self.isolate.map_or(0, |isolate| isolate.address_of(callback));
        if let Some((_, work)) = self.latest[index].get().filter(|&(known, _)| known == address()) {
            return work;
        }
        let work = self.look_up(index, callback);
        self.latest[index].set(Some((address(), work)));
        work
    }

    fn look_up(&self, index: usize, callback: Value) -> WorkId {
        let (function, key) = self.isolate.and_then(|isolate| isolate.function(callback)).unzip();
        cached(&self.works[index], key, || {
            let place = self
                .isolate
                .zip(function)
                .map(|(isolate, function)| isolate.place_of_function(function));
            let site = place.as_ref().map(site_of).unwrap_or_default();
            self.recorder.work([kind::TIMEOUT, kind::INTERVAL, kind::IMMEDIATE][index], &site)
        })
    }
}
