//! Takes apart the names that PHP announces.

use pitot_result::SourceFrame;

use crate::names::{in_script, plain};

/// `TRACE-7$function$LINE`, or `JIT$function`, as its perf map has them. The code outside any
/// function goes by its file. A function has one name for all its traces.
pub(crate) fn function(name: &str) -> Option<SourceFrame> {
    let (kind, rest) = name.split_once('$')?;
    let function = match kind {
        "JIT" if !rest.starts_with('$') => rest,
        _ if kind.starts_with("TRACE-") => rest.rsplit_once('$')?.0,
        _ => return None,
    };
    Some(match function.starts_with('/') {
        true => in_script("(main)", function, None),
        false => plain(function),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn traces_are_named_after_their_function() {
        for (name, short) in [
            ("TRACE-1$churn$9", Some("churn")),
            ("TRACE-3-1-0$App\\Grid::solve$12", Some("App\\Grid::solve")),
            ("TRACE-2$/srv/a.php$4", Some("(main) a.php")),
            ("JIT$churn", Some("churn")),
            ("JIT$$assign_cv", None),
            ("Outer$Inner", None),
        ] {
            assert_eq!(function(name).map(|it| it.function).as_deref(), short);
        }
    }
}
