//! Throwing from Rust, and what becomes of an exception that nothing catches.

use rquickjs::function::IntoArgs;

use super::{Engine, Js};
use crate::exit::Ending;
use crate::quickjs::{Result, Value};

impl Engine {
    /// Takes the outcome of a callback of the loop. If it threw, the process ends, or else an
    /// `uncaughtException` listener has dealt with it and the result is false.
    #[inline]
    pub fn end_callback<T>(self: Js, outcome: Result<T>) -> bool {
        let returned = self.survives(outcome);
        if !returned {
            self.event_loop.postpone_drain();
        }
        returned
    }

    /// Whether `outcome` is a success. A failure is an uncaught exception, and may end the process.
    #[inline]
    pub fn survives<T>(self: Js, outcome: Result<T>) -> bool {
        outcome.map_err(|error| self.uncaught(&error)).is_ok()
    }

    #[cold]
    fn uncaught(self: Js, error: &rquickjs::Error) {
        if !error.is_exception() {
            rquickjs::Exception::throw_internal(&self.ctx, &error.to_string());
        }
        let thrown = self.ctx.catch();
        let handler = self.builtin_function("internal/lifecycle", "uncaught");
        if handler.and_then(|handler| handler.call::<_, ()>((&thrown,))).is_err() {
            eprintln!("Uncaught {thrown:?}");
            self.end(Ending::Exited(1));
        }
    }

    /// Throws the error that `factory` in `js/internal/errors.js` makes.
    #[cold]
    pub fn throw(self: Js, factory: &str, arguments: impl IntoArgs<'static>) -> rquickjs::Error {
        let factory = self.builtin_function("internal/errors", factory);
        match factory.and_then(|make| make.call(arguments)) {
            Ok(error) => self.ctx.throw(error),
            Err(failure) => failure,
        }
    }

    /// Throws an error of that global class, with one of Node's codes.
    #[cold]
    pub fn throw_coded(self: Js, class: &str, code: &str, message: String) -> rquickjs::Error {
        self.throw("codedError", (self.ctx.globals().get::<_, Value>(class), code, message))
    }
}
