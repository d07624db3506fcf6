//! The callbacks that other threads can ask for.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use slotmap::{DefaultKey, SlotMap};

use super::callback::Repeating;

pub type Subscriptions<L> = SlotMap<DefaultKey, Subscriber<L>>;

pub struct Subscriber<L> {
    pub callback: Repeating<dyn FnMut(&L)>,
    pub notified: Arc<AtomicBool>,
    pub referenced: bool,
}
