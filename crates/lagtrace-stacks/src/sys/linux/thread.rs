//! Looks at another thread of this process, without waking it.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::{FileExt, MetadataExt};

use lagtrace_recorder::{open_thread_file, thread_cpu_time, thread_number};

use crate::Registers;

/// The executable's thread-local variables lie at the same distance from this on every thread.
#[inline]
pub fn thread_pointer() -> usize {
    // SAFETY: the call has no precondition.
    unsafe { libc::pthread_self() as usize }
}

/// A thread of this process.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ThreadId(pub(super) libc::pid_t);

impl ThreadId {
    /// The calling thread.
    pub fn current() -> Self {
        Self(thread_number())
    }

    /// All of them, where `/proc` is mounted.
    pub(crate) fn all() -> Option<Vec<Self>> {
        let id = |entry: fs::DirEntry| Some(Self(entry.file_name().to_str()?.parse().ok()?));
        Some(fs::read_dir("/proc/self/task").ok()?.flatten().filter_map(id).collect())
    }

    /// How many there are, for less than it costs to list them.
    pub(crate) fn count() -> usize {
        fs::metadata("/proc/self/task")
            .map_or(0, |folder| folder.nlink().saturating_sub(2) as usize)
    }

    /// The kernel's number for it.
    pub fn number(self) -> i32 {
        self.0
    }

    /// Whether the process began with it.
    pub fn is_main(self) -> bool {
        self.0 as u32 == std::process::id()
    }

    /// `main`, or the first 15 bytes of its name.
    pub fn name(self) -> String {
        if self.is_main() {
            return "main".to_owned();
        }
        let name = open_thread_file(self.0, "comm").and_then(io::read_to_string);
        name.map_or_else(|_| "thread".to_owned(), |name| name.trim_end().to_owned())
    }

    /// An address in the C library's record of the thread, at the same place for every thread.
    /// The executable's thread-local variables lie at a fixed distance from it.
    #[cfg(not(target_env = "musl"))]
    fn descriptor(self) -> Option<usize> {
        // glibc gives the kernel a list of robust mutexes, which it keeps in that record.
        let (mut head, mut length) = (0usize, 0usize);
        // SAFETY: the pointers are to live words.
        let status = unsafe {
            libc::syscall(libc::SYS_get_robust_list, self.0, &raw mut head, &raw mut length)
        };
        (status == 0 && head != 0).then_some(head)
    }

    /// An address in the C library's record of the thread, at the same place for every thread.
    /// The executable's thread-local variables lie at a fixed distance from it.
    #[cfg(target_env = "musl")]
    fn descriptor(self) -> Option<usize> {
        const MAX_THREADS: usize = 1 << 16;
        let own = thread_pointer();
        // musl keeps the records in a ring. The third word of each is a link on both processors.
        let fields = |record: usize| crate::memory::words::<8>(record);
        let id_index = fields(own)?.iter().position(|&word| word as i32 == Self::current().0)?;
        let next = |&record: &usize| Some(fields(record)?[2]).filter(|&next| next != own);
        let mut records = std::iter::successors(Some(own), next).take(MAX_THREADS);
        records.find(|&record| fields(record).is_some_and(|words| words[id_index] as i32 == self.0))
    }

    /// Where this thread has the executable's thread-local variable that the calling one has at `own`.
    pub(crate) fn thread_local_like(self, own: usize) -> Option<usize> {
        Some(own.wrapping_add(self.descriptor()?).wrapping_sub(Self::current().descriptor()?))
    }

    /// 0 once the thread has ended. A signal handler may call it.
    pub(crate) fn cpu_time(self) -> u64 {
        thread_cpu_time(self.0)
    }
}

/// Finds where a thread stands while it is blocked in the kernel.
pub(crate) struct BlockedThread {
    /// Holds "running", or a line that ends with the stack pointer and the program counter. It
    /// stays open, because a process that drops root cannot open it again. No library reads it.
    system_call: File,
}

impl BlockedThread {
    pub fn new(thread: ThreadId) -> io::Result<Self> {
        let system_call = open_thread_file(thread.0, "syscall")?;
        system_call.read_at(&mut [0], 0)?;
        Ok(Self { system_call })
    }

    /// `None` if the thread is running, or is ready to.
    pub fn registers(&self) -> Option<Registers> {
        let mut line = [0; 256];
        let length = self.system_call.read_at(&mut line, 0).ok()?;
        let mut fields = str::from_utf8(&line[..length]).ok()?.split_whitespace().rev();
        let mut address = || usize::from_str_radix(fields.next()?.strip_prefix("0x")?, 16).ok();
        Some(Registers { pc: address()?, sp: address()?, ..Registers::default() })
    }
}
