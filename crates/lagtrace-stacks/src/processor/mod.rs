//! All that depends on the processor. A port adds a file beside these.

#[cfg_attr(target_arch = "aarch64", path = "aarch64.rs")]
#[cfg_attr(not(target_arch = "aarch64"), path = "x86_64.rs")]
mod particular;
mod registers;

pub(crate) use particular::*;
pub use registers::Registers;

impl Registers {
    /// Where the running function returns to, if it has put nothing on the stack yet.
    pub fn return_address_of_leaf(&self) -> Option<usize> {
        let address = self.link.or_else(|| crate::memory::word(self.sp))?;
        Some(without_signature(address as u64) as usize)
    }
}
