//! The shape of a function that JavaScript can call.

/// Declares a function for JavaScript, whose arguments are `Value`s. Giving `None` returns undefined.
macro_rules! function {
    ($name:ident($env:ident $(, $argument:ident)*) $body:block) => {
        unsafe extern "C" fn $name(env: RawEnv, call: CallInfo) -> Value {
            // SAFETY: Node has just passed it.
            let Some($env) = (unsafe { Env::new(env) }) else { return Value::EMPTY };
            let [$($argument),*] = $env.arguments(call);
            $body.unwrap_or(Value::EMPTY)
        }
    };
}

pub(super) use function;
