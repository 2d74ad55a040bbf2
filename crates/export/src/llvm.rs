//! LLVM's sample profile as text, which `clang -fprofile-sample-use` reads.

use std::collections::BTreeMap;
use std::io::{self, Write};

use pitot_analysis::{Executed, ExecutedFunction};
use pitot_result::{CodeLine, CodeScope};

/// A line as an offset from its function's first, and which of the line's blocks.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Location(u16, u32);

/// A function, or one copy of it that is inlined.
#[derive(Default)]
struct Body<'a> {
    lines: BTreeMap<Location, Line<'a>>,
    inlined: BTreeMap<(Location, &'a str), Body<'a>>,
}

#[derive(Default)]
struct Line<'a> {
    count: u64,
    callees: BTreeMap<&'a str, u64>,
}

/// By symbol, with the number of times that each was entered.
#[derive(Default)]
pub struct LlvmProfile<'a>(BTreeMap<&'a str, (u64, Body<'a>)>);

impl<'a> LlvmProfile<'a> {
    /// Says whether its debug information tells enough.
    pub fn add(&mut self, function: &ExecutedFunction<'a>) -> bool {
        let Some(own) = function.scopes.first().filter(|own| is_usable(own)) else {
            return false;
        };
        let mut body = Body::default();
        for instruction in &function.instructions {
            body.add(function.scopes, instruction);
        }
        // A compiler's clones of a function go by one name, as do static functions of several files.
        let (entries, all) = self.0.entry(&own.symbol).or_default();
        *entries = entries.saturating_add(function.entries);
        all.merge(body);
        true
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        for (symbol, (entries, body)) in &self.0 {
            writeln!(out, "{symbol}:{}:{entries}", body.total())?;
            body.write(1, out)?;
        }
        Ok(())
    }
}

/// The format has no quoting, and these characters would change what a line means.
fn is_plain(symbol: &str) -> bool {
    !symbol.is_empty()
        && !symbol.starts_with(|c: char| c.is_ascii_digit() || "#[!".contains(c))
        && symbol.chars().all(|c| c.is_ascii_graphic() && c != ':')
}

fn is_usable(scope: &CodeScope) -> bool {
    scope.first_line > 0 && is_plain(&scope.symbol)
}

/// LLVM packs numbers into a discriminator, in 1, 7 or 14 bits each. Gives the first and the rest.
fn unpack(packed: u32) -> (u32, u32) {
    match packed {
        _ if packed & 1 == 1 => (0, packed >> 1),
        _ if packed & 0x40 == 0 => (packed >> 1 & 0x1f, packed >> 7),
        _ => (packed >> 2 & 0xfe0 | packed >> 1 & 0x1f, packed >> 14),
    }
}

impl<'a> Body<'a> {
    fn add(&mut self, scopes: &'a [CodeScope], instruction: &Executed<'a>) -> Option<()> {
        let scope = |line: &CodeLine| scopes.get(line.scope as usize).filter(|it| is_usable(it));
        let locate = |line: &CodeLine| {
            let offset = line.line.wrapping_sub(scope(line)?.first_line) as u16;
            Some(Location(offset, unpack(line.discriminator).0))
        };
        let (mut body, own) = (self, instruction.lines.first()?);
        for pair in instruction.lines.windows(2).rev() {
            let call = (locate(pair[1])?, &*scope(pair[0])?.symbol);
            body = body.inlined.entry(call).or_default();
        }
        // In a loop that is unrolled or vectorised, an instruction stands for so many rounds.
        let rounds = unpack(unpack(own.discriminator).1).0.max(1);
        let line = body.lines.entry(locate(own)?).or_default();
        line.count = line
            .count
            .max(instruction.count.saturating_mul(rounds.into()));
        line.add_calls(
            instruction
                .callees
                .iter()
                .copied()
                .filter(|it| is_plain(it.0)),
        );
        Some(())
    }

    fn merge(&mut self, other: Self) {
        for (location, other) in other.lines {
            let line = self.lines.entry(location).or_default();
            line.count = line.count.saturating_add(other.count);
            line.add_calls(other.callees);
        }
        for (call, other) in other.inlined {
            self.inlined.entry(call).or_default().merge(other);
        }
    }

    fn total(&self) -> u64 {
        let own = self.lines.values().map(|line| line.count);
        (own.chain(self.inlined.values().map(Self::total))).fold(0, u64::saturating_add)
    }

    fn write(&self, depth: usize, out: &mut dyn Write) -> io::Result<()> {
        let start = |Location(offset, block)| match block {
            0 => format!("{:depth$}{offset}:", ""),
            _ => format!("{:depth$}{offset}.{block}:", ""),
        };
        for (&location, line) in &self.lines {
            write!(out, "{} {}", start(location), line.count)?;
            for (callee, count) in &line.callees {
                write!(out, " {callee}:{count}")?;
            }
            writeln!(out)?;
        }
        for (&(location, symbol), body) in &self.inlined {
            writeln!(out, "{} {symbol}:{}", start(location), body.total())?;
            body.write(depth + 1, out)?;
        }
        Ok(())
    }
}

impl<'a> Line<'a> {
    fn add_calls(&mut self, calls: impl IntoIterator<Item = (&'a str, u64)>) {
        for (callee, count) in calls {
            let sum = self.callees.entry(callee).or_default();
            *sum = sum.saturating_add(count);
        }
    }
}
