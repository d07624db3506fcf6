//! A progress bar that shows only on a terminal, and only once the work proves long.

use std::cell::RefCell;
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

const PATIENCE: Duration = Duration::from_millis(300);
const STEPS: u64 = 1000;

pub struct Progress {
    label: &'static str,
    began: Instant,
    bar: RefCell<Option<ProgressBar>>,
}

impl Progress {
    pub fn new(label: &'static str) -> Self {
        Self { label, began: Instant::now(), bar: Default::default() }
    }

    /// `share` goes from 0 to 1, which takes the bar away.
    pub fn set(&self, share: f64) {
        let mut bar = self.bar.borrow_mut();
        if share >= 1.0 {
            *bar = None;
        } else if self.began.elapsed() >= PATIENCE {
            bar.get_or_insert_with(|| self.show()).set_position((share * STEPS as f64) as u64);
        }
    }

    fn show(&self) -> ProgressBar {
        let style = ProgressStyle::with_template("{msg} {bar:40} {percent}%");
        ProgressBar::new(STEPS)
            .with_style(style.expect("the template is valid"))
            .with_message(self.label)
            .with_finish(ProgressFinish::AndClear)
    }
}
