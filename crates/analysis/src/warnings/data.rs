//! Says why a table of data has few names.

use pitot_result::{DataColumn, Diagnostic, diagnostic};

use crate::text::percent;
use crate::{Field, Filter, Key, Profile, Value};

const NOTABLE_SHARE: f64 = 0.2;

pub(super) fn missing(profile: &Profile, filter: &Filter) -> Option<Diagnostic> {
    let is_asked = profile.context_fields.iter().any(Field::is_of_data)
        || filter.keys().any(|key| Key::OF_DATA.contains(&key));
    let help = match profile.overview.is_imported {
        true => "record with `perf mem record`, or with `perf record -d --call-graph dwarf`",
        false => "record with `pitot record --data`",
    };
    (is_asked && !profile.overview.has_data())
        .then(|| diagnostic!(NoDataAddresses, "this result has no data addresses").with_help(help))
}

pub(super) fn unnamed_heap(profile: &Profile) -> Option<Diagnostic> {
    let position = |field| profile.context_fields.iter().position(|own| *own == field);
    let (name, kind) = position(Field::DATA).zip(position(Field::DATA_KIND))?;
    let (event, mut unnamed, mut all) = (profile.overview.lead_event(), 0.0, 0.0);
    for cell in profile.cells.iter().filter(|it| it.event as usize == event) {
        let values = &profile.contexts[cell.context as usize];
        let is_heap = values[kind].is(DataColumn::HEAP) || values[kind].is(DataColumn::ANONYMOUS);
        unnamed += cell.weight.count as f64 * f64::from(is_heap && values[name] == Value::Null);
        all += cell.weight.count as f64;
    }
    (unnamed > NOTABLE_SHARE * all).then(|| {
        diagnostic!(
            HeapUnnamed,
            "{share} of {event} is in heap blocks and other memory that has no name",
            share = percent(unnamed / all),
            event = profile.overview.events[event].name
        )
        .with_help("`record --data --allocations` names every large block, and some small ones; `--by data,line` shows the code that uses the rest")
    })
}
