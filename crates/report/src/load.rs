//! Opens the result that a command was pointed at.

use std::path::Path;

use pitot_analysis::{Filter, Key, Overview, Profile, Query};
use pitot_result::{Located, StoredResult, newest_result};

use crate::problem::{Problem, USAGE};
use crate::{heading, message};

/// With no path, the newest result in the working directory.
pub fn open(path: Option<&Path>) -> Result<StoredResult, Problem> {
    Ok(match path {
        Some(path) => StoredResult::open(path)?,
        None => StoredResult::open(&newest_result()?)?,
    })
}

/// The two in the working directory whose recordings began last, the earlier one first.
pub fn open_newest_two() -> Result<[StoredResult; 2], Problem> {
    let all = Located::under(Path::new("."))?.results;
    let mut all = Result::<Vec<_>, _>::from_iter(all.iter().map(|location| location.open()))?;
    all.sort_by_key(|result| result.parts[0].manifest.created_unix_ms);
    let (after, before) = (all.pop(), all.pop());
    before.zip(after).map(Into::into).ok_or_else(|| {
        let help = "name them: `pitot diff BEFORE AFTER`";
        Problem::new("there are not two results here to compare", help).with_status(USAGE)
    })
}

pub fn load(result: &StoredResult, filter: &Filter, keys: &[Key]) -> Result<Profile, Problem> {
    let profile = Profile::load(result, &query(filter, keys))?;
    tell_steady_state(result, &profile.overview);
    Ok(profile)
}

/// [`load`] does this by itself.
pub fn tell_steady_state(result: &StoredResult, overview: &Overview) {
    if let Some(steady) = &overview.steady {
        message::note(&format!(
            "the steady state of {} is {}, with {} of the samples of {}",
            result.path.display(),
            heading::span(&steady.window_us),
            pitot_analysis::share_in_prose(steady.share),
            steady.event
        ));
    }
}

/// For `Samples::open`, and whatever else loads by itself.
pub fn query<'a>(filter: &'a Filter, keys: &'a [Key]) -> Query<'a> {
    Query {
        filter,
        keys,
        recover_names: &pitot_ingest::recover_names,
    }
}

/// The profile's warnings may be why a function is not there.
pub fn find_function(profile: &Profile, name: &str) -> Result<Vec<u32>, Problem> {
    Ok(profile
        .find_function(name)
        .inspect_err(|_| message::warnings(&profile.overview.warnings))?)
}

/// The one with the most samples of its own, if any has.
pub fn hottest_function(profile: &Profile) -> Vec<u32> {
    let (rows, _) = profile.top_rows(&[Key::FUNCTION], profile.default_order(), 1);
    Vec::from_iter(rows.iter().filter_map(|row| Some(row.site?.function)))
}

/// For a format that holds one event. Gives its position too.
pub fn load_one_event(result: &StoredResult, filter: &Filter) -> Result<(Profile, u32), Problem> {
    if filter.events.len() > 1 {
        return Err(
            Problem::new("this format holds one event", "give --event once").with_status(USAGE),
        );
    }
    let profile = load(result, filter, &[])?;
    let (events, event) = (
        &profile.overview.events,
        first_sampled(result, &profile.overview)?,
    );
    if events[event + 1..].iter().any(|other| other.is_sampled) {
        let name = &events[event].name;
        message::note(&format!(
            "these are the stacks of {name}; --event chooses another"
        ));
    }
    Ok((profile, event as u32))
}

/// Fails if there is nothing to export.
pub fn first_sampled(result: &StoredResult, overview: &Overview) -> Result<usize, Problem> {
    let names =
        || Vec::from_iter(overview.events.iter().map(|event| event.name.as_str())).join(", ");
    (overview.events.iter().position(|event| event.is_sampled)).ok_or_else(|| {
        Problem::new(
            format!(
                "{} has counts of {} and no samples to export",
                result.path.display(),
                names()
            ),
            "`pitot report --format csv` gives the counts, and `pitot record` takes samples",
        )
    })
}
