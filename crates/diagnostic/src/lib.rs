//! Something that the user should know, with what to do about it. Code looks at a diagnostic's
//! code and figures, and never at its text. `docs/diagnostics.md` lists the codes.

mod code;

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};

pub use self::code::DiagnosticCode;

/// Made by [`diagnostic!`]. It is stored with its text, for a reader that does not know the code.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Diagnostic {
    pub code: DiagnosticCode,
    pub message: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub help: Option<String>,
    /// The names and numbers that the message was made from.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub figures: BTreeMap<String, String>,
}

/// As `format!`, after a [`DiagnosticCode`]. The arguments are the figures, and have names:
/// `diagnostic!(SamplesLost, "{lost} samples of {event} were lost", lost, event = event.name)`.
#[macro_export]
macro_rules! diagnostic {
    ($code:ident, $text:literal $(, $name:ident $(= $value:expr)?)* $(,)?) => {
        match ($(&$crate::diagnostic!(@value $name $($value)?),)*) {
            ($($name,)*) => $crate::Diagnostic::new(
                $crate::DiagnosticCode::$code,
                format!($text $(, $name = $name)*),
                &[$((stringify!($name), $name)),*],
            ),
        }
    };
    (@value $name:ident) => { $name };
    (@value $name:ident $value:expr) => { $value };
}

impl Diagnostic {
    pub fn new(
        code: DiagnosticCode,
        message: String,
        figures: &[(&str, &dyn fmt::Display)],
    ) -> Self {
        let figures = (figures.iter()).map(|&(name, value)| (name.into(), value.to_string()));
        Self {
            code,
            message,
            help: None,
            figures: figures.collect(),
        }
    }

    pub fn with_help(self, help: impl Into<String>) -> Self {
        Self {
            help: Some(help.into()),
            ..self
        }
    }

    /// Says whose it is, such as a rank's or a result's.
    pub fn prefixed(mut self, prefix: &str) -> Self {
        self.message.insert_str(0, prefix);
        self
    }

    /// Every text that it holds.
    pub fn texts_mut(&mut self) -> impl Iterator<Item = &mut String> {
        let texts = self.figures.values_mut().chain(&mut self.help);
        texts.chain([&mut self.message])
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.help {
            Some(help) => write!(f, "{}; {help}", self.message),
            None => f.write_str(&self.message),
        }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_text_is_made_from_the_figures() {
        let (event, were) = (("cycles", 2.25), "were");
        let lost = 25;
        let made = diagnostic!(
            SamplesLost,
            "{lost} samples of {event} {were} lost in {seconds:.0} s",
            lost,
            event = event.0,
            seconds = event.1
        );
        assert_eq!(made.code.as_str(), "samples-lost");
        assert_eq!(made.message, "25 samples of cycles were lost in 2 s");
        assert_eq!(
            format!("{:?}", made.figures),
            r#"{"event": "cycles", "lost": "25", "seconds": "2.25"}"#
        );
    }
}
