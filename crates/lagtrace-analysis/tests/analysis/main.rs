//! Tests the analysis from trace to profile, on clocks that only the tests move.

mod blame;
mod culprits;
mod damage;
mod digest;
mod dist;
mod large;
mod loop_delay;
mod requests;
mod samples;
#[path = "../../../lagtrace/tests/cli/support/script.rs"]
#[allow(dead_code)]
mod script;
#[path = "../../../lagtrace/tests/cli/support/server.rs"]
#[allow(dead_code)]
mod server;
mod stalls;
mod start_up;
mod timeline;

use lagtrace_analysis::{Analyzer, Options, Profile};
use lagtrace_format::{Folder, Site};
use proptest::test_runner::{Config, RngSeed};
use script::{LoopScript, MS};

struct Trace {
    folder: Folder,
    _scratch: tempfile::TempDir,
}

impl Trace {
    fn new() -> Self {
        Self::capped(u64::MAX)
    }

    fn capped(max_bytes: u64) -> Self {
        let scratch = tempfile::tempdir().unwrap();
        let folder = Folder::create(&scratch.path().join("trace"), max_bytes).unwrap();
        Self { folder, _scratch: scratch }
    }

    fn profile(&self) -> Profile {
        self.profile_with(Options::default())
    }

    fn profile_with(&self, options: Options) -> Profile {
        Analyzer::open(self.folder.clone(), options).unwrap().finish()
    }
}

/// The profile of one finished loop.
fn profile_of(write: impl FnOnce(&mut LoopScript) -> &mut LoopScript) -> Profile {
    let trace = Trace::new();
    write(&mut LoopScript::new(&trace.folder)).finish();
    trace.profile()
}

fn line(number: u32) -> Site {
    Site::at("app.js", number)
}

fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(509), failure_persistence: None, ..Config::default() }
}
