//! Stands in for what the recorder says of a JVM only when a run ends. The flaw and its
//! remedy are HotSpot's alone.

use pitot_result::{Diagnostic, Scope, StoredResult, Tier, TierLevel, diagnostic};

use crate::{Profile, RunOverview};

pub(super) fn inlining(result: &StoredResult, profile: &Profile) -> Option<Diagnostic> {
    let is_in_doubt = |run: &RunOverview| {
        let recipe = result.parts[run.part].manifest.recipe.as_ref();
        let got_no_options = recipe.is_some_and(|recipe| {
            recipe.scope != Scope::Program
                || (recipe.runtime_flags.iter()).any(|flag| flag == "no-runtime-options")
        });
        got_no_options && run.run.attempt > 0 && run.run.outcome.is_none()
    };
    let is_compiled = |tier: &Tier| {
        tier.runtime == "Java" && matches!(tier.level, TierLevel::Baseline | TierLevel::Optimized)
    };
    (profile.overview.runs.iter().any(is_in_doubt)
        && profile
            .tree
            .sites()
            .any(|site| profile.tree.tier(site).is_some_and(is_compiled)))
    .then(|| {
        diagnostic!(
            InliningApproximate,
            "compiled Java leaves have no lines, and an inlined method's time may stand at its \
             caller, unless the JVM was started with \
             `-XX:+UnlockDiagnosticVMOptions -XX:+DebugNonSafepoints`"
        )
    })
}
