//! The one encoder: a row of any vendor's table becomes a definition.

use std::collections::HashMap;

use pitot_diagnostic::diagnostic;

use super::definition::{Definition, LOAD_LATENCY_REGISTER};
use super::json::{Counter, Row, is_blank};
use crate::cpu::Vendor;
use crate::cpu::known::KnownCpu;
use crate::kernel::layouts;
use crate::kernel::pmu::{Pmu, Role};
use crate::{Constraints, Encoding, Precision};

/// What selects an uncore box's fixed counter.
const UNCORE_FIXED: u64 = 0xff;

pub(crate) struct Encoder {
    vendor: Vendor,
    cpu: Option<&'static KnownCpu>,
    pmus: HashMap<String, Pmu>,
}

impl Encoder {
    pub fn new(vendor: Vendor, cpu: Option<&'static KnownCpu>) -> Self {
        Self {
            vendor,
            cpu,
            pmus: HashMap::new(),
        }
    }

    /// `core_pmu` takes the rows that name no unit. The error is a sentence about the row.
    pub fn define(&mut self, name: &str, row: Row, core_pmu: &str) -> Result<Definition, String> {
        let pmu = if is_blank(&row.unit) {
            core_pmu.to_owned()
        } else {
            pmu_of_unit(&row.unit)
        };
        let (vendor, cpu) = (self.vendor, self.cpu);
        let pmu = self
            .pmus
            .entry(pmu)
            .or_insert_with_key(|pmu| layouts::pmu(pmu, vendor, cpu));
        let is_core = pmu.role == Role::Core;
        let fixed = fixed_event(name, &row).filter(|_| is_core);
        let has_code = [&row.event_code, &row.umask, &row.config_code]
            .iter()
            .any(|n| !n.0.is_empty());
        if is_core && !has_code && fixed.is_none() {
            return Err("it has no EventCode".into());
        }

        let mut encoding = select(pmu, &row, 0)?;
        let has_second = row.event_code.0.len() > 1 || row.umask.0.len() > 1;
        let second_config = has_second
            .then(|| select(pmu, &row, 1))
            .transpose()?
            .map(|e| e.config);
        encoding.constraints = constraints(&row);
        encoding.precision = if is_core {
            precision(&row)
        } else {
            Precision::No
        };
        encoding.default_period = Some(row.sample_after_value.0).filter(|period| *period != 0);
        if let Some((config, counter)) = fixed {
            encoding.config = encoding.config & !0xffff | config;
            encoding.constraints.fixed = Some(counter);
            encoding.constraints.general = Some(0);
        } else if !is_core && matches!(row.counter, Counter::Fixed(_)) {
            encoding.config = UNCORE_FIXED;
        }

        let mut definition = Definition {
            name: name.to_owned(),
            is_free_running: row.counter_type == "FREERUN" && encoding.config & 0xff != 0xff,
            encoding,
            second_config,
            ..Definition::default()
        };
        if is_core && vendor == Vendor::Intel {
            definition.widen_architectural();
        }
        apply_filter(&mut definition, &row);
        describe(&mut definition, row);
        Ok(definition)
    }
}

/// The kernel's name for a table's `Unit`.
fn pmu_of_unit(unit: &str) -> String {
    let unit = unit.trim().to_ascii_lowercase();
    let name = match unit.as_str() {
        "cbo" => "uncore_cbox",
        "sbo" => "uncore_sbox",
        "qpi ll" => "uncore_qpi",
        "upi ll" => "uncore_upi",
        "imph-u" => "uncore_arb",
        "imc_dclk" => "uncore_imc",
        "l3pmc" => "amd_l3",
        "dfpmc" => "amd_df",
        "umcpmc" => "amd_umc",
        core if layouts::is_core_pmu(core) => core,
        other => return format!("uncore_{other}"),
    };
    name.to_owned()
}

