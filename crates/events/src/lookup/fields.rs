//! Sets the fields that modifiers give, and refuses those that the CPU would not heed.

use pitot_diagnostic::diagnostic;

use crate::cpu::Vendor;
use crate::kernel::layouts::{CONTROL_BITS, FILTERS};
use crate::kernel::terms;
use crate::syntax::modifiers::Modifiers;
use crate::tables::definition::{LOAD_LATENCY_REGISTER, OFFCORE_REGISTERS};
use crate::{Catalogue, Encoding, Event, EventError, EventKind, Precision};

const USER_AND_KERNEL: u64 = 0x3_0000;

impl Catalogue {
    pub(super) fn set_fields(
        &self,
        event: &mut Event,
        modifiers: &Modifiers,
        typed: &str,
    ) -> Result<(), EventError> {
        let has_fields = matches!(event.kind, EventKind::Hardware | EventKind::Uncore);
        if let (EventKind::Time(_), Some((key, _))) = (event.kind, modifiers.fields.first()) {
            return Err(
                EventError::new(format!("`{key}` does not apply to {typed}"))
                    .note("it is a field of the CPU's own event codes")
                    .help("leave it out"),
            );
        }
        for encoding in &mut event.encodings {
            for &(key, value) in &modifiers.fields {
                let key = match (key, event.kind) {
                    ("t", EventKind::Uncore) => "thresh",
                    ("t", _) => "any",
                    _ => key,
                };
                let refusal = || EventError::new(format!("`{key}` does not apply to {typed}"));
                let pmus = self.machine.pmus_named(&encoding.pmu);
                let Some(pmu) = pmus.first().filter(|_| has_fields && !encoding.is_generic) else {
                    return Err(refusal()
                        .note("it is a field of the CPU's own event codes")
                        .help("use the vendor's name for the event; `pitot events` lists them"));
                };
                terms::set_field(pmu, encoding, key, value, typed)?;
                if self.is_core_pmu(&pmu.name)
                    && let Some(users) = only_for_others(key, encoding)
                {
                    return Err(refusal()
                        .note(format!("it sets a register that only {users} events read"))
                        .help(format!("leave it out; `pitot events {users}` lists those")));
                }
            }
        }
        Ok(())
    }

    /// However it was spelled, the CPU measures a load's latency only in precise mode.
    pub(super) fn require_precision_for_latency(&self, event: &mut Event) {
        let is_intels = self.machine.vendor() == Vendor::Intel && event.kind == EventKind::Hardware;
        for encoding in event.encodings.iter_mut().filter(|_| is_intels) {
            if encoding.config1 != 0 && only_for_others("ldlat", encoding).is_none() {
                encoding.precision = Precision::Required;
            }
        }
    }

    /// Leaves the control bits to the kernel, and refuses a filter on a fixed counter's own event.
    pub(super) fn settle_x86_bits(&self, event: &mut Event, typed: &str) -> Result<(), EventError> {
        let (machine, vendor) = (&self.machine, self.machine.vendor());
        let is_pentium_4 = machine
            .known()
            .is_some_and(|cpu| cpu.generation == "Pentium 4");
        if event.kind != EventKind::Hardware
            || event
                .encodings
                .iter()
                .any(|own| own.is_generic || !self.is_core_pmu(&own.pmu))
            || machine.cpu().is_none()
            || vendor == Vendor::Arm
            || is_pentium_4
        {
            return Ok(());
        }
        let names_one_mode = |own: &Encoding| (own.config & USER_AND_KERNEL).count_ones() == 1;
        if event.encodings.iter().any(names_one_mode) {
            event.caveats.push(diagnostic!(
                OptionIgnored,
                "the user or kernel bit in {typed} has no effect; `:u` and `:k` choose the mode",
                typed
            ));
        }
        for encoding in &mut event.encodings {
            encoding.config &= !CONTROL_BITS;
            // The events that no general counter has go by the code 0 and a unit mask.
            let is_fixed_only = encoding.config & 0xff == 0 && encoding.config & 0xff00 != 0;
            if vendor == Vendor::Intel && is_fixed_only && encoding.config & FILTERS != 0 {
                return Err(EventError::new(format!("{typed} would count nothing"))
                    .note(
                        "only a fixed counter has the event, and those take no cmask, inv or edge",
                    )
                    .help("leave those out, or use an event of the general counters"));
            }
        }
        Ok(())
    }
}

/// The kind of event that `key` is for, if it sets a register that `encoding` does not read.
fn only_for_others(key: &str, encoding: &Encoding) -> Option<&'static str> {
    let (code, unit_mask) = (encoding.config & 0xff, encoding.config >> 8 & 0xff);
    let reads = |register: &u32| encoding.constraints.extra_registers.contains(register);
    // A raw code comes with no list of registers.
    let is_offcore =
        OFFCORE_REGISTERS.iter().any(reads) || matches!(code, 0xb7 | 0xbb | 0x2a | 0x2b);
    let is_latency = reads(&LOAD_LATENCY_REGISTER)
        || matches!((code, unit_mask), (0xcd, 1) | (0x0b, 0x10) | (0xd0, 5));
    match key {
        "offcore_rsp" if !is_offcore => Some("offcore"),
        "ldlat" if !is_latency => Some("latency"),
        _ => None,
    }
}
