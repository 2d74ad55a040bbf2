//! The kinds of diagnostic. Results and scripts hold these names, so none may change.

use serde::{Deserialize, Serialize};

macro_rules! codes {
    ($($code:ident = $name:literal,)*) => {
        #[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
        #[serde(from = "String", into = "String")]
        pub enum DiagnosticCode {
            $($code,)*
            /// From a newer pitot.
            Unknown(String),
        }

        impl DiagnosticCode {
            const KNOWN: &[Self] = &[$(Self::$code),*];

            pub fn as_str(&self) -> &str {
                match self {
                    $(Self::$code => $name,)*
                    Self::Unknown(name) => name,
                }
            }
        }
    };
}

codes! {
    // Setting up a recording
    NoPmu = "no-pmu",
    UserModeOnly = "user-mode-only",
    RateChanged = "rate-changed",
    GroupSplit = "group-split",
    InheritanceCost = "inheritance-cost",
    CalibrationIncomplete = "calibration-incomplete",
    ProgramOnly = "program-only",
    FrequencySkew = "frequency-skew",
    MachineWideEvent = "machine-wide-event",

    // Events and metrics
    EventApproximate = "event-approximate",
    EventReadsZero = "event-reads-zero",
    EventNeedsTerms = "event-needs-terms",
    EventOnSomeCores = "event-on-some-cores",
    EventNotSampled = "event-not-sampled",
    ImpreciseSamples = "imprecise-samples",
    TablesIncomplete = "tables-incomplete",
    AnalysisUnavailable = "analysis-unavailable",
    AnalysisCaveat = "analysis-caveat",
    MetricsLeftOut = "metrics-left-out",
    MetricInputsSplit = "metric-inputs-split",
    TopdownUneven = "topdown-uneven",

    // What was not measured
    SamplesLost = "samples-lost",
    DroppedByKernel = "dropped-by-kernel",
    RateLowered = "rate-lowered",
    Throttled = "throttled",
    Multiplexed = "multiplexed",
    NeverScheduled = "never-scheduled",
    NoSamples = "no-samples",
    FewSamples = "few-samples",
    LowCoverage = "low-coverage",
    ExcessCoverage = "excess-coverage",
    ModeNotSampled = "mode-not-sampled",
    PrivilegedProgram = "privileged-program",
    TasksNotMeasured = "tasks-not-measured",
    CpusNotMeasured = "cpus-not-measured",
    TimeUnknown = "time-unknown",
    NothingMeasured = "nothing-measured",
    EndedEarly = "ended-early",
    SwitchesLost = "switches-lost",
    WaitsUnreadable = "waits-unreadable",
    EfficiencyEstimated = "efficiency-estimated",
    WakersUnknown = "wakers-unknown",
    IttEventsLost = "itt-events-lost",
    IttSpansLeftOut = "itt-spans-left-out",
    AllocationsUnseen = "allocations-unseen",
    AllocationsLost = "allocations-lost",
    PeakUncertain = "peak-uncertain",

    // Stacks and names
    StacksTruncated = "stacks-truncated",
    StacksInferred = "stacks-inferred",
    CallersUnknown = "callers-unknown",
    InferenceChecked = "inference-checked",
    UnnamedCode = "unnamed-code",
    MappingsLost = "mappings-lost",
    ModuleUnreadable = "module-unreadable",
    ModuleUnverified = "module-unverified",
    DownloadFailed = "download-failed",
    KernelUnnamed = "kernel-unnamed",
    RuntimeUnsupported = "runtime-unsupported",
    JitNamesMissing = "jit-names-missing",
    InliningApproximate = "inlining-approximate",
    NoLineNumbers = "no-line-numbers",
    NoMachineCode = "no-machine-code",
    SourceMissing = "source-missing",
    SourceChanged = "source-changed",
    NoDataAddresses = "no-data-addresses",
    HeapUnnamed = "heap-unnamed",

    // Runs and results
    RunPending = "run-pending",
    RunRecording = "run-recording",
    RunIncomplete = "run-incomplete",
    RetryChanged = "retry-changed",
    UnequalWork = "unequal-work",
    RankFailed = "rank-failed",
    RanksMissing = "ranks-missing",
    PartIgnored = "part-ignored",
    Damaged = "damaged",
    Inaccessible = "inaccessible",
    FilesLeft = "files-left",
    Renamed = "renamed",
    PeriodsMissing = "periods-missing",
    TimesMissing = "times-missing",
    GuestSamples = "guest-samples",

    // Filters and comparisons
    NothingSelected = "nothing-selected",
    FilterIgnored = "filter-ignored",
    MarkMissing = "mark-missing",
    NoSteadyState = "no-steady-state",
    WarmingUp = "warming-up",
    SingleRun = "single-run",
    CommonFactor = "common-factor",
    UnequalConditions = "unequal-conditions",
    CannotCompare = "cannot-compare",
    WithinNoise = "within-noise",

    // Other
    OptionIgnored = "option-ignored",
    VtuneDifference = "vtune-difference",
    MoreWarnings = "more-warnings",
    General = "general",
}

impl DiagnosticCode {
    /// True if it tells how the recording was set up, and casts no doubt on a figure.
    pub fn is_about_recording(&self) -> bool {
        use DiagnosticCode::*;
        matches!(
            self,
            NoPmu
                | RateChanged
                | GroupSplit
                | InheritanceCost
                | CalibrationIncomplete
                | IttSpansLeftOut
        )
    }
}

impl From<String> for DiagnosticCode {
    fn from(name: String) -> Self {
        let known = Self::KNOWN.iter().find(|code| code.as_str() == name);
        known.cloned().unwrap_or(Self::Unknown(name))
    }
}

impl From<DiagnosticCode> for String {
    fn from(code: DiagnosticCode) -> Self {
        code.as_str().into()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_manual_lists_every_code_and_no_other() {
        let rows = include_str!("../../../docs/diagnostics.md").lines();
        let rows = rows.filter_map(|row| row.strip_prefix("| `")?.split_once('`'));
        let listed = Vec::from_iter(rows.map(|(name, rest)| (name, rest.starts_with(" †"))));
        let known = DiagnosticCode::KNOWN.iter();
        let known = Vec::from_iter(known.map(|code| (code.as_str(), code.is_about_recording())));
        assert_eq!(listed, known);
    }
}
