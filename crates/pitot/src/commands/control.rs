//! `pitot control`

use pitot_collect::Action;
use pitot_record::control;
use pitot_report::problem::Problem;

use crate::arguments::collection;

pub fn run(args: collection::Control) -> Result<u8, Problem> {
    let action = match args.action {
        collection::Action::Pause => Action::Pause,
        collection::Action::Resume => Action::Resume,
        collection::Action::Stop => Action::Stop,
        collection::Action::Cancel => Action::Cancel,
        collection::Action::Status => Action::Status,
        collection::Action::Mark => Action::Mark,
    };
    if args.label.is_some() && action != Action::Mark {
        return Err(Problem::new(
            "only a mark has a label",
            "write `pitot control mark --label TEXT`",
        ));
    }
    let collection = control::find(args.pid, args.result.as_deref())?;
    control::send(&collection, action, args.label, args.format).map(|()| 0)
}
