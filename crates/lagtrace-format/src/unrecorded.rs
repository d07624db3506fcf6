//! The trace's list of processes that ran JavaScript and were not recorded.

use std::io::Read;

use crate::folder::UNRECORDED;
use crate::{Error, Folder};

const MAX_FILE_BYTES: u64 = 256 << 10;

/// Processes of one program that ran unrecorded for one reason.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Unrecorded {
    /// How many there were.
    pub count: u64,
    /// The first one's id, if it is known.
    pub pid: Option<u32>,
    /// The recorded processes that it descends from, the nearest first.
    pub ancestors: Vec<u32>,
    /// Its script as the command line had it, or else the name of its executable.
    pub program: String,
    /// Words to follow "because".
    pub reason: String,
}

impl Unrecorded {
    /// Reads one line of the list.
    ///
    /// ```
    /// let found = lagtrace_format::Unrecorded::parse("2\t41\t40,7\tjob.js\tit may not load addons");
    /// assert_eq!(found.unwrap().ancestors, [40, 7]);
    /// ```
    pub fn parse(line: &str) -> Option<Self> {
        let [count, pid, ancestors, program, reason, ..] = line.split('\t').collect::<Vec<_>>()[..]
        else {
            return None;
        };
        Some(Self {
            count: count.parse().ok()?,
            pid: pid.parse().ok().filter(|&pid| pid != 0),
            ancestors: ancestors.split(',').filter_map(|pid| pid.parse().ok()).collect(),
            program: program.to_owned(),
            reason: reason.to_owned(),
        })
    }

    fn line(&self) -> String {
        let ancestors = Vec::from_iter(self.ancestors.iter().map(u32::to_string)).join(",");
        let [program, reason] =
            [&self.program, &self.reason].map(|text| text.replace(char::is_control, " "));
        format!("{}\t{}\t{ancestors}\t{program}\t{reason}\n", self.count, self.pid.unwrap_or(0))
    }
}

impl Folder {
    /// The processes that ran unrecorded.
    pub fn unrecorded(&self) -> Vec<Unrecorded> {
        let mut bytes = Vec::new();
        if let Some(file) = self.kept(UNRECORDED) {
            // What could be read is still of use.
            let _ = file.take(MAX_FILE_BYTES).read_to_end(&mut bytes);
        }
        String::from_utf8_lossy(&bytes).lines().filter_map(Unrecorded::parse).collect()
    }

    /// Replaces that list.
    pub fn keep_unrecorded(&self, list: &[Unrecorded]) -> Result<(), Error> {
        self.keep(UNRECORDED, list.iter().map(Unrecorded::line).collect::<String>().as_bytes())
    }
}
