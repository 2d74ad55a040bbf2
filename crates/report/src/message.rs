//! Errors, warnings and notes on stderr, in rustc's form.

use std::io::{self, Write};

use pitot_export::printable;
use pitot_result::Diagnostic;
use serde_json::{Value, json};

#[derive(Debug)]
pub struct Message {
    pub text: String,
    pub notes: Vec<String>,
    /// May have several lines.
    pub help: Vec<String>,
}

pub fn print(level: &str, message: &Message) {
    let mut text = format!("{level}: {}\n", printable(&message.text));
    let notes = message.notes.iter().map(|note| ("note:", note));
    for (label, detail) in notes.chain(message.help.iter().map(|help| ("help:", help))) {
        for (number, line) in detail.lines().enumerate() {
            text += &format!(
                "  {:5} {}\n",
                if number == 0 { label } else { "" },
                printable(line)
            );
        }
    }
    to_stderr(text.as_bytes());
}

pub fn note(text: &str) {
    print(
        "note",
        &Message {
            text: text.into(),
            notes: Vec::new(),
            help: Vec::new(),
        },
    );
}

pub fn progress(text: &str) {
    to_stderr(format!("{}\n", printable(text)).as_bytes());
}

/// JSON's `warnings`.
pub fn texts(warnings: &[Diagnostic]) -> Value {
    warnings.iter().map(ToString::to_string).collect()
}

/// JSON's `diagnostics`, which stands beside every `warnings`.
pub fn diagnostics(warnings: &[Diagnostic]) -> Value {
    let fields =
        |own: &Diagnostic| json!({"code": own.code, "message": own.message, "help": own.help});
    warnings.iter().map(fields).collect()
}

pub fn warnings(warnings: &[Diagnostic]) {
    for Diagnostic { message, help, .. } in warnings {
        print(
            "warning",
            &Message {
                text: message.clone(),
                notes: Vec::new(),
                help: help.iter().cloned().collect(),
            },
        );
    }
}

/// In one write, so that it is not mixed with the program's own output.
pub fn to_stderr(bytes: &[u8]) {
    // With stderr closed there is nobody to tell, and the work goes on.
    let _ = io::stderr().write_all(bytes);
}
