//! Numbers the requests in flight, and names their routes.

use lagtrace_recorder::{RequestId, Templates};
use rustc_hash::FxHashMap;

#[derive(Default)]
pub(crate) struct Routes {
    last_id: u32,
    /// With the name that the program has given each, if any.
    in_flight: FxHashMap<RequestId, Option<Box<str>>>,
    /// The program's own files whose words the templates have yet to learn.
    pub unread_files: Vec<String>,
    templates: Templates,
    latest_route: String,
}

impl Routes {
    pub fn learn_words(&mut self) {
        for file in self.unread_files.drain(..) {
            let source = std::fs::read(file).unwrap_or_default();
            self.templates.learn(&String::from_utf8_lossy(&source));
        }
    }

    pub fn next_id(&mut self) -> RequestId {
        let id = RequestId::new(self.last_id.wrapping_add(1)).unwrap_or(RequestId::MIN);
        self.last_id = id.get();
        id
    }

    pub fn begin(&mut self) -> RequestId {
        let request = self.next_id();
        self.in_flight.insert(request, None);
        request
    }

    /// Returns false if the request is not in flight.
    pub fn rename(&mut self, request: RequestId, route: &str) -> bool {
        let Some(name) = self.in_flight.get_mut(&request) else { return false };
        *name = Some(route.into());
        true
    }

    /// The route of a request that is over.
    pub fn end(&mut self, request: RequestId, method: &str, url: &str, status: u16) -> &str {
        match self.in_flight.remove(&request).flatten() {
            Some(name) => self.latest_route = name.into(),
            None => self.templates.name(method, url, status, &mut self.latest_route),
        }
        &self.latest_route
    }
}
