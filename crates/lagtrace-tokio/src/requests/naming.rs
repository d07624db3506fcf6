//! Gives a request its route. That holds only text that the program's authors wrote.

use std::cell::{Cell, RefCell};

use http::header::CONTENT_TYPE;
use http::uri::PathAndQuery;
use http::{HeaderMap, Request, Response, StatusCode, Version};
use rustc_hash::FxHashSet;

/// A service that answers more gRPC methods than this answers anything, as a proxy does.
const MAX_GRPC_METHODS: usize = 500;

thread_local! {
    static IS_IN_REQUEST: Cell<bool> = const { Cell::new(false) };
    /// The name that the running request has been given since it began to run.
    static GIVEN: Cell<Option<Route>> = const { Cell::new(None) };
    static TEXT: RefCell<String> = const { RefCell::new(String::new()) };
    static GRPC_METHODS: RefCell<FxHashSet<String>> = RefCell::default();
}

enum Route {
    Unknown,
    NotFound,
    Given(&'static str),
    #[cfg(feature = "axum")]
    Matched(axum::extract::MatchedPath),
    /// A path is the client's text until the service has answered it.
    Grpc {
        path: PathAndQuery,
        is_known: bool,
    },
}

/// Names the request whose code is running, in the place of its route.
///
/// Use it where no router does, as with plain hyper, or to tell GraphQL operations apart.
///
/// ```
/// lagtrace_tokio::name_request("GET /orders/{id}");
/// ```
pub fn name_request(name: &'static str) {
    give(|| Route::Given(name));
}

/// Names the running request after the route that axum has matched, if it has.
#[cfg(feature = "axum")]
#[inline]
pub(crate) fn name_by_matched_path<B>(request: &Request<B>) {
    if let Some(path) = request.extensions().get::<axum::extract::MatchedPath>() {
        give(|| Route::Matched(path.clone()));
    }
}

#[inline]
fn give(route: impl FnOnce() -> Route) {
    if is_in_request() {
        let _ = GIVEN.try_with(|given| given.set(Some(route())));
    }
}

#[inline]
pub(super) fn is_in_request() -> bool {
    IS_IN_REQUEST.get()
}

/// Runs a request's code, and takes the name that it gives.
#[inline]
pub(super) fn collect<T>(name: &mut Name, run: impl FnOnce() -> T) -> T {
    /// Also when the code panics.
    struct Collect<'a>(&'a mut Name, bool);
    impl Drop for Collect<'_> {
        fn drop(&mut self) {
            IS_IN_REQUEST.set(self.1);
            if let Ok(Some(route)) = GIVEN.try_with(Cell::take) {
                self.0.route = route;
            }
        }
    }
    let _collect = Collect(name, IS_IN_REQUEST.replace(true));
    run()
}

pub(super) struct Name {
    method: &'static str,
    route: Route,
}

fn is_grpc(headers: &HeaderMap) -> bool {
    headers.get(CONTENT_TYPE).is_some_and(|value| value.as_bytes().starts_with(b"application/grpc"))
}

impl Name {
    pub fn new<B>(method: &'static str, request: &Request<B>) -> Self {
        let is_call = request.version() == Version::HTTP_2 && is_grpc(request.headers());
        let route = match request.uri().path_and_query().filter(|_| is_call) {
            Some(path) => Route::Grpc { path: path.clone(), is_known: false },
            None => Route::Unknown,
        };
        Self { method, route }
    }

    /// Takes in what the reply says of the route.
    pub fn confirm<B>(&mut self, response: &Response<B>) {
        match &mut self.route {
            Route::Unknown if response.status() == StatusCode::NOT_FOUND => {
                self.route = Route::NotFound
            }
            Route::Grpc { path, is_known } => {
                // An error, as for a method that does not exist, has its status in the head.
                let headers = response.headers();
                let was_served = is_grpc(headers) && !headers.contains_key("grpc-status");
                let _ = GRPC_METHODS.try_with(|methods| {
                    let mut methods = methods.borrow_mut();
                    *is_known = methods.contains(path.path());
                    if was_served && !*is_known && methods.len() < MAX_GRPC_METHODS {
                        *is_known = methods.insert(path.path().to_owned());
                    }
                });
            }
            _ => {}
        }
    }

    pub fn with_route<T>(&self, act: impl FnOnce(&str) -> T) -> Option<T> {
        let template = match &self.route {
            Route::Given(name) => return Some(act(name)),
            #[cfg(feature = "axum")]
            Route::Matched(path) => path.as_str(),
            Route::Grpc { path, is_known: true } => path.path(),
            Route::NotFound => "(not found)",
            Route::Unknown | Route::Grpc { .. } => "*",
        };
        let joined = TEXT.try_with(|text| {
            let mut text = text.borrow_mut();
            text.clear();
            text.extend([self.method, " ", template]);
            act(&text)
        });
        joined.ok()
    }
}
