//! Finds out which route a request has matched, which shows only inside the router.

use std::any::Any;
use std::net::SocketAddr;
use std::task::{Context, Poll};

use axum::Router;
use axum::extract::Request;
use axum::extract::connect_info::IntoMakeServiceWithConnectInfo;
use axum::routing::IntoMakeService;
use tower_service::Service;

use crate::requests::name_by_matched_path;

/// Has the router in `app` name its requests, if there is one to be found.
pub(super) fn name_routes_of(app: &mut dyn Any) {
    let router = if app.is::<Router>() {
        app.downcast_mut()
    } else if app.is::<IntoMakeService<Router>>() {
        router_in::<IntoMakeService<Router>>(app)
    } else {
        router_in::<IntoMakeServiceWithConnectInfo<Router, SocketAddr>>(app)
    };
    if let Some(router) = router {
        *router = std::mem::take(router).layer(tower_layer::layer_fn(Naming));
    }
}

/// axum's wrappers do not give their routers back.
#[allow(unsafe_code)]
fn router_in<Wrapper: 'static>(app: &mut dyn Any) -> Option<&mut Router> {
    let wrapper =
        app.downcast_mut::<Wrapper>().filter(|_| size_of::<Wrapper>() == size_of::<Router>())?;
    // SAFETY: each of the two wrappers holds its service by value. As it is no larger, that is all it holds.
    Some(unsafe { &mut *std::ptr::from_mut(wrapper).cast::<Router>() })
}

#[derive(Clone)]
struct Naming<S>(S);

impl<S: Service<Request>> Service<Request> for Naming<S> {
    type Response = S::Response;
    type Error = S::Error;
    type Future = S::Future;

    fn poll_ready(&mut self, context: &mut Context<'_>) -> Poll<Result<(), S::Error>> {
        self.0.poll_ready(context)
    }

    fn call(&mut self, request: Request) -> S::Future {
        name_by_matched_path(&request);
        self.0.call(request)
    }
}
