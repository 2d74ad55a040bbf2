//! What a field holds.

use std::borrow::Cow;
use std::fmt;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ValueType {
    Text,
    Number,
    Address,
    Flag,
    Decimal,
}

/// A number to three places, which unlike a float can be a key.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Decimal(u64);

impl Decimal {
    pub fn get(self) -> f64 {
        self.0 as f64 / 1e3
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Value<'a> {
    /// Not known, or not the same throughout a row.
    Null,
    Number(u32),
    Address(u64),
    Flag(bool),
    Decimal(Decimal),
    Text(Cow<'a, str>),
}

impl ValueType {
    /// Reads a value as reports print it. An address may lack its `0x`.
    pub fn parse(self, text: &str) -> Option<Value<'_>> {
        match self {
            Self::Text => Some(text.into()),
            Self::Number => text.parse().ok().map(Value::Number),
            Self::Flag => text.parse().ok().map(Value::Flag),
            Self::Decimal => text.parse::<f64>().ok().map(Value::from),
            Self::Address => {
                let digits = text.strip_prefix("0x").unwrap_or(text);
                u64::from_str_radix(digits, 16).ok().map(Value::Address)
            }
        }
    }
}

impl Value<'_> {
    pub fn into_owned(self) -> Value<'static> {
        match self {
            Self::Null => Value::Null,
            Self::Number(number) => Value::Number(number),
            Self::Address(address) => Value::Address(address),
            Self::Flag(flag) => Value::Flag(flag),
            Self::Decimal(number) => Value::Decimal(number),
            Self::Text(text) => Value::Text(text.into_owned().into()),
        }
    }

    /// A copy that allocates nothing.
    pub fn borrowed(&self) -> Value<'_> {
        match self {
            Self::Text(text) => Value::Text(Cow::Borrowed(text)),
            other => other.clone(),
        }
    }

    /// Whether a user who wrote `wanted` means this.
    pub fn is(&self, wanted: &str) -> bool {
        let value_type = match self {
            Self::Null => return false,
            Self::Number(_) => ValueType::Number,
            Self::Address(_) => ValueType::Address,
            Self::Flag(_) => ValueType::Flag,
            Self::Decimal(_) => ValueType::Decimal,
            Self::Text(text) => return crate::glob::matches(wanted, text),
        };
        value_type.parse(wanted).is_some_and(|own| own == *self)
    }
}

impl fmt::Display for Value<'_> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Null => out.write_str("?"),
            Self::Number(number) => write!(out, "{number}"),
            Self::Address(address) => write!(out, "{address:#x}"),
            Self::Flag(flag) => write!(out, "{flag}"),
            Self::Decimal(number) => write!(out, "{}", number.get()),
            Self::Text(text) => out.write_str(text),
        }
    }
}

impl<'a> From<&'a str> for Value<'a> {
    fn from(text: &'a str) -> Self {
        Self::Text(text.into())
    }
}

impl From<u32> for Value<'_> {
    fn from(number: u32) -> Self {
        Self::Number(number)
    }
}

impl From<f64> for Value<'_> {
    fn from(number: f64) -> Self {
        Self::Decimal(Decimal((number * 1e3).round() as u64))
    }
}

impl<T: Into<Self>> From<Option<T>> for Value<'_> {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Null, Into::into)
    }
}
