//! The programs that pitot stands in for.

use std::ffi::OsString;
use std::path::Path;

/// The names that the binary answers to.
pub const TOOLS: [&str; 4] = ["vtl", "amplxe-cl", "vtune", "ActivityController"];

/// Turns a call through a link into a call of the command, and keeps pitot's parser off its words.
pub fn shield(mut arguments: Vec<OsString>) -> Vec<OsString> {
    let called = arguments
        .first()
        .and_then(|path| Path::new(path).file_stem());
    if let Some(tool) = TOOLS.into_iter().find(|tool| called == Some(tool.as_ref())) {
        arguments.splice(..1, ["pitot".into(), tool.into()]);
    }
    if arguments
        .get(1)
        .is_some_and(|command| TOOLS.iter().any(|tool| command == tool))
    {
        arguments.insert(2, "--".into());
    }
    arguments
}
