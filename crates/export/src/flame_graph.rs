//! A flame graph in SVG. It has no script and no link, and names occur only as escaped text.

use std::io::{self, Write};

use pitot_analysis::{Profile, Status, Weight};
use pitot_result::{Diagnostic, ModuleKind, Unit};

use crate::name_tree::{NameTree, TOP};
use crate::printable;

const WIDTH: f64 = 1200.0;
const MARGIN: f64 = 10.0;
const ROW: usize = 16;
/// Of a character in the 12 px monospace font.
const CHARACTER: f64 = 7.3;
/// Narrower frames are not drawn, which bounds the size of the file. Their callers include them.
const MIN_WIDTH: f64 = 0.1;

struct Bar {
    node: usize,
    depth: usize,
    x: f64,
    width: f64,
}

/// A tree of frames under the node [`TOP`].
pub(crate) trait Graph {
    fn name(&self, node: usize) -> &str;
    fn children(&self, node: usize) -> &[usize];
    /// No less than the sum of its children's.
    fn size(&self, node: usize) -> f64;
    /// Its figures. `share` is its part of the whole width.
    fn describe(&self, node: usize, share: f64) -> String;
    fn colour(&self, node: usize) -> &'static str;
}

impl Graph for NameTree {
    fn name(&self, node: usize) -> &str {
        self.name(node)
    }

    fn children(&self, node: usize) -> &[usize] {
        &self.nodes[node].children
    }

    fn size(&self, node: usize) -> f64 {
        // Imported samples may have no periods.
        let has_counts = self.nodes[TOP].total.count > 0;
        let Weight { count, samples } = self.nodes[node].total;
        (if has_counts { count } else { samples }) as f64
    }

    fn describe(&self, node: usize, share: f64) -> String {
        let figures = describe(self.nodes[node].total, self.unit);
        format!("{figures}, {:.2}%", 100.0 * share)
    }

    fn colour(&self, node: usize) -> &'static str {
        colour(self.name(node), self.nodes[node].kind)
    }
}

/// Draws one of the profile's events, with widths in proportion to its counts.
pub fn write_flame_graph(
    profile: &Profile,
    event: u32,
    title: &str,
    out: &mut dyn Write,
) -> io::Result<()> {
    let tree = NameTree::new(profile, event, |name| printable(name).into_owned());
    let (event, all) = (
        &profile.overview.events[event as usize],
        tree.nodes[TOP].total,
    );
    let mut heading = vec![
        title.to_owned(),
        format!("{}: {}", event.name, describe(all, event.unit)),
    ];
    if profile.overview.status != Status::Complete {
        heading[1] += &format!(" ({})", profile.overview.status.as_str());
    }
    draw(&tree, heading, &profile.overview.warnings, out)
}

pub(crate) fn draw(
    graph: &dyn Graph,
    mut heading: Vec<String>,
    warnings: &[Diagnostic],
    out: &mut dyn Write,
) -> io::Result<()> {
    heading.extend((warnings.iter()).map(|warning| format!("warning: {}", warning.message)));
    let bars = lay_out(graph);
    let rows = heading.len() + 2 + bars.iter().map(|bar| bar.depth + 1).max().unwrap_or(0);
    let height = rows * ROW;
    writeln!(
        out,
        r##"<?xml version="1.0" encoding="UTF-8"?>
<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {height}" font-family="monospace" font-size="12">
<style>g:hover rect {{ stroke: #000 }}</style>
<rect width="100%" height="100%" fill="#fff"/>"##
    )?;
    for (row, line) in (1..).zip(&heading) {
        let line = printable(line);
        let (shown, whole) = (escape(&fit(&line, WIDTH - 2.0 * MARGIN)), escape(&line));
        writeln!(
            out,
            r#"<text x="{MARGIN}" y="{}"><title>{whole}</title>{shown}</text>"#,
            row * ROW
        )?;
    }
    for Bar {
        node,
        depth,
        x,
        width,
    } in bars
    {
        let (name, y) = (
            printable(graph.name(node)),
            height - ROW / 2 - (depth + 1) * ROW,
        );
        write!(
            out,
            r#"<g><title>{} ({})</title><rect x="{x:.2}" y="{y}" width="{width:.2}" height="{}" fill="{}"/>"#,
            escape(&name),
            graph.describe(node, width / (WIDTH - 2.0 * MARGIN)),
            ROW - 1,
            graph.colour(node),
        )?;
        let label = fit(&name, width - 6.0);
        if !label.is_empty() {
            write!(
                out,
                r#"<text x="{:.2}" y="{}">{}</text>"#,
                x + 3.0,
                y + 12,
                escape(&label)
            )?;
        }
        writeln!(out, "</g>")?;
    }
    writeln!(out, "</svg>")
}

fn lay_out(graph: &dyn Graph) -> Vec<Bar> {
    let size = |node: usize| graph.size(node);
    let scale = (WIDTH - 2.0 * MARGIN) / size(TOP).max(1.0);
    let (mut bars, mut to_visit) = (Vec::new(), vec![(TOP, 0, MARGIN)]);
    while let Some((node, depth, x)) = to_visit.pop() {
        let width = size(node) * scale;
        if width >= MIN_WIDTH {
            bars.push(Bar {
                node,
                depth,
                x,
                width,
            });
            let mut next = x;
            for &child in graph.children(node) {
                to_visit.push((child, depth + 1, next));
                next += size(child) * scale;
            }
        }
    }
    bars
}

fn describe(Weight { count, samples }: Weight, unit: Unit) -> String {
    format!("{samples} samples, {}", amount(count, unit))
}

pub(crate) fn amount(count: u64, unit: Unit) -> String {
    match unit {
        Unit::Nanoseconds => format!("{:.1} ms", count as f64 / 1e6),
        Unit::Events => format!("{count} events"),
        Unit::Bytes => format!("{count} bytes"),
        Unit::Other => format!("{count} in all"),
    }
}

/// The hue tells the kind of code. A name has the same shade in every graph.
fn colour(name: &str, kind: ModuleKind) -> &'static str {
    let shades = match kind {
        ModuleKind::Anonymous | ModuleKind::Other => ["#d0d0d0"; 4],
        ModuleKind::Binary | ModuleKind::Unreadable => ["#f9a66c", "#fbbf77", "#f7936f", "#fcd37f"],
        ModuleKind::Kernel => ["#9ec5f0", "#b3d3f5", "#8fb8e8", "#a9c0f2"],
        ModuleKind::Jit => ["#9ed98f", "#b5e39a", "#8ccf96", "#c3e68c"],
    };
    let hash = name
        .bytes()
        .fold(0usize, |hash, byte| (hash * 31 + usize::from(byte)) % 1009);
    shades[hash % shades.len()]
}

/// Empty if there is no room for anything that could be read.
fn fit(text: &str, width: f64) -> String {
    match (width / CHARACTER) as usize {
        ..3 => String::new(),
        room if text.chars().nth(room).is_none() => text.into(),
        room => text.chars().take(room - 1).chain(['…']).collect(),
    }
}

/// For the content of an element. The text is printable already.
pub fn escape(text: &str) -> String {
    (text
        .replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('>', "&gt;"))
    .replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn markup_and_what_xml_forbids_become_text() {
        assert_eq!(
            escape("<a>&amp;]]>\u{ffff}"),
            "&lt;a&gt;&amp;amp;]]&gt;\u{fffd}"
        );
    }

    #[test]
    fn a_label_is_cut_between_characters() {
        assert_eq!(
            [-3.0, 20.0, 30.0, 37.0].map(|width| fit("größe", width)),
            ["", "", "grö…", "größe"]
        );
    }
}
