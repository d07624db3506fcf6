//! A trace that has outgrown its size cap.

use lagtrace_analysis::Keeper;
use lagtrace_format::{Folder, Site};

use super::{LoopScript, MS, Scratch};

impl Scratch {
    /// Its one long callback, of 20 ms, is in the part of which only the digest is left.
    pub fn capped_trace(&self, name: &str) {
        let folder = Folder::create(&self.path(name), 256 << 10).unwrap();
        let mut script = LoopScript::new(&folder);
        script.wait(MS).run("slow", &Site::at("app.js", 1), 20 * MS);
        for _ in 0..40_000 {
            script.wait(MS).run("quick", &Site::default(), MS / 10);
        }
        script.finish();
        Keeper::new(folder).tidy(script.now).unwrap();
    }
}
