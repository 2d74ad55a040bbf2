//! Builds the library that a program's ITT calls are sent to, for the binary to embed.

use std::env;
use std::error::Error;
use std::path::Path;

const SOURCE: &str = "src/control/itt.c";

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed={SOURCE}");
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
        "-s",
        SOURCE,
        "-o",
    ]);
    let status = compile
        .arg(Path::new(&env::var("OUT_DIR")?).join("itt.so"))
        .status()?;
    status
        .success()
        .then_some(())
        .ok_or_else(|| format!("{compile:?} failed: {status}").into())
}