/// Sets the PMU's fields from the row, taking the `choice`th of a list of codes or masks.
fn select(pmu: &Pmu, row: &Row, choice: usize) -> Result<Encoding, String> {
    let chosen = |list: &[u64]| list.get(choice).or(list.first()).copied().unwrap_or(0);
    let threshold = if pmu.role == Role::Core {
        "cmask"
    } else {
        "thresh"
    };
    let mut encoding = Encoding {
        config: chosen(&row.config_code.0),
        ..pmu.blank()
    };
    encoding.config1 = if row.msr_index.0.iter().any(|r| *r != 0) {
        row.msr_value.0
    } else {
        0
    };
    for (column, field, value) in [
        (
            "EventCode",
            "event",
            chosen(&row.event_code.0) | row.ext_sel.0.saturating_mul(256),
        ),
        (
            "UMask",
            "umask",
            chosen(&row.umask.0) | row.umask_ext.0.saturating_mul(256),
        ),
        ("CounterMask", threshold, row.counter_mask.0),
        ("Invert", "inv", row.invert.0),
        ("AnyThread", "any", row.any_thread.0),
        ("EdgeDetect", "edge", row.edge_detect.0),
        ("Equal", "eq", row.equal.0),
        ("PortMask", "ch_mask", row.port_mask.0),
        ("FCMask", "fc_mask", row.fc_mask.0),
        ("RdWrMask", "rdwrmask", row.rd_wr_mask.0),
        ("EnAllCores", "enallcores", row.en_all_cores.0),
        ("EnAllSlices", "enallslices", row.en_all_slices.0),
        ("SliceId", "sliceid", row.slice_id.0),
        ("ThreadMask", "threadmask", row.thread_mask.0),
    ] {
        if value != 0
            && !pmu
                .fields()
                .get(field)
                .is_some_and(|f| f.set(&mut encoding, value))
        {
            return Err(format!(
                "its {column}, {value:#x}, does not fit the PMU {}",
                pmu.name
            ));
        }
    }
    Ok(encoding)
}

/// The kernel's code and the true counter for the fixed events, whose pseudo-codes and numbers
/// differ from table to table. On Atom some of these names belong to general events.
fn fixed_event(name: &str, row: &Row) -> Option<(u64, u8)> {
    let has_code = row.event_code.0.first().is_some_and(|code| *code != 0);
    if has_code && !matches!(row.counter, Counter::Fixed(_)) {
        return None;
    }
    match name.to_ascii_uppercase().as_str() {
        "INST_RETIRED.ANY" => Some((0xc0, 0)),
        "CPU_CLK_UNHALTED.THREAD" | "CPU_CLK_UNHALTED.THREAD_ANY" | "CPU_CLK_UNHALTED.CORE" => {
            Some((0x3c, 1))
        }
        "CPU_CLK_UNHALTED.REF" | "CPU_CLK_UNHALTED.REF_TSC" => Some((0x300, 2)),
        "TOPDOWN.SLOTS" => Some((0x400, 3)),
        _ => None,
    }
}

fn constraints(row: &Row) -> Constraints {
    let (general, fixed) = match row.counter {
        Counter::Unknown => (None, None),
        Counter::General(mask) => (Some(mask), None),
        Counter::Fixed(counter) => (Some(0), Some(counter)),
    };
    let registers = row
        .msr_index
        .0
        .iter()
        .filter_map(|r| u32::try_from(*r).ok());
    Constraints {
        general,
        general_without_smt: match row.counter_without_smt {
            Counter::General(mask) if Some(mask) != general => Some(mask),
            _ => None,
        },
        fixed,
        extra_registers: registers.filter(|register| *register != 0).collect(),
        taken_alone: row.taken_alone.0 != 0,
    }
}

fn precision(row: &Row) -> Precision {
    match row.pebs.or(row.precise).map(|level| level.0) {
        _ if row.msr_index.0 == [u64::from(LOAD_LATENCY_REGISTER)] => Precision::Required,
        None => Precision::Unknown,
        Some(0) => Precision::No,
        Some(1) => Precision::Available,
        Some(_) => Precision::Required,
    }
}

/// The kernel's tables give a filter as terms; Intel's give its value, or only its register.
fn apply_filter(definition: &mut Definition, row: &Row) {
    let Some(filter) = row.filter.as_deref().filter(|filter| !is_blank(filter)) else {
        return;
    };
    let (encoding, name) = (&mut definition.encoding, &definition.name);
    if filter.contains('=') {
        definition.terms = filter.to_owned();
    } else if row.filter_value.0 != 0 {
        let is_second_register = filter.to_ascii_lowercase().contains("filter1");
        encoding.config1 = row.filter_value.0 << if is_second_register { 32 } else { 0 };
    } else if filter.contains('[') {
        let pmu = &encoding.pmu;
        definition.caveat = Some(diagnostic!(
            EventNeedsTerms,
            "{name} counts only what passes the filter {filter}, which is 0 unless you set it, \
             as in {pmu}/{name},config1=VALUE/",
            name,
            filter,
            pmu
        ));
    }
}

fn describe(definition: &mut Definition, row: Row) {
    let kept = |text: String| if is_blank(&text) { String::new() } else { text };
    let (brief, full) = (kept(row.brief_description), kept(row.public_description));
    (definition.summary, definition.details) = match () {
        _ if brief.is_empty() || brief == definition.name => (full, String::new()),
        _ if brief == full => (brief, String::new()),
        _ => (brief, full),
    };
    if row.deprecated.0 != 0 && !definition.summary.contains("deprecated") {
        definition
            .details
            .push_str(" The vendor has deprecated this name.");
    }
    if let Some(errata) = row
        .errata
        .filter(|errata| !is_blank(errata) && errata != "0")
    {
        definition.details.push_str(&format!(" Errata: {errata}."));
    }
}
