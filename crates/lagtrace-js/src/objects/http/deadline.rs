//! A deadline that is moved far more often than it is met, so its timer is left alone while it is
//! early enough.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::time::Duration;

use lagtrace_loop::Timer;
use lagtrace_recorder::{MILLISECOND, kind};

use crate::engine::Js;

const NEVER: u64 = u64::MAX;

pub struct Deadline {
    js: Js,
    at: Cell<u64>,
    timer: Cell<Timer>,
    timer_at: Cell<u64>,
    on_missed: RefCell<Option<Rc<dyn Fn()>>>,
}

impl Deadline {
    pub fn new(js: Js) -> Rc<Self> {
        Rc::new(Self {
            js,
            at: NEVER.into(),
            timer: Cell::default(),
            timer_at: NEVER.into(),
            on_missed: RefCell::default(),
        })
    }

    pub fn when_missed(&self, callback: impl Fn() + 'static) {
        self.on_missed.replace(Some(Rc::new(callback)));
    }

    /// In milliseconds from now; 0 stands for never.
    #[inline]
    pub fn set(self: &Rc<Self>, ms: f64) {
        if ms > 0.0 {
            self.at
                .set(self.js.event_loop().now().saturating_add((ms * MILLISECOND as f64) as u64));
            self.arm_if_needed();
        } else {
            self.at.set(NEVER);
        }
    }

    /// For good.
    pub fn cancel(&self) {
        self.timer.get().clear(self.js.event_loop());
        self.timer_at.set(0);
        self.on_missed.take();
    }

    #[inline]
    fn arm_if_needed(self: &Rc<Self>) {
        if self.at.get() >= self.timer_at.get() {
            return;
        }
        let (ev, this) = (self.js.event_loop(), self.clone());
        let delay = Duration::from_nanos(self.at.get().saturating_sub(ev.now()));
        let work = self.js.work_without_site(kind::TIMEOUT);
        let timer = ev.with_work(work, || ev.set_timeout(delay, move |_| this.check()));
        timer.set_ref(ev, false);
        timer.ignore_lateness(ev);
        self.timer.replace(timer).clear(ev);
        self.timer_at.set(self.at.get());
    }

    fn check(self: &Rc<Self>) {
        let ev = self.js.event_loop();
        // The request that happened to set the timer is long over.
        ev.serve(None);
        self.timer_at.set(NEVER);
        if self.at.get() > ev.now() {
            return self.arm_if_needed();
        }
        let on_missed = self.on_missed.borrow().clone();
        if let Some(on_missed) = on_missed {
            on_missed();
        }
    }
}
