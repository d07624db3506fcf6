//! Carries the current request across `await`, in the slot that V8 keeps for that.
//!
//! V8 saves the slot with each promise reaction and restores it for the job, at no cost and with no
//! hook. Where Node leaves the slot free, the probe puts a small integer there. Where Node keeps the
//! stores of `AsyncLocalStorage` in it, as a `Map`, the probe's script adds one, and this only reads.

use lagtrace_recorder::RequestId;
use lagtrace_stacks::memory;

use super::imports::imports;
use super::napi::Value;
use super::v8::{Isolate, RawIsolate};
use crate::heap::{kind_of, small_integer};

/// Ids lie below this. In the slot they are stored below its negative, where few other values are.
pub const ID_LIMIT: u32 = 1 << 30;
/// The slot is within this many words of the start of its isolate, or of its context.
const ISOLATE_WORDS: usize = 8 << 10;
const CONTEXT_WORDS: usize = 512;
/// A Node-API environment has its context among its first fields.
const ENV_WORDS: usize = 8;
/// No program has more stores of `AsyncLocalStorage` at once.
const MAX_STORES: usize = 64;
const WORD: usize = size_of::<usize>();
/// The id that the script puts in the `Map` by which the layout is checked.
const SAMPLE_ID: u32 = ID_LIMIT - 1;

imports! {
    OnIsolate {
        c"_ZN2v87Isolate36GetContinuationPreservedEmbedderDataEv" fn get(RawIsolate) -> Value;
        c"_ZN2v87Isolate36SetContinuationPreservedEmbedderDataENS_5LocalINS_5ValueEEE" fn set(RawIsolate, Value);
    }
}

imports! {
    /// Node 20.
    OnContext {
        c"_ZN2v87Context36SetContinuationPreservedEmbedderDataENS_5LocalINS_5ValueEEE" fn set(Value, Value);
    }
}

/// The small integer for a request, as V8 stores it. No request is 0.
fn stored(request: Option<RequestId>) -> usize {
    let number = request.map_or(0, |request| -((ID_LIMIT + request.get()) as isize));
    (number << 32) as usize
}

fn request_in(word: usize) -> Option<RequestId> {
    let number = -i64::from(small_integer(word)?) - i64::from(ID_LIMIT);
    RequestId::new(number.try_into().ok()?)
}

/// Where the slot is.
#[derive(Clone, Copy)]
enum Place {
    Fixed(usize),
    /// In the context, which moves. `handle` always holds its address.
    InContext {
        handle: usize,
        offset: usize,
    },
}

/// Reads the slot, also from a signal handler or another thread.
#[derive(Clone, Copy)]
pub struct SlotReader {
    place: Place,
    /// V8's number for the type `Map`, if Node keeps one in the slot.
    map_type: Option<u16>,
}

impl SlotReader {
    /// The request in the slot, by reads that cannot fault.
    pub fn sample(self) -> Option<RequestId> {
        self.read(memory::word)
    }

    #[inline(always)]
    fn read(self, word: impl Fn(usize) -> Option<usize>) -> Option<RequestId> {
        let value = self.raw(&word)?;
        match self.map_type {
            None => request_in(value),
            Some(map_type) if kind_of(value, &word)? == map_type => {
                request_among_values(value, &word)
            }
            Some(_) => None,
        }
    }

    #[inline(always)]
    fn raw(self, word: impl Fn(usize) -> Option<usize>) -> Option<usize> {
        match self.place {
            Place::Fixed(address) => word(address),
            Place::InContext { handle, offset } => word(word(handle)? + offset),
        }
    }
}

/// A pointer to an object is its address plus 1.
#[inline(always)]
fn field(object: usize, index: usize, word: impl Fn(usize) -> Option<usize>) -> Option<usize> {
    if object & 1 == 1 { word(object - 1 + index * WORD) } else { None }
}

/// A `Map`'s table has three counts, then its buckets, then a key, a value and a link for each entry.
#[inline(always)]
fn request_among_values(map: usize, word: impl Fn(usize) -> Option<usize>) -> Option<RequestId> {
    let table = field(map, 3, &word)?;
    let count = |index| usize::try_from(small_integer(field(table, index, &word)?)?).ok();
    let (entries, first) = (count(2)? + count(3)?, 5 + count(4)?);
    (0..entries.min(MAX_STORES))
        .find_map(|entry| request_in(field(table, first + 3 * entry + 1, &word)?))
}

