//! `vtl view`

use pitot_report::problem::Problem;
use pitot_report::{message, output};

use super::project::Entry;
use super::session::Session;
use super::words;
use crate::search_dirs::SearchDirs;
use crate::sheet::{self, Figures, Label, Query};
use crate::values::refuse_closed_format;

pub(super) fn view(session: &mut Session) -> Result<(), Problem> {
    let Session { words, console, .. } = session;
    let (mut target, mut views, mut modules, mut delimiter) =
        (None, Vec::<&[Label]>::new(), Vec::new(), None);
    let mut search_dirs = SearchDirs::default();
    while let Some(word) = words.argument() {
        match word.to_lowercase().as_str() {
            "-processes" => views.push(&[Label::PROCESS, Label::PID]),
            "-threads" => views.push(&[Label::THREAD, Label::TID]),
            "-modules" => views.push(&[Label::MODULE]),
            "-hf" => views.push(&[Label::FUNCTION, Label::MODULE]),
            "-ha" => views.push(&[Label::ADDRESS, Label::FUNCTION, Label::MODULE]),
            "-mn" => modules.push(words.value(&word)?),
            "-ar" => target = Some(words.value(&word)?),
            "-cd" => {
                let given = words.argument_if(|next| sheet::delimiter(next).chars().count() == 1);
                delimiter = Some(sheet::delimiter(given.as_deref().unwrap_or(",")));
            }
            // The rows are always summed and sorted.
            "-sum" | "-sort" => {}
            "-sd" => search_dirs.add("-sd", words.value(&word)?.as_ref(), console),
            "-sea" => words.value(&word).map(|_| console.pass_over("-sea"))?,
            _ if word.starts_with('-') || target.is_some() => {
                return Err(words::unknown("view", &word));
            }
            _ => target = Some(word),
        }
    }
    let (activity, result) = match target
        .as_deref()
        .map(|target| target.split_once("::").ok_or(target))
    {
        Some(Ok((activity, result))) => (Some(activity), Some(result)),
        Some(Err(activity)) => (Some(activity), None),
        None => (None, None),
    };
    let entry = session
        .choose(activity, Entry::changed)
        .or_else(|problem| {
            refuse_closed_format(activity.unwrap_or_default().as_ref()).and(Err(problem))
        })?;
    let path = entry.result(result)?;
    let named = search_dirs.name(&path, &mut session.console)?;
    if views.is_empty() {
        views.push(&[Label::MODULE]);
    }
    for (index, labels) in views.into_iter().enumerate() {
        let mut query = Query::default();
        query.groups = labels.into();
        let is_of_interest = modules.is_empty() && labels.contains(&Label::FUNCTION);
        for module in if is_of_interest {
            &entry.activity.modules_of_interest
        } else {
            &modules
        } {
            query.require(
                Label::MODULE,
                true,
                module.rsplit('/').next().unwrap_or(module),
            );
        }
        session.console.announce(
            query
                .to_call(&path)
                .args(delimiter.as_ref().map(|_| "--format=csv")),
        );
        let (_, profile) = query.load(&named.path)?;
        if index == 0 {
            message::warnings(&profile.overview.warnings);
        }
        let sheet = sheet::flat(&query, &Figures::of_each_event(&profile));
        output::to_stdout(|out| {
            out.write_all(&b"\n"[..index.min(1)])
                .and_then(|()| sheet.write(delimiter.as_deref(), out))
        })?;
    }
    Ok(())
}
