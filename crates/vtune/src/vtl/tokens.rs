//! Splits sampling options into words, as people type them and as editors save them.

use pitot_report::problem::Problem;

#[derive(Debug, PartialEq)]
pub struct Token {
    /// Without its quotes.
    pub text: String,
    pub was_quoted: bool,
    /// From 1.
    pub line: usize,
    pub column: usize,
}

/// What a word processor, a web page or a join of two files makes of a character.
fn plain(c: char) -> char {
    match c {
        '\u{2018}' | '\u{2019}' | '`' | '\u{b4}' => '\'',
        '\u{201c}' | '\u{201d}' => '"',
        '\u{2010}'..='\u{2015}' | '\u{2212}' => '-',
        '\u{feff}' | '\u{200b}' | '\u{1a}' => ' ',
        other => other,
    }
}

/// `source` names the text in messages.
pub fn split(source: &str, text: &str) -> Result<Vec<Token>, Problem> {
    let mut tokens = Vec::new();
    for (line, characters) in (1..).zip(text.replace("\r\n", "\n").split(['\n', '\r'])) {
        let unclosed = |column| {
            Problem::new(
                format!("{source}:{line}:{column}: this quote is not closed"),
                "an event is written en='NAME':sa=N",
            )
        };
        // For each kind of quote, its column and where its text starts.
        let (mut open, mut token) = ([None::<(usize, usize)>; 2], None::<Token>);
        for (column, c) in (1..).zip(characters.chars().map(plain)) {
            if c == '\0' {
                return Err(Problem::new(
                    format!("{source}:{line}:{column}: this is not text"),
                    "if the file is UTF-16, save it as UTF-8",
                ));
            } else if c == '#' && token.is_none() {
                break;
            } else if c.is_whitespace() && open == [None; 2] {
                tokens.extend(token.take());
                continue;
            }
            let token = token.get_or_insert_with(|| Token {
                text: String::new(),
                was_quoted: false,
                line,
                column,
            });
            let Some(kind) = ['\'', '"'].iter().position(|&quote| quote == c) else {
                token.text.push(if c.is_whitespace() { ' ' } else { c });
                continue;
            };
            token.was_quoted = true;
            match open[kind].take() {
                None => open[kind] = Some((column, token.text.len())),
                // This one opens the next event's name, so the first was left open.
                Some((opened, start))
                    if start > 0 && token.text[start..].to_lowercase().ends_with("en=") =>
                {
                    return Err(unclosed(opened));
                }
                Some(_) => {}
            }
        }
        if let Some((column, _)) = open.into_iter().flatten().min() {
            return Err(unclosed(column));
        }
        tokens.extend(token);
    }
    Ok(tokens)
}
