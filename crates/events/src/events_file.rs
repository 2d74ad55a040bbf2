//! `--events-file`: one event a line, and `#` starts a comment.

use std::path::Path;

use crate::EventError;
use crate::lookup::likwid;
use crate::tables::store::read_text;

const MAX_FILE_BYTES: u64 = 1 << 20;

/// Each line that holds events: its place, as `FILE:LINE: `, and its list.
pub(crate) fn read(path: &Path) -> Result<Vec<(String, String)>, EventError> {
    let file = path.display();
    let wrong = |cause: String| {
        EventError::new(format!("cannot read the events file {file}"))
            .note(cause)
            .help("it should be a text file with one event a line")
    };
    let text = std::fs::File::open(path).and_then(|file| read_text(file, MAX_FILE_BYTES));
    let text = text
        .map_err(|error| wrong(error.to_string()))?
        .replace("\r\n", "\n");
    let mut lists = Vec::new();
    for (index, line) in text.split(['\n', '\r']).enumerate() {
        if line.contains('\0') {
            let cause = "is not text; if the file is UTF-16, save it as UTF-8";
            return Err(wrong(format!("line {} {cause}", index + 1)));
        }
        let events = line.split('#').next().unwrap_or("");
        let events = match likwid::is_group_files_line(events) {
            true => &events.replace('\t', " "),
            false => events,
        };
        // No name holds these: they are a spreadsheet's separators, or leftovers of joined files.
        let list = events
            .replace([';', '\t'], ",")
            .replace(['\u{feff}', '\u{200b}', '\u{1a}'], "");
        if list.contains(|c: char| !c.is_whitespace() && !",\"".contains(c)) {
            lists.push((format!("{file}:{}: ", index + 1), list));
        }
    }
    if lists.is_empty() {
        return Err(wrong("it names no event".into()));
    }
    Ok(lists)
}
