//! `pitot report --by` for events that were only counted.

use pitot_analysis::{Filter, Key, Profile};
use pitot_report::listing::RankCounts;
use pitot_report::problem::Problem;
use pitot_report::{heading, message, output, reading};
use pitot_result::StoredResult;

use crate::arguments::{Format, OutputArgs};

pub fn report(
    mut result: StoredResult,
    whole: &Profile,
    (keys, filter): (&[Key], &Filter),
    options: &OutputArgs,
) -> Result<(), Problem> {
    if keys != [Key::RANK] {
        return Err(Problem::new(
            format!(
                "these events of {} were only counted, so they can be split by rank and by nothing else",
                result.path.display()
            ),
            "leave out --by for the totals, or sample them with `pitot record`",
        ));
    }
    let mut above = Vec::new();
    heading::write(&result, whole, &mut above)
        .map_err(|error| Problem::writing("the totals", &error))?;

    let mut parts = std::mem::take(&mut result.parts);
    parts.sort_by_key(|part| part.manifest.rank.map(|rank| rank.index));
    let most_rows = options.most_rows(usize::MAX);
    let more_rows = parts.len().saturating_sub(most_rows);
    // The other filters do not apply to counts.
    let filter = Filter {
        events: filter.events.clone(),
        ..Filter::default()
    };
    let mut counts = RankCounts::new(whole);
    for part in parts.into_iter().take(most_rows) {
        let rank = part.manifest.rank.map(|rank| rank.index);
        result.parts = vec![part];
        counts.push(rank, &reading::load(&result, &filter, &[])?);
    }
    output::to_stdout(|out| match options.format {
        Format::Table => {
            out.write_all(&above)?;
            counts.write_table(out)?;
            output::write_more_rows(more_rows, out)
        }
        Format::Csv => counts.write_csv(out),
        Format::Json => counts.write_json(out),
    })?;
    message::warnings(&whole.overview.warnings);
    Ok(())
}
