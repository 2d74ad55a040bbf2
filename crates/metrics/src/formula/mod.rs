//! A formula, as a list of operations in which each refers only to earlier ones.
//!
//! So nothing but the parser recurses, and a term that vendors repeat fifty times is computed once.

mod parse;
mod print;
mod tokens;

use std::collections::HashMap;

pub use print::quote;
pub(crate) use tokens::Dialect;

pub(crate) const MAX_TEXT_BYTES: usize = 256 << 10;
pub(crate) const MAX_NESTING: usize = 100;
pub(crate) const MAX_OPERATIONS: usize = 5000;
/// The one constant that a stored formula may hold: the run's wall time.
pub(crate) const SECONDS: &str = "seconds";

/// The last node is the result, and needs all the others.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Formula {
    pub nodes: Vec<Node>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Node {
    /// The bits of a finite `f64`.
    Number(u64),
    Leaf(Leaf),
    Binary(Operator, [usize; 2]),
    /// The condition, the value if it holds, and the value if not.
    If([usize; 3]),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Leaf {
    /// An event, a definition or another metric.
    Name(String),
    /// `#name`, in lower case.
    Constant(String),
    /// One of [`QUESTIONS`] with its argument.
    Question(&'static str, String),
}

/// The functions that ask about the machine.
pub(crate) const QUESTIONS: [&str; 3] = ["has_event", "source_count", "strcmp_cpuid_str"];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize)]
pub(crate) enum Operator {
    Or,
    Xor,
    And,
    Less,
    AtMost,
    Greater,
    AtLeast,
    Equal,
    Unequal,
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    Min,
    Max,
}

/// Each infix operator's symbol and how tightly it binds, in perf's order.
const INFIX: [(&str, Operator, u8); 14] = [
    ("|", Operator::Or, 1),
    ("^", Operator::Xor, 2),
    ("&", Operator::And, 3),
    ("<=", Operator::AtMost, 4),
    (">=", Operator::AtLeast, 4),
    ("==", Operator::Equal, 4),
    ("!=", Operator::Unequal, 4),
    ("<", Operator::Less, 4),
    (">", Operator::Greater, 4),
    ("+", Operator::Add, 5),
    ("-", Operator::Subtract, 5),
    ("*", Operator::Multiply, 6),
    ("/", Operator::Divide, 6),
    ("%", Operator::Remainder, 6),
];

impl Operator {
    /// `None` for a division by zero or an overflow.
    pub fn apply(self, a: f64, b: f64) -> Option<f64> {
        let value = match self {
            Self::Or => f64::from(a != 0.0 || b != 0.0),
            Self::Xor => f64::from((a != 0.0) != (b != 0.0)),
            Self::And => f64::from(a != 0.0 && b != 0.0),
            Self::Less => f64::from(a < b),
            Self::AtMost => f64::from(a <= b),
            Self::Greater => f64::from(a > b),
            Self::AtLeast => f64::from(a >= b),
            Self::Equal => f64::from(a == b),
            Self::Unequal => f64::from(a != b),
            Self::Add => a + b,
            Self::Subtract => a - b,
            Self::Multiply => a * b,
            Self::Divide => a / b,
            Self::Remainder => a % b,
            Self::Min => a.min(b),
            Self::Max => a.max(b),
        };
        // Adding zero turns -0 into 0.
        value.is_finite().then_some(value + 0.0)
    }
}

#[derive(Debug)]
pub(crate) struct SyntaxError {
    /// In bytes from the formula's start.
    pub offset: usize,
    pub cause: String,
}

impl Node {
    fn operands(&self) -> &[usize] {
        match self {
            Self::Binary(_, operands) => operands,
            Self::If(operands) => operands,
            _ => &[],
        }
    }

    fn renumbered(&self, new: &[usize]) -> Node {
        match self {
            Self::Binary(operator, operands) => Self::Binary(*operator, operands.map(|at| new[at])),
            Self::If(operands) => Self::If(operands.map(|at| new[at])),
            other => other.clone(),
        }
    }
}

