//! Finds the modules of this process.

use crate::module::Module;

impl Module {
    /// The module that `address` lies in.
    pub fn at(address: usize) -> Option<Self> {
        crate::sys::modules().into_iter().find(|module| module.holds(address))
    }

    /// The executable.
    pub fn executable() -> Option<Self> {
        crate::sys::modules().into_iter().next()
    }

    /// The executable, if `address` lies in it. Unlike a library, it is never unloaded.
    pub fn executable_with(address: usize) -> Option<Self> {
        Self::executable().filter(|executable| executable.holds(address))
    }
}
