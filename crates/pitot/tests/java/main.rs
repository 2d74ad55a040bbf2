//! Java and other generated code, from end to end. `.ci/setup/java` installs the runtimes.
#![cfg(all(target_os = "linux", target_arch = "x86_64"))]
#![expect(
    clippy::unwrap_used,
    clippy::panic,
    reason = "a test fails by panicking"
)]

#[macro_use]
mod jdk;

mod announced;
mod chain;
mod go;
mod hostile;
mod late;
mod launch;
mod mixed;
mod others;
mod python;
mod reuse;
mod scripts;
mod stacks;
mod waits;
