//! Finds the memory that a sampled instruction touched, from its code and the sample's registers.
//!
//! An interrupt waits for the instruction in progress, so a sample's pc is that of the next one:
//!
//! ```text
//!         lea rax, [rdi + rsi*8]     gives rax again, which the load overwrote
//!         mov rax, [rax]             took the time
//!  pc ─▶  add rbx, rax
//! ```
//!
//! A function is decoded from its start, since x86 cannot be read backwards. Where a jump may have
//! led to the pc, or a register of the address is lost, there is no answer.

mod aarch64;
mod finder;
mod function;
mod jump_tables;
mod replay;
mod step;
#[cfg(test)]
mod tests;
mod x86_64;

pub use finder::{Access, Finder, Pointer};
pub use step::{Kind, Shape};