/// This thread's slot.
pub struct Slot {
    pub reader: SlotReader,
    isolate: Isolate,
}

impl Slot {
    /// In Node 20 a promise job that saved nothing runs with whatever the slot holds. So before the
    /// program starts, the slot gets a value that is worth saving.
    pub fn prime(isolate: Isolate) {
        let nobody = stored(None);
        if let (Some(api), Some(context)) = (OnContext::get(), isolate.context()) {
            // SAFETY: the context is the current one, and a `Local` is the address of a value.
            unsafe { (api.set)(context, Value((&raw const nobody).cast_mut().cast())) };
        }
    }

    /// Finds the slot, by looking for a value that it puts there. `shared` is given if Node keeps a
    /// `Map` in it, and is one with the highest id as a value. Call it from JavaScript.
    pub fn find(isolate: Isolate, shared: Option<Value>) -> Option<Self> {
        let sample = RequestId::new(SAMPLE_ID);
        let offset_in = |start, count| {
            let index =
                memory::copy_words(start, count).iter().position(|&word| word == stored(sample));
            Some(index? * WORD)
        };
        let place = if let Some(api) = OnIsolate::get() {
            // SAFETY: the isolate is this thread's, and no JavaScript runs until the value is back.
            let before = unsafe { (api.get)(isolate.raw) };
            set(isolate, Place::Fixed(0), sample);
            let offset = offset_in(isolate.id(), ISOLATE_WORDS);
            // SAFETY: as above.
            unsafe { (api.set)(isolate.raw, before) };
            Place::Fixed(isolate.id() + offset?)
        } else {
            let context = isolate.address_of(isolate.context()?);
            let fields = memory::copy_words(isolate.env.address(), ENV_WORDS);
            let handle = fields.into_iter().find(|&field| memory::word(field) == Some(context))?;
            set(isolate, Place::InContext { handle, offset: 0 }, sample);
            let offset = offset_in(context - 1, CONTEXT_WORDS);
            set(isolate, Place::InContext { handle, offset: 0 }, None);
            Place::InContext { handle, offset: offset?.checked_sub(1)? }
        };
        let map_type = match shared.map(|map| isolate.address_of(map)) {
            Some(map) if request_among_values(map, memory::word) == sample => {
                kind_of(map, memory::word)
            }
            Some(_) => return None,
            None => None,
        };
        Some(Self { reader: SlotReader { place, map_type }, isolate })
    }

    /// The request whose code is running. Do not call it during a garbage collection.
    #[inline]
    pub fn get(&self) -> Option<RequestId> {
        self.reader.read(read_directly)
    }

    /// Makes it the current request, unless the slot is Node's. This is one store, which runs no
    /// code of V8's heap or of the program, and so is safe at any point between two callbacks.
    #[inline]
    pub fn enter(&self, request: Option<RequestId>) {
        if self.reader.map_type.is_none() && self.reader.raw(read_directly) != Some(stored(request))
        {
            set(self.isolate, self.reader.place, request);
        }
    }

    #[inline]
    pub fn is_in_promise_job(&self) -> bool {
        self.isolate.runs_microtasks()
    }
}

#[inline(always)]
fn read_directly(address: usize) -> Option<usize> {
    // SAFETY: `Slot::find` has checked each step from the slot to a value, and on this thread,
    // outside a collection, the objects on the way stand still.
    Some(unsafe { (address as *const usize).read_volatile() })
}

#[inline]
fn set(isolate: Isolate, place: Place, request: Option<RequestId>) {
    let word = stored(request);
    let value = Value((&raw const word).cast_mut().cast());
    // SAFETY: the isolate is this thread's, and a `Local` is the address of a value, as a handle is.
    unsafe {
        match place {
            Place::Fixed(_) => OnIsolate::get().map(|api| (api.set)(isolate.raw, value)),
            Place::InContext { handle, .. } => {
                OnContext::get().map(|api| (api.set)(Value(handle as *mut _), value))
            }
        }
    };
}
