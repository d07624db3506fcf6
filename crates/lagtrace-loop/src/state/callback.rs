//! A closure together with its name in the trace.

use std::cell::RefCell;
use std::rc::Rc;

use lagtrace_recorder::{RequestId, WorkId};
use smallbox::space::{S1, S2};
use smallbox::{SmallBox, smallbox};

use super::spans::CallbackSpan;

/// What a callback is called, in the trace and for a `tracing` subscriber.
#[derive(Clone, Copy)]
pub struct Name {
    pub work: WorkId,
    pub span: CallbackSpan,
    /// The request that it works for.
    pub request: Option<RequestId>,
}

impl Name {
    /// A callback that runs many times outlives the request that set it up.
    #[inline]
    pub fn without_request(self) -> Self {
        Self { request: None, ..self }
    }
}

/// Lets a closure that runs once be stored without a `Box`. Later calls do nothing.
#[inline]
pub fn at_most_once<L, A>(callback: impl FnOnce(&L, A)) -> impl FnMut(&L, A) {
    let mut callback = Some(callback);
    move |ev, argument| {
        if let Some(callback) = callback.take() {
            callback(ev, argument);
        }
    }
}

type Closure<L, A, Room> = SmallBox<dyn FnMut(&L, A), Room>;

/// A callback that runs once, with an argument of type `A`. Two words of captures need no allocation.
pub struct Once<L, A = ()> {
    pub name: Name,
    closure: Closure<L, A, S2>,
}

impl<L: 'static, A: 'static> Once<L, A> {
    #[inline]
    pub fn new(name: Name, callback: impl FnOnce(&L, A) + 'static) -> Self {
        Self { name, closure: smallbox!(at_most_once(callback)) }
    }

    #[inline]
    pub fn call(mut self, ev: &L, argument: A) {
        (self.closure)(ev, argument);
    }

    /// Fixes the argument, so that the callback can wait in a queue.
    pub fn bind(self, argument: A) -> Once<L> {
        Once::new(self.name, move |ev, ()| self.call(ev, argument))
    }
}

/// A callback that runs many times. It is shared so that it can clear its own handle as it runs.
pub struct Repeating<F: ?Sized> {
    pub name: Name,
    pub closure: Rc<RefCell<F>>,
}

impl<F: ?Sized> Clone for Repeating<F> {
    fn clone(&self) -> Self {
        Self { name: self.name, closure: self.closure.clone() }
    }
}

/// A timeout's or an interval's callback. Timers come in millions, so it has room for one word only.
pub struct TimerCallback<L> {
    pub name: Name,
    /// `None` while an interval runs.
    pub closure: Option<Closure<L, (), S1>>,
    pub repeats: bool,
    pub referenced: bool,
    pub can_be_late: bool,
}

impl<L> TimerCallback<L> {
    #[inline]
    pub fn new(name: Name, repeats: bool, callback: impl FnMut(&L, ()) + 'static) -> Self {
        let closure: Closure<L, (), S1> = smallbox!(callback);
        Self { name, closure: Some(closure), repeats, referenced: true, can_be_late: true }
    }
}
