//! D's symbols, as "Name Mangling" in the language's specification has them, spelled as gdb does.

/// Back references and second tries let a short symbol take any time and grow without bound.
const MAX_WORK: usize = 1 << 20;
const MAX_DEPTH: u32 = 128;

const BASIC_TYPES: [&str; 23] = [
    "char",
    "bool",
    "creal",
    "double",
    "real",
    "float",
    "byte",
    "ubyte",
    "int",
    "ireal",
    "uint",
    "long",
    "ulong",
    "typeof(null)",
    "ifloat",
    "idouble",
    "cfloat",
    "cdouble",
    "short",
    "ushort",
    "wchar",
    "void",
    "dchar",
];

pub(super) fn demangle(symbol: &str) -> Option<String> {
    if symbol == "_Dmain" {
        return Some("D main".into());
    }
    let mut parser = Parser {
        text: symbol,
        at: 0,
        work: 0,
        depth: 0,
    };
    // The way into a method from an interface, which moves `this` by so many bytes.
    let is_thunk = parser.eat("_DTi") && parser.number().is_some();
    let name = parser.symbol().filter(|_| parser.at == symbol.len())?;
    Some(if is_thunk {
        format!("thunk to {name}")
    } else {
        name
    })
}

struct Parser<'a> {
    text: &'a str,
    at: usize,
    work: usize,
    depth: u32,
}

