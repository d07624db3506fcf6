//! Puts a route's name together, from a router's template or else from the program's own words.

use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::Duration;

use lagtrace_recorder::{Templates, known_method, spawn_without_signals};

/// No more of the program's source is read.
const MAX_SOURCE_BYTES: u64 = 16 << 20;
/// How long the loop waits for the words, once, if a request needs them before they are read. Until
/// they are, every segment of a path is unknown.
const PATIENCE: Duration = Duration::from_millis(40);

/// What a request asked for. The URL is the client's text, and must not reach the trace.
pub struct Target {
    /// The [number](Naming::number_of) of a text.
    pub method: usize,
    pub url: Box<str>,
}

/// What the script has learnt of a request's route since.
#[derive(Clone, Copy, Default)]
pub struct Clues {
    /// The number of what its router calls it, or 0.
    pub template: usize,
    pub status: u16,
}

pub struct Naming {
    templates: Templates,
    /// The files are read while the server waits for its first request.
    learning: Option<Receiver<Templates>>,
    patience: Duration,
    /// The script bounds them.
    texts: Vec<Box<str>>,
    route: String,
}

impl Naming {
    /// `source` is code that is in no file, as from `node -e`.
    pub fn new(files: Vec<Arc<str>>, source: String) -> Self {
        let (sender, learnt) = mpsc::channel();
        let learn = move || {
            let (mut templates, mut room) = (Templates::default(), MAX_SOURCE_BYTES);
            templates.learn(&source);
            for file in files {
                let size = std::fs::metadata(&*file)
                    .ok()
                    .filter(|file| file.is_file())
                    .map(|file| file.len());
                if let Some(left) = size.and_then(|size| room.checked_sub(size)) {
                    room = left;
                    templates.learn(&String::from_utf8_lossy(
                        &std::fs::read(&*file).unwrap_or_default(),
                    ));
                }
            }
            let _ = sender.send(templates);
        };
        let learning = spawn_without_signals("lagtrace-words", learn).ok().map(|_| learnt);
        Self {
            templates: Templates::default(),
            learning,
            patience: PATIENCE,
            texts: vec!["".into()],
            route: String::new(),
        }
    }

    pub fn templates(&mut self) -> &mut Templates {
        if let Some(learnt) = self.learning.take() {
            match learnt.recv_timeout(std::mem::take(&mut self.patience)) {
                Ok(templates) => self.templates = templates,
                Err(RecvTimeoutError::Timeout) => self.learning = Some(learnt),
                Err(RecvTimeoutError::Disconnected) => {}
            }
        }
        &mut self.templates
    }

    pub fn number_of(&mut self, text: String) -> usize {
        self.texts.push(text.into());
        self.texts.len() - 1
    }

    #[inline]
    pub fn route(&mut self, target: &Target, clues: Clues) -> &str {
        if clues.template == 0 {
            self.templates();
        }
        let [method, template] = [target.method, clues.template]
            .map(|number| self.texts.get(number).map_or("", |text| text));
        if template.is_empty() {
            self.templates.name(method, &target.url, clues.status, &mut self.route);
        } else {
            self.route.clear();
            self.route.extend([known_method(method), " ", template]);
        }
        &self.route
    }
}
