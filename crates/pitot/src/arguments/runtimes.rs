//! The switches that say what language runtimes are asked for.

#[derive(clap::Args)]
#[command(next_help_heading = "Languages")]
pub struct RuntimeArgs {
    /// Have Python 3.12 and later mark each call, which leaves no gaps in stacks but slows calls
    #[arg(long)]
    python: bool,
    /// Name the code that the program announces through ITT's JIT API, as oneDNN does
    #[arg(long)]
    itt_jit: bool,
    /// Do not turn DebugNonSafepoints on in a launched JVM; inlined Java leaves are then
    /// approximate
    #[arg(long)]
    no_runtime_options: bool,
}

#[cfg(target_os = "linux")]
impl RuntimeArgs {
    /// As a recipe stores them.
    pub fn flags(&self) -> Vec<String> {
        let all = [
            (self.python, pitot_collect::PYTHON_FRAMES),
            (self.itt_jit, pitot_collect::ITT_JIT),
            (self.no_runtime_options, pitot_collect::NO_RUNTIME_OPTIONS),
        ];
        let given = all.into_iter().filter(|(is_given, _)| *is_given);
        given.map(|(_, flag)| flag.into()).collect()
    }
}
