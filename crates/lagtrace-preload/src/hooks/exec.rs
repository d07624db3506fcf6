//! Looks at each program before it is started.

use core::ffi::{CStr, c_char, c_int, c_void};
use core::mem::transmute;
use core::ptr::{null, null_mut};
use core::sync::atomic::{AtomicPtr, Ordering};

use super::process::{dlsym, getpid, getppid, own_path};
use crate::sys::{CLOSE_ON_EXEC, NON_BLOCKING, Path, Text, close, open};
use crate::{Engine, Link, Notice, OWN_ENVIRONMENT, VARIABLE, libraries_in, program};

type Word = *const c_char;
/// An array that ends with a null pointer.
type Words = *const Word;
type Opaque = *mut c_void;

const OUT_OF_REACH: &str = "it cannot read the probe: it has other mounts, or is another user's";
const FOREIGN: &str = "it is built for another processor";
/// A larger environment is passed on as it is.
const MAX_VARIABLES: usize = 1024;
const MAX_PRELOAD_BYTES: usize = 4096;

unsafe extern "C" {
    static environ: Words;
    fn access(path: Word, mode: c_int) -> c_int;
    fn read(file: c_int, bytes: *mut u8, count: usize) -> isize;
}

/// The function that one of ours stands in front of.
struct Original(&'static CStr, AtomicPtr<c_void>);

impl Original {
    const fn named(name: &'static CStr) -> Self {
        Self(name, AtomicPtr::new(null_mut()))
    }

    fn get(&self) -> *mut c_void {
        const NEXT_LIBRARY: isize = -1;
        if self.1.load(Ordering::Relaxed).is_null() {
            // SAFETY: the name is terminated.
            self.1.store(unsafe { dlsym(NEXT_LIBRARY as _, self.0.as_ptr()) }, Ordering::Relaxed);
        }
        self.1.load(Ordering::Relaxed)
    }
}

static EXECVE: Original = Original::named(c"execve");
static EXECVPE: Original = Original::named(c"execvpe");
static SPAWN: Original = Original::named(c"posix_spawn");
static SPAWNP: Original = Original::named(c"posix_spawnp");

/// After a `fork` it would be too late: another thread may have held the loader's lock.
pub fn find_originals() {
    for original in [&EXECVE, &EXECVPE, &SPAWN, &SPAWNP] {
        original.get();
    }
}

/// # Safety
/// `list` must be null or a valid array of C strings, which outlives the result.
unsafe fn words<'a>(list: Words) -> impl Iterator<Item = &'a CStr> {
    // SAFETY: by the caller's promise, and nothing is read past the null pointer.
    (0..).map_while(move |index| unsafe {
        let word = if list.is_null() { null() } else { *list.add(index) };
        (!word.is_null()).then(|| CStr::from_ptr(word))
    })
}

fn may(mode: c_int, path: &[u8]) -> bool {
    // SAFETY: the path is terminated.
    unsafe { access(Path::of(&[path]).as_ptr(), mode) == 0 }
}

const EXIST: c_int = 0;
const EXECUTE: c_int = 1;
const READ: c_int = 4;

/// Whether the file is an executable for another processor, whose loader would complain of us.
fn is_foreign(file: &CStr) -> bool {
    const MACHINE: u16 = if cfg!(target_arch = "x86_64") { 62 } else { 183 };
    let mut header = [0; 20];
    // SAFETY: the path is terminated, and the buffer comes with its length.
    unsafe {
        let opened = open(file.as_ptr(), NON_BLOCKING | CLOSE_ON_EXEC);
        if opened >= 0 {
            read(opened, header.as_mut_ptr(), header.len());
            close(opened);
        }
    }
    header.starts_with(b"\x7fELF") && header[18..] != MACHINE.to_le_bytes()
}

fn preloads(variable: &CStr) -> Option<impl Iterator<Item = &[u8]>> {
    let list = variable.to_bytes().strip_prefix(VARIABLE.as_bytes())?.strip_prefix(b"=")?;
    Some(libraries_in(list))
}

/// Whether the new program takes this process's place, or becomes its child.
#[derive(Clone, Copy)]
enum Place {
    Same,
    Child,
}

/// Calls `start` with the environment that the program is to get.
///
/// # Safety
/// The pointers must be fit for `execve`.
unsafe fn examine(
    place: Place,
    (file, arguments, variables): (Word, Words, Words),
    start: &dyn Fn(Words) -> c_int,
) -> c_int {
    let link = own_path().and_then(|path| Link::parse(path.to_bytes()));
    let Some(link) = link.filter(|_| !file.is_null()) else { return start(variables) };
    // SAFETY: by the caller's promise.
    let (file, arguments, environment) =
        unsafe { (CStr::from_ptr(file), words(arguments), words(variables)) };
    let is_path = file.to_bytes().contains(&b'/');
    if is_path && !may(EXECUTE, file.to_bytes()) {
        return start(variables);
    }

    // It may be the link of another recording, inside this one.
    let passed =
        environment.filter_map(preloads).flatten().find(|path| Link::parse(path).is_some());
    let obstacle = match passed {
        None => Some(OWN_ENVIRONMENT),
        Some(path) if !may(READ, path) => Some(OUT_OF_REACH),
        Some(_) if is_path && is_foreign(file) => Some(FOREIGN),
        Some(_) => None,
    };
    let reason = match Engine::named(file.to_bytes()) {
        Some(Engine::Node) => obstacle,
        Some(Engine::Other(reason)) => Some(reason),
        None => None,
    };
    if let Some(reason) = reason {
        let (pid, parent) = match place {
            Place::Same => (getpid(), getppid()),
            Place::Child => (0, getpid()),
        };
        let program = program(arguments.map(CStr::to_bytes), |word| may(EXIST, word));
        Notice { pid, parent, program, reason }.send(link);
    }
    match passed.zip(obstacle) {
        // SAFETY: by the caller's promise.
        Some((path, _)) => unsafe { start_without(path, variables, start) },
        None => start(variables),
    }
}

/// The loader prints an error for a library that it cannot preload, so the program is not told of it.
///
/// # Safety
/// `variables` must be fit for `execve`.
#[inline(never)]
unsafe fn start_without(library: &[u8], variables: Words, start: &dyn Fn(Words) -> c_int) -> c_int {
    // SAFETY: by the caller's promise.
    let environment = || unsafe { words(variables) };
    let mut others = Text::<MAX_PRELOAD_BYTES>::of(&[]);
    for path in environment().filter_map(preloads).flatten().filter(|&path| path != library) {
        match others.bytes() {
            [] => others = Text::of(&[VARIABLE.as_bytes(), b"=", path]),
            _ => [&b":"[..], path].iter().for_each(|part| others.push(part)),
        }
    }
    if environment().count() >= MAX_VARIABLES || others.bytes().len() + 1 == MAX_PRELOAD_BYTES {
        return start(variables);
    }
    let mut kept = [null(); MAX_VARIABLES];
    let rewritten = environment().filter_map(|variable| match preloads(variable) {
        None => Some(variable.as_ptr()),
        Some(_) if others.bytes().is_empty() => None,
        Some(_) => Some(others.as_ptr()),
    });
    kept.iter_mut().zip(rewritten).for_each(|(slot, variable)| *slot = variable);
    start(kept.as_ptr())
}

/// Declares `execve` or its like. One that is given no environment passes on the process's.
macro_rules! exec {
    ($name:ident($($given:ident)?) is $original:ident($variables:expr)) => {
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name(file: Word, arguments: Words $(, $given: Words)?) -> c_int {
            type Exec = unsafe extern "C" fn(Word, Words, Words) -> c_int;
            // SAFETY: the original has this signature, and the caller meant the arguments for it.
            unsafe {
                let original = transmute::<Opaque, Exec>($original.get());
                let start = |variables| original(file, arguments, variables);
                examine(Place::Same, (file, arguments, $variables), &start)
            }
        }
    };
}

exec!(execve(variables) is EXECVE(variables));
exec!(execvpe(variables) is EXECVPE(variables));
exec!(execv() is EXECVE(environ));
exec!(execvp() is EXECVPE(environ));

macro_rules! spawn {
    ($name:ident is $original:ident) => {
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name(
            pid: Opaque,
            file: Word,
            actions: Opaque,
            attributes: Opaque,
            arguments: Words,
            variables: Words,
        ) -> c_int {
            type Spawn = unsafe extern "C" fn(Opaque, Word, Opaque, Opaque, Words, Words) -> c_int;
            // SAFETY: the original has this signature, and the caller meant the arguments for it.
            unsafe {
                let original = transmute::<Opaque, Spawn>($original.get());
                let start =
                    |variables| original(pid, file, actions, attributes, arguments, variables);
                examine(Place::Child, (file, arguments, variables), &start)
            }
        }
    };
}

spawn!(posix_spawn is SPAWN);
spawn!(posix_spawnp is SPAWNP);
