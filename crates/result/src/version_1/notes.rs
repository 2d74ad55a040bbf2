//! A diagnostic had only its text, so its code and figures are found from its wording.

use std::collections::BTreeMap;

use pitot_diagnostic::DiagnosticCode::*;
use pitot_diagnostic::{Diagnostic, DiagnosticCode};
use serde::{Deserialize, Deserializer};

/// The first that fits counts. `{}` stands for text that is no figure.
#[rustfmt::skip]
const WORDINGS: &[(DiagnosticCode, &str)] = &[
    (RetryChanged, "a run was retried {how}"),
    (NoPmu, "this machine has no hardware counters{}"),
    (UserModeOnly, "only user mode is {}"),
    (RateChanged, "{event}: a period of {} was raised to {}"),
    (RateChanged, "{event}: {} samples a second was lowered to {}"),
    (GroupSplit, "the weak group {events} does not fit{}"),
    (GroupSplit, "each event of a `:S` group{}"),
    (InheritanceCost, "each thread or process that the program starts inherits {}"),
    (CalibrationIncomplete, "{event} was not counted in calibration{}"),
    (CalibrationIncomplete, "the program {exit} in calibration{}"),
    (ProgramOnly, "only the program is measured{}"),
    (FrequencySkew, "with -F the kernel moves{}"),
    (MachineWideEvent, "one rank at a time measures{}"),
    (EventApproximate, "{event} is not exact here: {cause}"),
    (EventApproximate, "{event} has LIKWID's code{}"),
    (EventApproximate, "libpfm4 completed {event} to {}"),
    (EventApproximate, "Intel's events give {response} different bits{}"),
    (EventReadsZero, "{event} happens in the kernel{}"),
    (EventReadsZero, "this CPU does not implement {event}, which{}"),
    (EventReadsZero, "{event} counts nothing without{}"),
    (EventNeedsTerms, "{event} counts only what passes the filter{}"),
    (EventOnSomeCores, "{event} counts only on the cores of {cores}"),
    (EventOnSomeCores, "the analysis leaves out time on {cores} cores{}"),
    (EventNotSampled, "{event} can be counted but not sampled{}"),
    (ImpreciseSamples, "the samples of {event} may land{}"),
    (ImpreciseSamples, "this CPU cannot sample precisely, so {event} is{}"),
    (ImpreciseSamples, "this CPU has no precise event for {event}, so{}"),
    (ImpreciseSamples, "the vendor's table does not list {event} as precise"),
    (MetricsLeftOut, "metrics are left out where {cause}"),
    (MetricInputsSplit, "the counters cannot hold all the inputs{}: {metrics}"),
    (PrivilegedProgram, "the program is set-user-ID{}"),
    (PrivilegedProgram, "{seconds} s of CPU time were not sampled{}: {programs}"),
    (TasksNotMeasured, "{threads} threads started while pitot was attaching{}"),
    (TasksNotMeasured, "children that were already running{}: {children}"),
    (TasksNotMeasured, "processes that the program started were still running{}"),
    (CpusNotMeasured, "{who}, which is not measured"),
    (TimeUnknown, "{event} is known for a program or a process{}"),
    (NothingMeasured, "{end}, so nothing was measured"),
    (NothingMeasured, "{end}, and collection was paused all the time"),
    (EndedEarly, "{end} duration had been measured"),
    (EndedEarly, "collection was ended by {signal}"),
    (StacksTruncated, "pitot cannot unwind stacks of {arch}, so{}"),
    (MappingsLost, "the kernel dropped some reports{}"),
    (MappingsLost, "{records} records of mappings, tasks or losses{}"),
    (ModuleUnreadable, "the code of {module} has no names{cause}"),
    (ModuleUnreadable, "the debug file of {module} was ignored{cause}"),
    (ModuleUnreadable, "{cause}, so names or lines are missing{}"),
    (ModuleUnverified, "perf stored no build id for {module}, so{}"),
    (KernelUnnamed, "kernel functions have no names: {cause}"),
    (RuntimeUnsupported, "the Java frames of {library} were not walked: {cause}"),
    (RuntimeUnsupported, "Java {version} is newer than{}"),
    (InliningApproximate, "{}inlining {}only at safepoints{}"),
    (JitNamesMissing, "{share} of the Java stacks hold {frame}"),
    (JitNamesMissing, "the names of JIT code in {file} were not used: {cause}"),
    (JitNamesMissing, "{file} was read only up to byte {cause}"),
    (UnequalWork, "the runs did different amounts of work{}"),
    (PeriodsMissing, "perf stored no periods for {events}, so{}"),
    (TimesMissing, "perf stored no times for {events}, so{}"),
    (GuestSamples, "{samples} samples are from a guest{}"),
    (OptionIgnored, "the user or kernel bit in {event} has no effect{}"),
    (MoreWarnings, "there were {more} more problems{}"),
    (General, "{text}"),
];

