//! Names a Lua function, which has no name of its own, by the line that defines it.

use std::io::{BufRead, BufReader, Read};

use pitot_process::{Task, files, procfs};
use pitot_result::SourceFrame;

use super::objects::Origin;
use crate::names::in_script;

const MAX_FILE_BYTES: u64 = 4 << 20;

pub(super) fn frame(pid: u32, origin: &Origin) -> SourceFrame {
    let path = origin.chunk.strip_prefix('@');
    let name = match origin.first_line {
        0 => Some("(main)".into()),
        line => path.and_then(|path| defined_in(&read_line(pid, path, line)?).map(String::from)),
    };
    // Source that was loaded from a string is the program's data.
    let file = (path.or(origin.chunk.strip_prefix('='))).unwrap_or("[string]");
    SourceFrame {
        line: Some(origin.line),
        ..in_script(&name.unwrap_or_default(), file, Some(origin.first_line))
    }
}

/// `None` if the file may have changed since the process loaded it.
fn read_line(pid: u32, path: &str, line: u32) -> Option<String> {
    let from = if path.starts_with('/') { "root" } else { "cwd" };
    let path = (procfs::directory(pid).join(from)).join(path.trim_start_matches('/'));
    let user = procfs::status(Task { pid, tid: pid })?.user;
    let file = files::open_trusted(&path, Some(user)).ok()?;
    // A process's start is known only to within a tick or two.
    let started = procfs::start_time(pid)? + std::time::Duration::from_millis(30);
    (file.metadata().ok()?.modified().ok()? <= started).then_some(())?;
    let mut lines = BufReader::new(file.take(MAX_FILE_BYTES)).split(b'\n');
    let text = lines.nth(line as usize - 1)?.ok()?;
    Some(String::from_utf8_lossy(&text).into_owned())
}

/// `function NAME(` or `NAME = function(`, if the line has no other function.
fn defined_in(line: &str) -> Option<&str> {
    let is_in_name = |it: char| it.is_ascii_alphanumeric() || "_.:".contains(it);
    let mut keywords = line.match_indices("function").filter_map(|(at, word)| {
        let (before, after) = (&line[..at], &line[at + word.len()..]);
        (!before.ends_with(is_in_name) && !after.starts_with(is_in_name)).then_some((before, after))
    });
    let (before, after) = keywords.next().filter(|_| keywords.next().is_none())?;
    let name = match after.split_once('(')?.0.trim() {
        "" => {
            let target = before.trim_end().strip_suffix('=')?.trim_end();
            target.rsplit(|it| !is_in_name(it)).next()?
        }
        name => name,
    };
    (name.chars().all(is_in_name) && name.starts_with(|it| !".:".contains(it))).then_some(name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_function_has_the_name_that_its_line_gives_it() {
        for (line, name) in [
            ("local function churn(n)", Some("churn")),
            (
                "function Grid:solve_function (n) -- é",
                Some("Grid:solve_function"),
            ),
            ("  M.step = function(x)", Some("M.step")),
            ("local t = { add=function(a, b)", Some("add")),
            ("table.sort(t, function(a, b)", None),
            ("t[1] = function()", None),
            ("t[1].x = function()", None),
            ("function f() return function() end end", None),
            ("return 1", None),
        ] {
            assert_eq!(defined_in(line), name, "{line}");
        }
    }
}
