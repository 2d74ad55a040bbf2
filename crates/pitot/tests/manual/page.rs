//! Reads a Markdown page into what the checks need.

use std::fs;
use std::path::{Path, PathBuf};

use markdown::ParseOptions;
use markdown::mdast::{Image, Link, Node};

#[derive(Default)]
pub struct Page {
    /// From the top of the checkout.
    pub path: PathBuf,
    pub text: String,
    pub commands: Vec<Shown>,
    /// Whether a block needs more than pitot, a shell and a C compiler.
    pub needs_tools: bool,
    pub links: Vec<String>,
    pub headings: Vec<String>,
    pub inline_code: Vec<String>,
}

/// A command, with the output that the page shows for it.
pub struct Shown {
    pub command: String,
    pub output: String,
    pub check: Check,
}

#[derive(Clone, Default, PartialEq)]
pub enum Check {
    #[default]
    StatusAndOutput,
    Status,
    /// With the reason why it cannot run.
    Arguments(String),
}

pub fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

/// The README and the pages in `docs`.
pub fn manual() -> Vec<Page> {
    let docs = fs::read_dir(root().join("docs")).unwrap();
    let mut paths: Vec<_> = docs
        .map(|entry| Path::new("docs").join(entry.unwrap().file_name()))
        .filter(|path| path.extension().is_some_and(|extension| extension == "md"))
        .chain(["README.md".into()])
        .collect();
    paths.sort();
    paths.iter().map(Page::read).collect()
}

impl Page {
    pub fn read(path: impl AsRef<Path>) -> Self {
        let text = fs::read_to_string(root().join(&path)).unwrap();
        let tree = markdown::to_mdast(&text, &ParseOptions::gfm()).unwrap();
        let mut page = Self {
            path: path.as_ref().into(),
            text,
            ..Self::default()
        };
        page.add(&tree, &mut Check::default());
        page
    }

    /// `check` is for the next block of code.
    fn add(&mut self, node: &Node, check: &mut Check) {
        match node {
            Node::Html(html) => *check = self.marker(&html.value),
            Node::Code(code) => {
                self.add_block(code.lang.as_deref(), &code.value, &std::mem::take(check));
            }
            Node::Link(Link { url, .. }) | Node::Image(Image { url, .. }) => {
                self.links.push(url.clone());
            }
            Node::Heading(_) => self.headings.push(node.to_string()),
            Node::InlineCode(code) => self.inline_code.push(code.value.clone()),
            _ => {}
        }
        for child in node.children().into_iter().flatten() {
            self.add(child, check);
        }
    }

    /// What a comment such as `<!-- not run: it downloads -->` asks of the next block.
    fn marker(&mut self, html: &str) -> Check {
        let comment = html.trim().trim_start_matches("<!-- ");
        let (kind, reason) = comment.split_once(": ").unwrap_or_default();
        match kind {
            "not run" => Check::Arguments(reason.trim_end_matches(" -->").into()),
            "output varies" => Check::Status,
            _ => {
                assert_eq!(kind, "needs", "{:?} has the marker {html}", self.path);
                self.needs_tools = true;
                Check::StatusAndOutput
            }
        }
    }

    fn add_block(&mut self, language: Option<&str>, text: &str, check: &Check) {
        let shown = |command: &str| Shown {
            command: command.into(),
            output: String::new(),
            check: check.clone(),
        };
        for line in text.lines().filter(|line| !line.is_empty()) {
            match (language, line.strip_prefix("$ ")) {
                (Some("sh"), _) => self.commands.push(shown(line)),
                (Some("console"), Some(command)) => self.commands.push(shown(command)),
                (Some("console"), None) => {
                    self.commands.last_mut().unwrap().output += &format!("{line}\n");
                }
                (_, prompt) => assert!(
                    prompt.is_none() && !line.starts_with("pitot "),
                    "{:?} has a command outside a `sh` or `console` block: {line}",
                    self.path
                ),
            }
        }
    }
}