impl<'a> Parser<'a> {
    fn rest(&self) -> &'a [u8] {
        self.text.as_bytes().get(self.at..).unwrap_or_default()
    }

    fn next(&mut self) -> Option<u8> {
        let byte = *self.rest().first()?;
        self.at += 1;
        Some(byte)
    }

    fn eat(&mut self, prefix: &str) -> bool {
        let is_there = self.rest().starts_with(prefix.as_bytes());
        self.at += if is_there { prefix.len() } else { 0 };
        is_there
    }

    fn take(&mut self, length: usize) -> Option<&'a str> {
        let taken = self.text.get(self.at..)?.get(..length)?;
        self.at += length;
        Some(taken)
    }

    fn take_while(&mut self, fits: fn(&u8) -> bool) -> Option<&'a str> {
        self.take(self.rest().iter().take_while(|byte| fits(byte)).count())
    }

    fn number(&mut self) -> Option<usize> {
        self.take_while(u8::is_ascii_digit)?.parse().ok()
    }

    /// Runs one level of the recursion, if the limits allow it.
    fn nested(&mut self, parse: impl FnOnce(&mut Self) -> Option<String>) -> Option<String> {
        if self.work > MAX_WORK || self.depth == MAX_DEPTH {
            return None;
        }
        self.depth += 1;
        let parsed = parse(self);
        self.depth -= 1;
        self.work += 1 + parsed.as_ref().map_or(0, String::len);
        parsed
    }

    /// Where the back reference that comes next points, and where it ends. Its distance is in
    /// base 26, with the last digit in lower case.
    fn back_reference(&self) -> Option<(usize, usize)> {
        let mut distance = 0usize;
        for (index, digit) in self.rest().strip_prefix(b"Q")?.iter().enumerate().take(8) {
            let value = digit
                .is_ascii_alphabetic()
                .then(|| digit.to_ascii_lowercase() - b'a')?;
            distance = distance.checked_mul(26)?.checked_add(value.into())?;
            if digit.is_ascii_lowercase() {
                return Some((self.at.checked_sub(distance)?, self.at + index + 2));
            }
        }
        None
    }

    fn follow(&mut self, parse: impl FnOnce(&mut Self) -> Option<String>) -> Option<String> {
        let (target, end) = self.back_reference()?;
        self.at = target;
        let parsed = self.nested(parse);
        self.at = end;
        parsed
    }

    fn symbol(&mut self) -> Option<String> {
        self.eat("_D").then_some(())?;
        let name = self.qualified_name(true)?;
        // A method whose whole type is a back reference has its `this` before that.
        if self.eat("M") {
            self.qualifiers();
        }
        // The return type is left out, as for C++.
        (self.eat("Z") || self.type_name().is_some()).then_some(name)
    }

    fn is_at_name(&self) -> bool {
        match self.rest() {
            [b'0'..=b'9', ..] | [b'_', b'_', b'T' | b'U', ..] => true,
            _ => (self.back_reference())
                .is_some_and(|(target, _)| self.text.as_bytes()[target].is_ascii_digit()),
        }
    }

    /// Parameters may follow any name of a symbol, and any but the last of a type.
    fn qualified_name(&mut self, is_symbol: bool) -> Option<String> {
        let mut names = Vec::new();
        while self.is_at_name() {
            if self.eat("0") {
                continue;
            }
            let (name, end) = (self.nested(Self::name)?, self.at);
            let parameters =
                (self.nested(Self::signature)).filter(|_| is_symbol || self.is_at_name());
            if parameters.is_none() {
                self.at = end;
            }
            names.push(name + &parameters.unwrap_or_default());
        }
        (!names.is_empty()).then(|| names.join("."))
    }

    fn name(&mut self) -> Option<String> {
        if self.rest().starts_with(b"Q") {
            return self.follow(Self::name);
        }
        // Older compilers put a length before a template too.
        let length = self.number();
        if self.eat("__T") || self.eat("__U") {
            let (name, mut arguments) = (self.nested(Self::name)?, Vec::new());
            while !self.eat("Z") {
                arguments.push(self.nested(Self::template_argument)?);
            }
            return Some(format!("{name}!({})", arguments.join(", ")));
        }
        let name = match self.take(length?)? {
            "__ctor" => "this",
            "__dtor" => "~this",
            name => name,
        };
        Some(name.into())
    }

    fn template_argument(&mut self) -> Option<String> {
        self.eat("H");
        match self.next()? {
            b'T' => self.type_name(),
            b'V' => self.type_name().and_then(|of| self.value(&of)),
            b'S' if self.rest().starts_with(b"_D") => self.symbol(),
            b'S' => self.qualified_name(false),
            b'X' => self
                .number()
                .and_then(|length| Some(self.take(length)?.into())),
            _ => None,
        }
    }

    fn value(&mut self, of_type: &str) -> Option<String> {
        self.nested(|this| {
            Some(match this.next()? {
                b'n' => "null".into(),
                b'i' if of_type == "bool" => (this.number()? != 0).to_string(),
                b'i' => this.take_while(u8::is_ascii_digit)?.into(),
                b'N' => format!("-{}", this.take_while(u8::is_ascii_digit)?),
                b'e' => this.real()?,
                b'a' | b'w' | b'd' => this.string()?,
                b'A' => {
                    let is_map = of_type.ends_with(']')
                        && !(of_type.trim_end_matches(|c: char| c == ']' || c.is_ascii_digit()))
                            .ends_with('[');
                    format!("[{}]", this.values(1 + usize::from(is_map))?)
                }
                b'S' => format!("{of_type}({})", this.values(1)?),
                b'f' => this.symbol()?,
                _ => return None,
            })
        })
    }

    fn values(&mut self, per_entry: usize) -> Option<String> {
        let count = self.number()?.checked_mul(per_entry)?;
        let values: Option<Vec<_>> = (0..count).map(|_| self.value("")).collect();
        Some(Vec::from_iter(values?.chunks(per_entry).map(|entry| entry.join(":"))).join(", "))
    }

    fn real(&mut self) -> Option<String> {
        for (code, text) in [("NAN", "NaN"), ("INF", "Inf"), ("NINF", "-Inf")] {
            if self.eat(code) {
                return Some(text.into());
            }
        }
        let sign = |this: &mut Self| if this.eat("N") { "-" } else { "" };
        let (own_sign, first) = (sign(self), self.take(1)?);
        let fraction = self.take_while(u8::is_ascii_hexdigit)?;
        self.eat("P").then_some(())?;
        Some(format!(
            "{own_sign}0x{first}.{fraction}p{}{}",
            sign(self),
            self.number()?
        ))
    }

    fn string(&mut self) -> Option<String> {
        let length = self.number()?;
        self.eat("_").then_some(())?;
        let bytes = (0..length).map(|_| u8::from_str_radix(self.take(2)?, 16).ok());
        let bytes: Vec<u8> = bytes.collect::<Option<_>>()?;
        Some(format!("{:?}", String::from_utf8_lossy(&bytes)))
    }

    /// The parameters after a function's name, and the qualifiers of its `this`.
    fn signature(&mut self) -> Option<String> {
        let qualifiers = if self.eat("M") {
            self.qualifiers()
        } else {
            String::new()
        };
        Some(self.parameters()? + &qualifiers)
    }

    fn qualifier(&mut self) -> Option<&'static str> {
        let all = [
            ("O", "shared"),
            ("Ng", "inout"),
            ("x", "const"),
            ("y", "immutable"),
        ];
        Some(all.into_iter().find(|(code, _)| self.eat(code))?.1)
    }

    fn qualifiers(&mut self) -> String {
        let all = std::iter::from_fn(|| self.qualifier());
        all.flat_map(|qualifier| [" ", qualifier]).collect()
    }

    /// A function's type up to its return type. Attributes such as `pure` are left out.
    fn parameters(&mut self) -> Option<String> {
        const STORAGE: [(&str, &str); 6] = [
            ("M", "scope "),
            ("Nk", "return "),
            ("I", "in "),
            ("J", "out "),
            ("K", "ref "),
            ("L", "lazy "),
        ];
        self.next()
            .filter(|convention| b"FUWRY".contains(convention))?;
        while let [b'N', b'a'..=b'f' | b'i' | b'j' | b'l' | b'm', ..] = self.rest() {
            self.at += 2;
        }
        let mut all = Vec::new();
        while !self.eat("Z") {
            if self.eat("X") {
                return Some(format!("({}...)", all.join(", ")));
            } else if self.eat("Y") {
                all.push("...".into());
                break;
            }
            let storage = || Some(STORAGE.iter().find(|(code, _)| self.eat(code))?.1);
            all.push(String::from_iter(std::iter::from_fn(storage)) + &self.type_name()?);
        }
        Some(format!("({})", all.join(", ")))
    }

    fn function_type(&mut self) -> Option<String> {
        if self.rest().starts_with(b"Q") {
            return self.follow(Self::function_type);
        }
        let parameters = self.parameters()?;
        Some(self.type_name()? + &parameters)
    }

    fn type_name(&mut self) -> Option<String> {
        self.nested(|this| {
            if let Some(qualifier) = this.qualifier() {
                return Some(format!("{qualifier}({})", this.type_name()?));
            }
            match this.rest().first()? {
                b'Q' => return this.follow(Self::type_name),
                b'F' | b'U' | b'W' | b'R' | b'Y' => {
                    return Some(this.function_type()? + " function");
                }
                _ => {}
            }
            Some(match this.next()? {
                code @ b'a'..=b'w' => BASIC_TYPES[usize::from(code - b'a')].into(),
                b'z' if this.eat("i") => "cent".into(),
                b'z' if this.eat("k") => "ucent".into(),
                b'N' if this.eat("n") => "noreturn".into(),
                b'N' if this.eat("h") => format!("__vector({})", this.type_name()?),
                b'A' => this.type_name()? + "[]",
                b'G' => {
                    let length = this.number()?;
                    format!("{}[{length}]", this.type_name()?)
                }
                b'H' => {
                    let key = this.type_name()?;
                    format!("{}[{key}]", this.type_name()?)
                }
                b'P' => match this.type_name()? {
                    function if function.ends_with(" function") => function,
                    other => other + "*",
                },
                b'D' => {
                    let qualifiers = this.qualifiers();
                    format!("{} delegate{qualifiers}", this.function_type()?)
                }
                b'C' | b'S' | b'E' | b'T' | b'I' => this.qualified_name(false)?,
                b'B' => {
                    let types: Option<Vec<_>> =
                        (0..this.number()?).map(|_| this.type_name()).collect();
                    format!("Tuple!({})", types?.join(", "))
                }
                _ => return None,
            })
        })
    }
}
