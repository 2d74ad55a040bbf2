//! The shape of the vendors' JSON files. Nearly every value is a string, in several spellings.

use std::fmt;

use serde::Deserialize;
use serde::de::{self, Deserializer, Visitor};

use super::rows::TableRows;
use crate::syntax::number;

#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "PascalCase", expecting = "an event")]
pub(crate) struct Row {
    pub event_name: Option<String>,
    pub arch_std_event: Option<String>,
    pub brief_description: String,
    pub public_description: String,
    pub unit: String,
    pub event_code: Numbers,
    pub config_code: Numbers,
    pub ext_sel: Number,
    #[serde(rename = "UMask")]
    pub umask: Numbers,
    #[serde(rename = "UMaskExt")]
    pub umask_ext: Number,
    pub counter_mask: Number,
    pub invert: Number,
    pub any_thread: Number,
    pub edge_detect: Number,
    pub equal: Number,
    pub port_mask: Number,
    #[serde(rename = "FCMask")]
    pub fc_mask: Number,
    pub rd_wr_mask: Number,
    pub en_all_cores: Number,
    pub en_all_slices: Number,
    pub slice_id: Number,
    pub thread_mask: Number,
    #[serde(rename = "MSRIndex")]
    pub msr_index: Numbers,
    #[serde(rename = "MSRValue")]
    pub msr_value: Number,
    pub filter: Option<String>,
    #[serde(rename = "FILTER_VALUE")]
    pub filter_value: Number,
    pub counter: Counter,
    #[serde(rename = "CounterHTOff")]
    pub counter_without_smt: Counter,
    pub counter_type: String,
    pub taken_alone: Number,
    #[serde(rename = "PEBS")]
    pub pebs: Option<Number>,
    pub precise: Option<Number>,
    pub sample_after_value: Number,
    pub deprecated: Number,
    pub errata: Option<String>,
    #[serde(rename = "MATRIX_REQUEST")]
    pub matrix_request: String,
    #[serde(rename = "MATRIX_RESPONSE")]
    pub matrix_response: String,
    #[serde(rename = "MATRIX_VALUE")]
    pub matrix_value: Number,
}

/// Reads a bare list of rows, or Intel's newer `{"Header": …, "Events": […]}`.
pub(crate) fn rows(text: &str) -> serde_json::Result<Vec<Row>> {
    #[derive(Deserialize)]
    #[serde(rename_all = "PascalCase", expecting = "a list of events")]
    struct WithHeader {
        events: TableRows<Row>,
    }
    if text.trim_start().starts_with('[') {
        serde_json::from_str(text).map(|TableRows(rows)| rows)
    } else {
        serde_json::from_str(text).map(|file: WithHeader| file.events.0)
    }
}

/// The tables' ways to write "nothing".
pub(crate) fn is_blank(text: &str) -> bool {
    ["", "null", "na", "n/a", "tbd"]
        .iter()
        .any(|blank| blank.eq_ignore_ascii_case(text.trim()))
}

#[derive(Clone, Copy, Default)]
pub(crate) struct Number(pub u64);

#[derive(Clone, Default)]
pub(crate) struct Numbers(pub Vec<u64>);

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Counter {
    #[default]
    Unknown,
    General(u64),
    /// As the table numbers it, which on Nehalem is from 1.
    Fixed(u8),
}

impl<'de> Deserialize<'de> for Number {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let parse = |text: &str| number(text).or(is_blank(text).then_some(0)).map(Number);
        deserializer.deserialize_any(Spelled("a number", parse))
    }
}

impl<'de> Deserialize<'de> for Numbers {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let parse = |text: &str| numbers(text).map(Numbers);
        deserializer.deserialize_any(Spelled("a number or a list of numbers", parse))
    }
}

impl<'de> Deserialize<'de> for Counter {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Spelled("a list of counters or `Fixed counter N`", counter))
    }
}

fn numbers(text: &str) -> Option<Vec<u64>> {
    text.split(',')
        .filter(|part| !is_blank(part))
        .map(number)
        .collect()
}

fn counter(text: &str) -> Option<Counter> {
    if text.trim_start().starts_with(['F', 'f']) {
        let digits = text.trim_matches(|c: char| !c.is_ascii_digit());
        return Some(Counter::Fixed(digits.parse().unwrap_or(0)));
    }
    Some(match numbers(text)?[..] {
        [] => Counter::Unknown,
        // Some tables number the fixed counters as the enable register's bits do.
        [fixed @ 32..64] => Counter::Fixed(fixed as u8 - 32),
        ref general => Counter::General(
            general
                .iter()
                .try_fold(0, |mask, &n| (n < 64).then(|| mask | 1 << n))?,
        ),
    })
}

/// Reads a string, or a number as if it were one. Failing inside serde keeps the line and column.
struct Spelled<T>(&'static str, fn(&str) -> Option<T>);

impl<T> Visitor<'_> for Spelled<T> {
    type Value = T;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.0)
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<T, E> {
        self.1(text).ok_or_else(|| E::invalid_value(de::Unexpected::Str(text), &self))
    }

    fn visit_u64<E: de::Error>(self, value: u64) -> Result<T, E> {
        self.visit_str(&value.to_string())
    }

    fn visit_unit<E: de::Error>(self) -> Result<T, E> {
        self.visit_str("")
    }
}
