//! Stacks of compiled code. They go into the trace as addresses, because reading debug info takes
//! seconds and tens of megabytes. The `lagtrace` process names them.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, PoisonError};

use lagtrace_recorder::format::Address;
use lagtrace_recorder::{Look, Notes, Origin, Recorder, Sampler, Site};

use crate::unwind::unwind;
use crate::{Capture, Module, Registers, Sampling, Snapshot, ThreadId};

/// A deeper stack loses its outer frames.
const MAX_STACK_BYTES: usize = 256 << 10;
const SYSTEM_LIBRARIES: [&str; 7] =
    ["libc.", "libm.", "libgcc_s.", "libpthread.", "libstdc++.", "ld-", "linux-vdso."];

/// Has the watchdog sample the calling thread's native stack for `recorder`.
pub fn sample_this_thread(recorder: &Recorder) {
    thread_local!(static ABOVE_THE_STACK: u8 = const { 0 });
    if !recorder.is_on() || recorder.is_virtual() {
        return;
    }
    let capture = NativeCapture::below(
        ABOVE_THE_STACK.with(|variable| std::ptr::from_ref(variable) as usize),
    );
    recorder.sample_with(Sampling::start(ThreadId::current(), capture, recorder.notes()));
}

/// Records the stacks of a program whose executable is the user's.
impl<C: Capture<Stack = Snapshot>> Sampler for Sampling<C> {
    fn look(&mut self, notes: &Notes, look: Look) {
        Sampling::look(self, notes, look, |sample| {
            notes.sample(sample.moment, &sites(sample.stack, Origin::User));
        });
    }

    fn lets_watchdog_doze(&self) -> bool {
        true
    }
}

/// Takes a [`Snapshot`]. Clones share where stacks end.
#[derive(Clone, Default)]
pub struct NativeCapture {
    base: Arc<AtomicUsize>,
}

impl NativeCapture {
    /// Takes the address of a thread-local variable. A spawned thread has those right above its stack.
    pub fn below(variable: usize) -> Self {
        Self { base: Arc::new(variable.into()) }
    }

    /// Leaves out the frames above `address` from now on. Returns the address from before.
    pub fn end_stacks_at(&self, address: usize) -> usize {
        self.base.swap(address, Ordering::Relaxed)
    }
}

impl Capture for NativeCapture {
    type Stack = Snapshot;

    fn room(&self) -> Snapshot {
        Snapshot::with_room(MAX_STACK_BYTES)
    }

    fn running(&self, registers: &Registers, into: &mut Snapshot) {
        into.fill(registers, self.base.load(Ordering::Relaxed));
    }
}

/// A site with an address for each call in a snapshot, innermost first. `executable` says whose
/// code the executable is. If it is the user's, naming it will tell the libraries in it apart.
pub fn sites(snapshot: &Snapshot, executable: Origin) -> Vec<Site> {
    static FILES: Mutex<Vec<File>> = Mutex::new(Vec::new());
    let mut files = FILES.lock().unwrap_or_else(PoisonError::into_inner);
    let site = |address: usize| {
        if !files.iter().any(|file| file.module.holds(address)) {
            files.push(File::of(Module::at(address)?));
        }
        let file = files.iter().find(|file| file.module.holds(address))?;
        let offset = (address - file.module.bias) as u64;
        Some(Site {
            file: Some(file.path.clone()),
            address: Some(Arc::new(Address { offset, build_id: file.build_id.clone() })),
            origin: file.origin.unwrap_or(executable),
            ..Site::default()
        })
    };
    unwind(snapshot).into_iter().filter_map(site).collect()
}

struct File {
    module: Module,
    path: Arc<str>,
    build_id: Arc<str>,
    /// `None` for the executable.
    origin: Option<Origin>,
}

impl File {
    fn of(module: Module) -> Self {
        let path = module.path.clone().or_else(|| std::env::current_exe().ok()).unwrap_or_default();
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let is_system = SYSTEM_LIBRARIES.iter().any(|prefix| name.starts_with(prefix));
        let of_library = if is_system { Origin::Runtime } else { Origin::Library };
        Self {
            origin: module.path.is_some().then_some(of_library),
            // The kernel marks an executable that has been replaced while it runs.
            path: path.to_string_lossy().trim_end_matches(" (deleted)").into(),
            build_id: module.build_id().unwrap_or_default().into(),
            module,
        }
    }
}
