//! A closure together with its name in the trace.

use std::any::type_name;
use std::cell::RefCell;
use std::rc::Rc;

use lagtrace_recorder::RequestId;

use crate::spans::CallbackSpan;
use crate::{Loop, Ready, WorkId};

/// What a callback is called, in the trace and for a `tracing` subscriber.
#[derive(Clone, Copy)]
pub(crate) struct Name {
    pub work: WorkId,
    pub span: CallbackSpan,
    /// The request that it works for.
    pub request: Option<RequestId>,
}

impl Name {
    /// A callback that runs many times outlives the request that set it up.
    #[inline]
    pub fn lasting(self) -> Self {
        Self { request: None, ..self }
    }
}

type OnceFn<A> = dyn FnOnce(&Loop, A);

/// A callback that runs once, with an argument of type `A`.
pub(crate) struct Once<A = ()> {
    pub name: Name,
    pub call: Box<OnceFn<A>>,
}

/// A callback that runs many times. It is shared so that it can clear its own handle as it runs.
pub(crate) struct Repeating<F: ?Sized = dyn FnMut(&Loop)> {
    pub name: Name,
    pub call: Rc<RefCell<F>>,
}

impl<F: ?Sized> Clone for Repeating<F> {
    fn clone(&self) -> Self {
        Self { name: self.name, call: self.call.clone() }
    }
}

impl Once {
    #[inline]
    pub fn run(self, ev: &Loop, ready: Ready) {
        ev.dispatch(self.name, ready, || (self.call)(ev, ()));
    }
}

impl<A: 'static> Once<A> {
    /// Fixes the argument, so that the callback can wait in a queue.
    pub fn bind(self, argument: A) -> Once {
        Once { name: self.name, call: Box::new(move |ev, ()| (self.call)(ev, argument)) }
    }
}

impl Repeating {
    pub fn run(&self, ev: &Loop, ready: Ready) {
        ev.dispatch(self.name.lasting(), ready, || self.call.borrow_mut()(ev));
    }
}

impl Loop {
    /// Names a callback of type `F` by the line that schedules it.
    #[inline]
    #[track_caller]
    pub(crate) fn name<F>(&self, kind: &'static str) -> Name {
        Name {
            work: self.0.trace.work(kind, type_name::<F>()),
            span: CallbackSpan::new(kind),
            request: self.request(),
        }
    }

    #[inline]
    #[track_caller]
    pub(crate) fn once<F: FnOnce(&Loop) + 'static>(&self, kind: &'static str, callback: F) -> Once {
        Once { name: self.name::<F>(kind), call: Box::new(|ev, ()| callback(ev)) }
    }

    #[track_caller]
    pub(crate) fn once_with<A, F: FnOnce(&Loop, A) + 'static>(
        &self,
        kind: &'static str,
        callback: F,
    ) -> Once<A> {
        Once { name: self.name::<F>(kind), call: Box::new(callback) }
    }

    #[track_caller]
    pub(crate) fn repeating<F: FnMut(&Loop) + 'static>(
        &self,
        kind: &'static str,
        callback: F,
    ) -> Repeating {
        Repeating { name: self.name::<F>(kind), call: Rc::new(RefCell::new(callback)) }
    }
}
