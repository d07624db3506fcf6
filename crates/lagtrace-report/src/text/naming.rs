//! What sites, work, frames and loops are called.

use std::borrow::Cow;

use lagtrace_analysis::{Frame, LoopProfile};
use lagtrace_format::{Origin, Site, Work};

use super::printable::printable;

/// The route that gets a frame of its own below this one, which stands at `depth` in its stack.
pub fn route_before(frame: &Frame, depth: usize) -> Option<Cow<'_, str>> {
    match frame {
        // Further in it is a collection, inside a callback that has the route already.
        Frame::Work(work) if depth == 1 => work.route.as_deref().map(printable),
        _ => None,
    }
}

/// What things are called on one loop.
pub trait Naming {
    /// `app.js:6`, or as much of that as is known. Like the next three it is [`printable`].
    fn place(&self, site: &Site) -> Option<String>;

    /// `render (app.js:6)`, or as much of that as is known.
    fn site_label(&self, site: &Site) -> Option<String>;

    /// `logIn (auth.js:16) → hash (auth.js:41)`: from a culprit to its place.
    fn path_label(&self, culprit: &Site, through: Option<&Site>, place: &Site) -> Option<String>;

    /// `timeout render (app.js:6)`.
    fn work_label(&self, work: &Work) -> String;

    /// `GET /cart timeout render (app.js:6)`.
    fn routed_label(&self, work: &Work) -> String {
        match &work.route {
            Some(route) => format!("{} {}", printable(route), self.work_label(work)),
            None => self.work_label(work),
        }
    }

    /// The text in a flamegraph's box.
    fn frame_label(&self, frame: &Frame) -> String;

    /// `node server.js main`: the runtime, the program's file name and the thread.
    fn label(&self) -> String;
}

impl Naming for LoopProfile {
    fn place(&self, site: &Site) -> Option<String> {
        let file = printable(self.short_path(site.file.as_deref()?));
        Some(site.line.map_or_else(|| file.to_string(), |line| format!("{file}:{line}")))
    }

    fn site_label(&self, site: &Site) -> Option<String> {
        match (site.function.as_deref().map(printable), self.place(site)) {
            (Some(function), Some(place)) => Some(format!("{function} ({place})")),
            (function, place) => function.map(Cow::into_owned).or(place),
        }
    }

    fn path_label(&self, culprit: &Site, through: Option<&Site>, place: &Site) -> Option<String> {
        let mut steps = Vec::new();
        let mut outer: Option<&Site> = None;
        for site in [Some(culprit), through, Some(place)].into_iter().flatten() {
            let is_same_file = outer.is_some_and(|outer| outer.file == site.file);
            let is_same_function =
                is_same_file && outer.is_some_and(|outer| outer.function == site.function);
            let is_same_line = is_same_file && outer.is_some_and(|outer| outer.line == site.line);
            let step = match (site.origin, &site.function) {
                (_, name) if is_same_line && (is_same_function || name.is_none()) => None,
                // The lines of the runtime's own files mean nothing to a user.
                (Origin::Runtime | Origin::Loader, Some(name)) => {
                    Some(printable(name).into_owned())
                }
                _ if is_same_file => {
                    let file = site
                        .file
                        .as_deref()
                        .and_then(|file| file.rsplit('/').next())
                        .map(Into::into);
                    let function = site.function.clone().filter(|_| !is_same_function);
                    self.site_label(&Site { function, file, ..site.clone() })
                }
                _ => self.site_label(site),
            };
            steps.extend(step);
            outer = Some(site);
        }
        (!steps.is_empty()).then(|| steps.join(" → "))
    }

    fn work_label(&self, work: &Work) -> String {
        let kind = printable(&work.kind);
        self.site_label(&work.site)
            .map_or_else(|| kind.to_string(), |site| format!("{kind} {site}"))
    }

    fn frame_label(&self, frame: &Frame) -> String {
        match frame {
            Frame::Phase(phase) => phase.name().to_owned(),
            Frame::Pool => "pool".to_owned(),
            Frame::Work(work) => self.work_label(work),
            Frame::Span(site) | Frame::Code(site) => {
                self.site_label(site).unwrap_or_else(|| "(unknown)".to_owned())
            }
        }
    }

    fn label(&self) -> String {
        let program = self.info.program.rsplit('/').next().unwrap_or_default();
        let words = [self.info.runtime.name(), program, &self.info.thread];
        printable(&words.into_iter().filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" "))
            .into_owned()
    }
}
