//! From a formula back to text, with no more brackets and quotes than it needs.

use super::tokens::word;
use super::{Dialect, Formula, INFIX, Leaf, MAX_TEXT_BYTES, Node, Operator};

enum Step {
    Text(&'static str),
    /// A node, which needs brackets if it binds less tightly than this.
    Node(usize, u8),
}

impl Formula {
    /// `None` if the text would be past the parser's limits.
    pub fn to_text(&self) -> Option<String> {
        let mut text = String::new();
        let mut steps = vec![Step::Node(self.nodes.len() - 1, 0)];
        while let Some(step) = steps.pop() {
            match step {
                Step::Text(piece) => text += piece,
                Step::Node(at, least) => {
                    let (binding, parts) = parts_of(&self.nodes[at], &mut text);
                    if binding < least {
                        text += "(";
                        steps.push(Step::Text(")"));
                    }
                    steps.extend(parts.into_iter().rev());
                }
            }
            if text.len() > MAX_TEXT_BYTES {
                return None;
            }
        }
        Formula::parse(&text, Dialect::Pitot)
            .is_ok()
            .then_some(text)
    }
}

/// Writes a node that has no operands; gives the binding and the parts of any other.
fn parts_of(node: &Node, text: &mut String) -> (u8, Vec<Step>) {
    use Step::{Node as Operand, Text};
    match *node {
        Node::Number(bits) => *text += &f64::from_bits(bits).to_string(),
        Node::Leaf(ref leaf) => *text += &leaf.to_string(),
        Node::If([condition, then, otherwise]) => {
            return (
                0,
                vec![
                    Operand(then, 1),
                    Text(" if "),
                    Operand(condition, 1),
                    Text(" else "),
                    Operand(otherwise, 0),
                ],
            );
        }
        Node::Binary(operator, [a, b]) => {
            return match INFIX.iter().find(|(_, own, _)| *own == operator) {
                Some(&(symbol, _, binding)) => (
                    binding,
                    vec![
                        Operand(a, binding),
                        Text(" "),
                        Text(symbol),
                        Text(" "),
                        Operand(b, binding + 1),
                    ],
                ),
                None => {
                    let function = if operator == Operator::Min {
                        "min("
                    } else {
                        "max("
                    };
                    (
                        u8::MAX,
                        vec![
                            Text(function),
                            Operand(a, 0),
                            Text(", "),
                            Operand(b, 0),
                            Text(")"),
                        ],
                    )
                }
            };
        }
    }
    (u8::MAX, Vec::new())
}

/// An event's name as a formula must spell it.
pub fn quote(name: &str) -> String {
    let is_keyword = ["if", "else", "duration_time"]
        .iter()
        .any(|own| own.eq_ignore_ascii_case(name));
    let starts_well = name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_');
    if starts_well && !is_keyword && word(name, Dialect::Pitot).0 == name {
        return name.to_owned();
    }
    format!("'{}'", name.replace('\\', r"\\").replace('\'', r"\'"))
}

impl std::fmt::Display for Leaf {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Name(name) => f.write_str(&quote(name)),
            Self::Constant(name) => write!(f, "#{name}"),
            Self::Question(function, argument) => write!(f, "{function}({})", quote(argument)),
        }
    }
}