#[derive(Deserialize)]
struct Stored {
    code: Option<DiagnosticCode>,
    message: String,
    help: Option<String>,
    #[serde(default)]
    figures: BTreeMap<String, String>,
}

pub(crate) fn notes<'a, D: Deserializer<'a>>(from: D) -> Result<Vec<Diagnostic>, D::Error> {
    let read = |stored: Stored| {
        let recognise = |(code, wording): &(DiagnosticCode, &str)| {
            figures_in(&stored.message, wording).map(|figures| (code.clone(), figures))
        };
        let (code, figures) = (stored.code.map(|code| (code, stored.figures)))
            .or_else(|| WORDINGS.iter().find_map(recognise))
            .unwrap_or((General, BTreeMap::new()));
        Diagnostic {
            code,
            message: stored.message,
            help: stored.help,
            figures,
        }
    };
    Ok(Vec::deserialize(from)?.into_iter().map(read).collect())
}

fn figures_in(message: &str, wording: &str) -> Option<BTreeMap<String, String>> {
    let (mut pieces, mut figures) = (wording.split('{'), BTreeMap::new());
    let mut rest = message.strip_prefix(pieces.next()?)?;
    for piece in pieces {
        let (name, words) = piece.split_once('}')?;
        let (figure, after) = match words {
            "" => (rest, ""),
            _ => rest.split_once(words)?,
        };
        figures.extend((!name.is_empty()).then(|| (name.into(), figure.into())));
        rest = after;
    }
    rest.is_empty().then_some(figures)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::{Value, json};

    use super::*;

    fn read(stored: Value) -> Diagnostic {
        notes(json!([stored])).unwrap().remove(0)
    }

    #[test]
    fn version_1_prose_gets_its_code_and_figures() {
        for (code, message) in [
            (
                NoPmu,
                "this machine has no hardware counters (PMU), so only the kernel's own events are counted",
            ),
            (
                RateChanged,
                "cycles:u: a period of 1 was raised to 32, the least that this CPU keeps to",
            ),
            (
                InliningApproximate,
                "inlined Java leaves and their lines are approximate: this JVM records its inlining only at safepoints",
            ),
            (
                NothingMeasured,
                "collection was ended by SIGINT after 0.10 s, before the delay of 5 s was over, so nothing was measured",
            ),
            (EndedEarly, "collection was ended by SIGINT after 0.10 s"),
            (General, "no version wrote this"),
        ] {
            assert_eq!(read(json!({"message": message})).code, code, "{message}");
        }
        let unnamed = read(json!({"message": "the code of /a b has no names: gone"}));
        assert_eq!(unnamed.figures["module"], "/a b");
    }

    #[test]
    fn no_wording_is_hidden_by_an_earlier_one() {
        for (code, wording) in WORDINGS {
            assert_eq!(&read(json!({"message": wording})).code, code, "{wording}");
        }
    }

    #[test]
    fn an_unknown_code_is_kept_with_its_text() {
        let stored =
            json!({"code": "gpu-idle", "message": "m", "help": "h", "figures": {"a": "1"}});
        assert_eq!(json!(read(stored.clone())), stored);
    }

    proptest! {
        #[test]
        fn any_prose_stays_whole(message: String, help: Option<String>) {
            let found = read(json!({"message": message, "help": help}));
            prop_assert_eq!((found.message, found.help), (message, help));
        }
    }
}
