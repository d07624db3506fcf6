//! V8's sampling heap profiler, which knows where the objects that are still alive were allocated.

use std::ffi::{c_int, c_uint, c_void};

use super::{Isolate, Place, RawIsolate};
use crate::sys::imports::imports;
use crate::sys::napi::Value;

/// The bytes allocated between two samples. Each costs some microseconds.
const INTERVAL: u64 = 1 << 20;
const DEPTH: c_int = 32;

/// A `std::vector`.
#[repr(C)]
struct Vector<T> {
    start: *const T,
    end: *const T,
    capacity: *const T,
}

impl<T> Vector<T> {
    fn items(&self) -> &[T] {
        if self.start.is_null() {
            return &[];
        }
        // SAFETY: a vector is only ever seen inside a live profile.
        unsafe { std::slice::from_raw_parts(self.start, self.end.offset_from_unsigned(self.start)) }
    }
}

/// A `v8::AllocationProfile::Node`.
#[repr(C)]
struct Node<'a> {
    function: Value,
    script: Value,
    script_id: c_int,
    start: c_int,
    line: c_int,
    column: c_int,
    id: u32,
    children: Vector<&'a Node<'a>>,
    allocations: Vector<Allocation>,
}

#[repr(C)]
struct Allocation {
    bytes: usize,
    count: c_uint,
}

/// The virtual methods of a `v8::AllocationProfile`.
#[repr(C)]
pub struct Methods {
    root: unsafe extern "C" fn(Profile) -> &'static Node<'static>,
    samples_and_destructor: [usize; 2],
    delete: unsafe extern "C" fn(Profile),
}

type Profile = *const &'static Methods;

imports! {
    Api {
        c"_ZN2v87Isolate15GetHeapProfilerEv" fn profiler(RawIsolate) -> *mut c_void;
        c"_ZN2v812HeapProfiler25StartSamplingHeapProfilerEmiNS0_13SamplingFlagsE" fn start(*mut c_void, u64, c_int, c_int) -> bool;
        c"_ZN2v812HeapProfiler24StopSamplingHeapProfilerEv" fn stop(*mut c_void);
        c"_ZN2v812HeapProfiler20GetAllocationProfileEv" fn profile(*mut c_void) -> Profile;
        c"_ZN2v87Isolate17GetHeapStatisticsEPNS_14HeapStatisticsE" fn statistics(RawIsolate, &mut [usize; 64]);
    }
}

/// Samples allocations for as long as it exists. Only for points at which V8 may be called.
pub struct HeapProfiler {
    isolate: Isolate,
    raw: *mut c_void,
    api: &'static Api,
}

// SAFETY, for every call below: the isolate is this thread's and alive, and so is its profiler.
#[allow(clippy::undocumented_unsafe_blocks)]
impl HeapProfiler {
    /// `None` if the program is using the profiler itself.
    pub fn start(isolate: Isolate) -> Option<Self> {
        let api = Api::get()?;
        let raw = unsafe { (api.profiler)(isolate.raw) };
        unsafe { (api.start)(raw, INTERVAL, DEPTH, 0) }.then(|| Self { isolate, raw, api })
    }

    pub fn used_bytes(&self) -> u64 {
        const USED: usize = 4;
        let mut statistics = [0; 64];
        unsafe { (self.api.statistics)(self.isolate.raw, &mut statistics) };
        statistics[USED] as u64
    }

    /// Visits each stack, outermost function first, with the bytes from it that are alive.
    pub fn visit(&self, mut visit: impl FnMut(&[Place], u64)) {
        self.isolate.env.in_scope(|| {
            let profile = unsafe { (self.api.profile)(self.raw) };
            if let Some(methods) = unsafe { profile.as_ref() }.copied() {
                self.visit_node(unsafe { (methods.root)(profile) }, &mut Vec::new(), &mut visit);
                unsafe { (methods.delete)(profile) };
            }
        });
    }

    fn visit_node(
        &self,
        node: &Node,
        stack: &mut Vec<Place>,
        visit: &mut impl FnMut(&[Place], u64),
    ) {
        let env = self.isolate.env;
        stack.push(Place {
            function: env.text(node.function),
            script: env.text(node.script),
            line: node.line.max(0) as u32,
            column: node.column.max(0) as u32,
        });
        let bytes = |allocation: &Allocation| allocation.bytes as u64 * u64::from(allocation.count);
        visit(stack, node.allocations.items().iter().map(bytes).sum());
        node.children.items().iter().for_each(|child| self.visit_node(child, stack, visit));
        stack.pop();
    }
}

impl Drop for HeapProfiler {
    fn drop(&mut self) {
        // SAFETY: the isolate is this thread's, and the probe is dropped while V8 may be called.
        unsafe { (self.api.stop)(self.raw) };
    }
}
