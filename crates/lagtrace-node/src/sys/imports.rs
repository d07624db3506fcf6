//! Node's functions, looked up by name, so that a missing one is an answer and not a crash.

use std::ffi::{CStr, c_void};

/// The address of a symbol of the process.
pub fn find(name: &CStr) -> Option<*mut c_void> {
    // SAFETY: the name is terminated.
    Some(unsafe { libc::dlsym(libc::RTLD_DEFAULT, name.as_ptr()) })
        .filter(|address| !address.is_null())
}

/// Declares a table of functions whose `get` gives all of them or none. A C++ method takes its
/// object as the first argument, and a `Local` is one pointer.
macro_rules! imports {
    ($(#[$doc:meta])* $table:ident {
        $($symbol:literal fn $name:ident($($argument:ty),*) $(-> $result:ty)?;)*
    }) => {
        $(#[$doc])*
        pub(crate) struct $table {
            $(pub $name: unsafe extern "C" fn($($argument),*) $(-> $result)?,)*
        }

        impl $table {
            #[inline]
            #[allow(clippy::missing_transmute_annotations)]
            pub fn get() -> Option<&'static Self> {
                static TABLE: std::sync::LazyLock<Option<$table>> = std::sync::LazyLock::new(|| {
                    Some($table {
                        // SAFETY: the declaration is the one in Node's headers. C names are stable,
                        // and a C++ name changes with its arguments.
                        $($name: unsafe { std::mem::transmute($crate::sys::imports::find($symbol)?) },)*
                    })
                });
                TABLE.as_ref()
            }
        }
    };
}

pub(crate) use imports;
