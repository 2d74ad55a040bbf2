//! From text to a formula, by precedence climbing.

use super::tokens::{self, Token};
use super::{
    Builder, Dialect, Formula, Leaf, MAX_NESTING, MAX_OPERATIONS, MAX_TEXT_BYTES, Node, Operator,
    QUESTIONS, SECONDS, SyntaxError,
};

/// Above every infix operator.
const SIGN_BINDING: u8 = 7;

type Parsed<T = usize> = Result<T, SyntaxError>;

impl Formula {
    pub fn parse(text: &str, dialect: Dialect) -> Parsed<Formula> {
        let mut parser = Parser {
            text,
            dialect,
            token: Token::End,
            start: 0,
            end: 0,
            depth: 0,
            builder: Builder::default(),
        };
        if text.len() > MAX_TEXT_BYTES {
            return Err(parser.fault(format!("it is longer than {} KiB", MAX_TEXT_BYTES >> 10)));
        }
        parser.advance()?;
        let root = parser.conditional()?;
        parser.take(&Token::End, "an operator")?;
        Ok(parser.builder.finish(root))
    }
}

struct Parser<'a> {
    text: &'a str,
    dialect: Dialect,
    token: Token,
    start: usize,
    end: usize,
    depth: usize,
    builder: Builder,
}

impl Parser<'_> {
    fn fault(&self, cause: String) -> SyntaxError {
        SyntaxError {
            offset: self.start,
            cause,
        }
    }

    fn expected(&self, wanted: &str) -> SyntaxError {
        self.fault(match &self.text[self.start..self.end] {
            "" => format!("expected {wanted}, but the formula ends"),
            found => format!("expected {wanted}, not `{:.40}`", found),
        })
    }

    /// Gives the token that it leaves behind.
    fn advance(&mut self) -> Parsed<Token> {
        let (token, start, end) = tokens::next(self.text, self.end, self.dialect)?;
        (self.start, self.end) = (start, end);
        Ok(std::mem::replace(&mut self.token, token))
    }

    fn take(&mut self, token: &Token, wanted: &str) -> Parsed<Token> {
        if self.token == *token {
            self.advance()
        } else {
            Err(self.expected(wanted))
        }
    }

    fn is_at(&self, keyword: &str) -> bool {
        matches!(&self.token, Token::Word(word) if word.eq_ignore_ascii_case(keyword))
    }

    fn push(&mut self, node: Node) -> Parsed {
        if self.builder.nodes.len() >= MAX_OPERATIONS {
            return Err(self.fault(format!("it has more than {MAX_OPERATIONS} different terms")));
        }
        Ok(self.builder.push(node))
    }

    fn nested(&mut self, parse: impl FnOnce(&mut Self) -> Parsed) -> Parsed {
        if self.depth == MAX_NESTING {
            return Err(self.fault(format!("it nests more than {MAX_NESTING} deep")));
        }
        self.depth += 1;
        let parsed = parse(self);
        self.depth -= 1;
        parsed
    }

    fn conditional(&mut self) -> Parsed {
        let then = self.infix(0)?;
        if !self.is_at("if") {
            return Ok(then);
        }
        self.advance()?;
        let condition = self.infix(0)?;
        if !self.is_at("else") {
            return Err(self.expected("`else`"));
        }
        self.advance()?;
        let otherwise = self.nested(Self::conditional)?;
        self.push(Node::If([condition, then, otherwise]))
    }

    fn infix(&mut self, above: u8) -> Parsed {
        let mut left = self.operand()?;
        while let Token::Infix(operator, binding) = self.token
            && binding > above
        {
            self.advance()?;
            let right = self.infix(binding)?;
            left = self.push(Node::Binary(operator, [left, right]))?;
        }
        Ok(left)
    }

    fn operand(&mut self) -> Parsed {
        let start = self.start;
        let node = match self.token.clone() {
            Token::Open => {
                self.advance()?;
                let inner = self.nested(Self::conditional)?;
                self.take(&Token::Close, "an operator or `)`")?;
                return Ok(inner);
            }
            Token::Infix(sign @ (Operator::Add | Operator::Subtract), _) => {
                self.advance()?;
                let operands = [
                    self.push(Node::Number(0))?,
                    self.nested(|parser| parser.infix(SIGN_BINDING))?,
                ];
                return self.push(Node::Binary(sign, operands));
            }
            Token::Number(value) => Node::Number(value.to_bits()),
            Token::Constant(name) => Node::Leaf(Leaf::Constant(name)),
            Token::Quoted(name) => Node::Leaf(Leaf::Name(name)),
            Token::Word(word) if !self.is_at("if") && !self.is_at("else") => {
                self.advance()?;
                return match word.as_str() {
                    _ if self.token == Token::Open => self.call(&word.to_ascii_lowercase(), start),
                    "duration_time" => self.push(Node::Leaf(Leaf::Constant(SECONDS.into()))),
                    _ => self.push(Node::Leaf(Leaf::Name(word))),
                };
            }
            _ => return Err(self.expected("an event, a number or `(`")),
        };
        self.advance()?;
        self.push(node)
    }

    fn call(&mut self, function: &str, offset: usize) -> Parsed {
        self.advance()?;
        if let Some(question) = QUESTIONS.into_iter().find(|own| *own == function) {
            let argument = match &self.token {
                Token::Word(name) | Token::Quoted(name) => name.clone(),
                Token::Number(_) => self.text[self.start..self.end].to_owned(),
                _ => return Err(self.expected("a name")),
            };
            self.advance()?;
            self.take(&Token::Close, "`)`")?;
            return self.push(Node::Leaf(Leaf::Question(question, argument)));
        }
        let operator = match function {
            "min" => Operator::Min,
            "max" => Operator::Max,
            "d_ratio" => Operator::Divide,
            _ => {
                let cause = format!(
                    "`{function}` is not a function; there are min, max, d_ratio, {}",
                    QUESTIONS.join(", ")
                );
                return Err(SyntaxError { offset, cause });
            }
        };
        let mut value = self.nested(Self::conditional)?;
        loop {
            self.take(&Token::Comma, "`,`")?;
            let next = self.nested(Self::conditional)?;
            value = self.push(Node::Binary(operator, [value, next]))?;
            if operator == Operator::Divide {
                let zero = self.push(Node::Number(0))?;
                value = self.push(Node::If([next, value, zero]))?;
            }
            if operator == Operator::Divide || self.token != Token::Comma {
                self.take(&Token::Close, "`)`")?;
                return Ok(value);
            }
        }
    }
}
