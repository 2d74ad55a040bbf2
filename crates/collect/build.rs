//! Builds the libraries that a program may load, for the binary to embed.

use std::env;
use std::error::Error;
use std::path::Path;

const ITT: (&str, &[&str]) = ("src/control", &["itt.c", "itt_jit.c", "itt_tasks.c"]);
const ALLOCATIONS: (&str, &[&str]) = (
    "src/allocations/library",
    &[
        "hooks.c",
        "locking.c",
        "marks.c",
        "new.c",
        "ring.c",
        "sampling.c",
        "sandbox.c",
        "stack.c",
        "symbols.c",
    ],
);
const ALLOCATIONS_FLAGS: &[&str] = &[
    "-O2",
    "-ffreestanding",
    "-fvisibility=hidden",
    // pitot walks out of its frames, and so do the program's exceptions.
    "-fasynchronous-unwind-tables",
    "-fno-omit-frame-pointer",
    "-momit-leaf-frame-pointer",
    // Any other may allocate.
    "-ftls-model=initial-exec",
    // The loader must not be entered from within `malloc`.
    "-Wl,-z,now",
    // For `withdraw_symbols`.
    "-Wl,-z,separate-code,--hash-style=both",
];

fn main() -> Result<(), Box<dyn Error>> {
    build("itt.so", ITT, &["-Os"])?;
    println!("cargo::rerun-if-changed={}/library.h", ALLOCATIONS.0);
    build("allocations.so", ALLOCATIONS, ALLOCATIONS_FLAGS)
}

fn build(
    library: &str,
    (directory, sources): (&str, &[&str]),
    flags: &[&str],
) -> Result<(), Box<dyn Error>> {
    let sources = Vec::from_iter(sources.iter().map(|name| format!("{directory}/{name}")));
    for source in &sources {
        println!("cargo::rerun-if-changed={source}");
    }
    if env::var("CARGO_CFG_TARGET_OS")? != "linux" {
        return Ok(());
    }
    let mut compile = (cc::Build::new().debug(false).try_get_compiler()?).to_command();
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
    compile.args(flags).args(sources).arg("-o");
    let status = compile
        .arg(Path::new(&env::var("OUT_DIR")?).join(library))
        .status()?;
    status
        .success()
        .then_some(())
        .ok_or_else(|| format!("{compile:?} failed: {status}").into())
}
