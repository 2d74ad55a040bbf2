//! Tells the user what could not be read from a JVM, and what would help.

use pitot_result::{Diagnostic, DiagnosticCode, diagnostic};

use super::jvm::{NEWEST_VERSION, STALE, Tally, UNREAD};
use super::layout::Unsupported;

/// Frames without names are plain to see, so only this many in a thousand samples earn a note.
const NOTABLE_PER_THOUSAND: u64 = 10;
const USE_A_MAP: &str = "on Java 17 or later, run it with `-XX:+PreserveFramePointer \
    -XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit`, which names compiled methods";

/// Why a JVM is not walked.
#[derive(Clone)]
pub(super) enum Obstacle {
    Imported,
    Architecture,
    Forbidden,
    Jvm(Unsupported),
}

impl Obstacle {
    pub fn diagnostic(&self, library: &str) -> Diagnostic {
        let (cause, help) = match self {
            Self::Imported => (
                "its memory is not in the recording".into(),
                "use `pitot record`, which reads the JVM while it runs",
            ),
            Self::Architecture => ("pitot reads 64-bit JVMs only".into(), USE_A_MAP),
            Self::Forbidden => (
                "pitot may not read its memory".into(),
                "let pitot launch the JVM, or attach as root; `kernel.yama.ptrace_scope` above 0 \
                 forbids others",
            ),
            Self::Jvm(Unsupported::Unreadable) => (
                "it ended before its memory could be read".into(),
                "record a longer run",
            ),
            Self::Jvm(Unsupported::Starting) => {
                ("pitot did not find its interpreter".into(), USE_A_MAP)
            }
            Self::Jvm(Unsupported::Lacks(entry)) => (
                format!("it lacks {entry}, so it is not a HotSpot that pitot knows"),
                "use HotSpot 8 to 25, or have this JVM write a jitdump or /tmp/perf-PID.map",
            ),
        };
        let warning = diagnostic!(
            RuntimeUnsupported,
            "the Java frames of {library} were not walked: {cause}",
            library,
            cause
        );
        warning.with_help(help)
    }
}

pub(super) fn too_new(version: u32) -> Diagnostic {
    diagnostic!(
        RuntimeUnsupported,
        "Java {version} is newer than the last that pitot knows, {NEWEST_VERSION}, so its frames \
         may be missing or wrong",
        version
    )
    .with_help("look for a newer pitot")
}

pub(super) fn of_tally(tally: Tally) -> Vec<Diagnostic> {
    let share = |count: u64, frame: &str, cause: &str, help: &str| {
        let percent = 100.0 * count as f64 / tally.samples as f64;
        (1000 * count > NOTABLE_PER_THOUSAND * tally.samples).then(|| {
            diagnostic!(
                JitNamesMissing,
                "{percent:.1} % of the Java stacks hold {frame}: {cause}",
                percent,
                frame,
                cause
            )
            .with_help(help)
        })
    };
    const SET_THE_FLAG: &str =
        "start it with `-XX:+UnlockDiagnosticVMOptions -XX:+DebugNonSafepoints`";
    let early = share(
        tally.early,
        "a leaf whose inlining is known only at safepoints",
        "the JVM compiled it before pitot could ask for more",
        SET_THE_FLAG,
    )
    .map(|warning| Diagnostic {
        code: DiagnosticCode::InliningApproximate,
        ..warning
    });
    let coarse = (tally.approximate > tally.early).then(|| {
        diagnostic!(
            InliningApproximate,
            "compiled Java leaves have no lines, and an inlined method's time may stand at its \
             caller: this JVM records its inlining only at safepoints"
        )
        .with_help(SET_THE_FLAG)
    });
    let (cause, help) = match 2 * tally.unloading > tally.stale {
        true => (
            "the JVM was unloading classes, so their names were in doubt",
            "`-Xnoclassgc` keeps every class, if there is memory for that",
        ),
        false => (
            "the JVM was reusing memory for code or classes, so their names were in doubt",
            "a larger `-XX:ReservedCodeCacheSize` makes it reuse less",
        ),
    };
    let stale = share(tally.stale, STALE, cause, help);
    let unread = share(
        tally.unread,
        UNREAD,
        "the JVM ended before their names were read",
        "record a longer run",
    );
    [coarse, early, stale, unread]
        .into_iter()
        .flatten()
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn stale_frames_get_the_remedy_for_their_cause() {
        for (unloading, remedy) in [(9, "-Xnoclassgc"), (1, "ReservedCodeCacheSize")] {
            let tally = Tally {
                samples: 100,
                stale: 10,
                unloading,
                ..Tally::default()
            };
            assert!(of_tally(tally)[0].to_string().contains(remedy));
        }
    }
}
