mod calibrate;
mod input;
mod retry;
mod split;
mod stat;
mod watchpoints;

use std::fs;

use pitot_testing::Sandbox;

/// The writes to one of the cells of `cells.c`.
fn cell(index: usize) -> String {
    format!("mem:{:#x}/8:w:u", 0x1000_0000 + 8 * index)
}

fn cells(count: usize) -> String {
    (0..count).map(cell).collect::<Vec<_>>().join(",")
}

fn launches(sandbox: &Sandbox) -> u64 {
    fs::metadata(sandbox.path("launches")).map_or(0, |file| file.len())
}

fn statuses(sandbox: &Sandbox) -> Vec<String> {
    let info = sandbox.json(&["info"]);
    let runs = info["runs"].as_array().unwrap().iter();
    runs.map(|run| run["status"].as_str().unwrap().into())
        .collect()
}
