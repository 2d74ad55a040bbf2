//! `pitot export --to flamegraph --baseline RESULT`, and the same as folded stacks.

use std::path::Path;

use pitot_analysis::{Diff, DiffTree, Filter, load_sides};
use pitot_report::diff::Comparison;
use pitot_report::problem::Problem;
use pitot_report::{heading, load, message, output};
use pitot_result::StoredResult;

pub fn export(
    results: [&StoredResult; 2],
    filter: &Filter,
    is_folded: bool,
    path: Option<&Path>,
) -> Result<(), Problem> {
    let [before, after] = load_sides(results, &load::query(filter, &[]))?;
    let sides = [
        (results[0], &before.overview),
        (results[1], &after.overview),
    ];
    for (result, overview) in sides {
        load::tell_steady_state(result, overview);
        load::first_sampled(result, overview)?;
    }
    let comparison = Comparison {
        sides,
        diff: &Diff::new(&before, &after)?,
        gate: None,
        scaling: None,
        max_rows: 0,
    };
    let (tree, warnings) = (DiffTree::new(&before, &after)?, comparison.warnings());
    let titles = sides.map(|(result, overview)| {
        format!(
            "{}: {}",
            result.path.display(),
            heading::title(result, overview)
        )
    });
    output::to_file_or_stdout(path, |out| match is_folded {
        true => pitot_export::write_differential_folded(&tree, out),
        false => pitot_export::write_differential_flame_graph(&tree, titles, &warnings, out),
    })?;
    message::warnings(&warnings);
    Ok(())
}
