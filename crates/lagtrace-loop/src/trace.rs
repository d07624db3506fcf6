//! Tells the recorder what the loop does.

use crate::untraced::Phase;
use crate::{Ready, Recorder, WorkId};

pub(crate) struct Trace {
    pub recorder: Recorder,
}

impl Trace {
    pub fn new(recorder: Recorder) -> Self {
        Self { recorder }
    }
    pub fn now(&self) -> u64 {
        self.recorder.now()
    }
    pub fn work<F>(&self, _kind: &'static str) -> WorkId {
        WorkId(0)
    }
    pub fn with_work<T>(&self, _work: WorkId, f: impl FnOnce() -> T) -> T {
        f()
    }
    pub fn enter(&self, _phase: Phase) {}
    pub fn turn(&self) {}
    pub fn wait(&self) {}
    pub fn resume(&self) {}
    pub fn start(&self, _work: WorkId, _ready: Ready) {}
    pub fn end(&self) {}
    pub fn queued(&self) -> Ready {
        Ready::Unknown
    }
    pub fn job(&self, _work: WorkId, _queued: u64, _started: u64, _finished: u64) {}
}
