//! Checks the values of VTune's options.

use std::path::Path;

use pitot_report::problem::Problem;

use crate::console::Console;

/// The value that `text` names among `choices`, in any letter case.
pub fn one_of<T: Copy>(what: &str, text: &str, choices: &[(&str, T)]) -> Result<T, Problem> {
    let found = choices
        .iter()
        .find(|(name, _)| name.eq_ignore_ascii_case(text.trim()));
    found.map(|&(_, value)| value).ok_or_else(|| {
        let names: Vec<&str> = choices.iter().map(|&(name, _)| name).collect();
        Problem::new(
            format!("{what} cannot be `{text}`"),
            format!("the values allowed are {}", names.join(", ")),
        )
    })
}

pub fn number(what: &str, text: &str) -> Result<f64, Problem> {
    let number = text
        .trim()
        .parse()
        .ok()
        .filter(|number| (0.0..1e18).contains(number));
    number.ok_or_else(|| {
        Problem::new(
            format!("{what} cannot be `{text}`"),
            "it takes a number from 0 up, such as 10 or 0.5",
        )
    })
}

/// Milliseconds between samples. `None` leaves pitot's default.
pub fn interval_ms(what: &str, text: &str, console: &mut Console) -> Result<Option<f64>, Problem> {
    let ms = number(what, text)?;
    let usable = ms.clamp(0.001, 1000.0);
    if ms == 0.0 {
        console.ignore(what, "cannot be 0");
    } else if usable != ms {
        console.warn(format!(
            "{what} is taken as {usable}, the nearest that pitot can do"
        ));
    }
    Ok((ms > 0.0).then_some(usable))
}

/// pitot's own commands would take such a file for something else.
pub fn refuse_closed_format(path: &Path) -> Result<(), Problem> {
    match pitot_result::Located::at(path) {
        Err(error @ pitot_result::Error::ClosedFormat(_)) => Err(error.into()),
        _ => Ok(()),
    }
}