impl Formula {
    pub fn number(value: f64) -> Self {
        Self {
            nodes: vec![Node::Number(value.to_bits())],
        }
    }

    pub fn leaf(leaf: Leaf) -> Self {
        Self {
            nodes: vec![Node::Leaf(leaf)],
        }
    }

    pub fn as_number(&self) -> Option<f64> {
        match self.nodes[..] {
            [Node::Number(bits)] => Some(f64::from_bits(bits)),
            _ => None,
        }
    }

    pub fn leaves(&self) -> impl Iterator<Item = &Leaf> {
        self.nodes.iter().filter_map(|node| match node {
            Node::Leaf(leaf) => Some(leaf),
            _ => None,
        })
    }

    pub fn combined(&self, operator: Operator, other: &Formula) -> Formula {
        let mut builder = Builder::default();
        let operands = [builder.append(self), builder.append(other)];
        let root = builder.push(Node::Binary(operator, operands));
        builder.finish(root)
    }

    /// Replaces each leaf, and drops the branches that this decides against.
    pub fn substitute<E>(
        &self,
        mut replace: impl FnMut(&Leaf) -> Result<Formula, E>,
    ) -> Result<Formula, E> {
        let mut builder = Builder::default();
        let mut new = Vec::with_capacity(self.nodes.len());
        for node in &self.nodes {
            new.push(match node {
                Node::Leaf(leaf) => builder.append(&replace(leaf)?),
                node => builder.push(node.renumbered(&new)),
            });
        }
        Ok(builder.finish(new[new.len() - 1]))
    }
}

/// Folds constants and shares equal terms.
#[derive(Default)]
struct Builder {
    nodes: Vec<Node>,
    index: HashMap<Node, usize>,
}

impl Builder {
    fn number_at(&self, at: usize) -> Option<f64> {
        match self.nodes[at] {
            Node::Number(bits) => Some(f64::from_bits(bits)),
            _ => None,
        }
    }

    fn push(&mut self, mut node: Node) -> usize {
        match node {
            Node::If([condition, then, otherwise]) => {
                if let Some(condition) = self.number_at(condition) {
                    return if condition != 0.0 { then } else { otherwise };
                }
            }
            Node::Binary(operator, [a, b]) => match (self.number_at(a), self.number_at(b)) {
                (Some(a), Some(b)) => {
                    node = operator
                        .apply(a, b)
                        .map_or(node, |value| Node::Number(value.to_bits()));
                }
                (_, Some(1.0)) if matches!(operator, Operator::Multiply | Operator::Divide) => {
                    return a;
                }
                (Some(1.0), _) if operator == Operator::Multiply => return b,
                (_, Some(0.0)) if matches!(operator, Operator::Add | Operator::Subtract) => {
                    return a;
                }
                _ => {}
            },
            _ => {}
        }
        *self.index.entry(node).or_insert_with_key(|node| {
            self.nodes.push(node.clone());
            self.nodes.len() - 1
        })
    }

    fn append(&mut self, formula: &Formula) -> usize {
        let mut new = Vec::with_capacity(formula.nodes.len());
        for node in &formula.nodes {
            new.push(self.push(node.renumbered(&new)));
        }
        new[new.len() - 1]
    }

    /// Keeps what `root` needs.
    fn finish(self, root: usize) -> Formula {
        let mut is_needed = vec![false; root + 1];
        is_needed[root] = true;
        for at in (0..=root).rev() {
            if is_needed[at] {
                for &operand in self.nodes[at].operands() {
                    is_needed[operand] = true;
                }
            }
        }
        let (mut nodes, mut new) = (Vec::new(), Vec::new());
        for (node, is_needed) in self.nodes.iter().zip(is_needed) {
            new.push(nodes.len());
            if is_needed {
                nodes.push(node.renumbered(&new));
            }
        }
        Formula { nodes }
    }
}
