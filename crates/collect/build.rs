//! Builds the library that a program's ITT calls are sent to, for the binary to embed.

use std::env;
use std::error::Error;
use std::path::Path;

const SOURCES: [&str; 3] = [
    "src/control/itt.c",
    "src/control/itt_jit.c",
    "src/control/itt_tasks.c",
];

fn main() -> Result<(), Box<dyn Error>> {
    for source in SOURCES {
        println!("cargo::rerun-if-changed={source}");
    }
    if env::var("CARGO_CFG_TARGET_OS")? != "linux" {
        return Ok(());
    }
    let mut compile = cc::Build::new()
        .opt_level_str("s")
        .debug(false)
        .try_get_compiler()?
        .to_command();
    // Linked to no libc, so that it takes the program's, however old that is.
    compile.args([
        "-shared",
        "-nostdlib",
        "-fno-stack-protector",
        "-U_FORTIFY_SOURCE",
    ]);
    if env::var("CARGO_CFG_TARGET_ARCH")? == "aarch64" {
        // Those are functions of libgcc.
        compile.arg("-mno-outline-atomics");
    }
    compile.args(SOURCES).arg("-o");
    let status = compile
        .arg(Path::new(&env::var("OUT_DIR")?).join("itt.so"))
        .status()?;
    status
        .success()
        .then_some(())
        .ok_or_else(|| format!("{compile:?} failed: {status}").into())
}
