//! Shares one callback's time among the requests that it worked for.
//!
//! Some changes of request are recorded as they happen. Others are only found out later, when a
//! sample or a write shows another request's code running. That request then gets the time since the
//! last sign of the one before, because work mostly ends in something that can be seen.

use lagtrace_format::RequestId;

use crate::MILLISECOND;

/// A sample that finds no request takes nothing from a shorter stretch. It has found the runtime's
/// own part in a short callback, which counts with that callback whenever no sample hits it.
const MIN_OWNERLESS: u64 = MILLISECOND;

/// From this moment on, the callback worked for this request.
pub type Change = (u64, Option<RequestId>);

#[derive(Default)]
pub struct Owners {
    /// Not yet counted. Before the first, the owner is `counted`.
    pub changes: Vec<Change>,
    /// The owner where counting stopped.
    pub counted: Option<RequestId>,
    /// The request that the callback began for.
    pub first: Option<RequestId>,
    last_sign: u64,
    /// This loop's samples tell whose code they found, so one that names nobody means something.
    has_sightings: bool,
}

impl Owners {
    /// A drain goes on for the owner of the callback before it.
    #[inline]
    pub fn begin(&mut self, at: u64, is_drain: bool) {
        self.last_sign = at;
        if !is_drain {
            (self.counted, self.first) = (None, None);
        }
    }

    #[inline]
    pub fn are_any(&self) -> bool {
        !self.changes.is_empty() || self.counted.is_some()
    }

    fn latest(&self) -> Option<RequestId> {
        self.changes.last().map_or(self.counted, |&(_, owner)| owner)
    }

    #[inline]
    pub fn serve(&mut self, at: u64, request: Option<RequestId>, is_at_start: bool) {
        if is_at_start {
            self.first = request;
        }
        self.changes.push((at, request));
        self.last_sign = at;
    }

    #[inline]
    pub fn see(&mut self, at: u64, request: Option<RequestId>) {
        self.has_sightings |= request.is_some();
        if request.is_none() && !(self.has_sightings && at >= self.last_sign + MIN_OWNERLESS) {
            return;
        }
        if request != self.latest() {
            self.changes.push((self.last_sign, request));
        }
        self.last_sign = at;
    }

    /// Bytes that have woken one request and no other were read for that one.
    pub fn give_all_to_the_only_one(&mut self, from: u64) {
        let mut requests = self.changes.iter().filter_map(|&(_, request)| request);
        if let (None, Some(only)) = (self.first.or(self.counted), requests.next())
            && requests.all(|request| request == only)
        {
            self.changes.clear();
            self.changes.push((from, Some(only)));
        }
    }
}
