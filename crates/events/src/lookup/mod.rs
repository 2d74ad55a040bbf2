//! From one typed event, modifiers and all, to its encodings.

mod fields;
mod kernel_names;
pub(crate) mod likwid;
pub(crate) mod memory;
pub(crate) mod papi;
mod vendor_names;

use pitot_diagnostic::diagnostic;

use crate::cpu::Vendor;
use crate::kernel::watchpoint;
use crate::offcore::spelling::Spelling;
use crate::syntax::modifiers::{Modifiers, unknown_modifier, wrong_value};
use crate::syntax::strip_prefix_ignoring_case;
use crate::{Catalogue, Encoding, Event, EventError, EventKind, Precision, Work};

pub(crate) use vendor_names::alias_names;

pub(crate) enum Failure {
    /// No source has this name, which is given less its modifiers.
    Unknown(String),
    Refused(EventError),
}

impl From<EventError> for Failure {
    fn from(error: EventError) -> Self {
        Self::Refused(error)
    }
}

impl Catalogue {
    /// One event, or `None` for a wrong name, whose diagnosis `resolve` would give. The error is
    /// that of a malformed table.
    pub fn find(&self, name: &str) -> Result<Option<Event>, EventError> {
        match self.look_up(name) {
            Err(Failure::Refused(error)) if self.tables.failed_with(&error) => Err(error),
            found => Ok(found.ok()),
        }
    }

    pub(crate) fn look_up(&self, typed: &str) -> Result<Event, Failure> {
        let mut modifiers = Modifiers::default();
        let mut event = if let Some(text) = strip_prefix_ignoring_case(typed, "mem:") {
            let is_x86 = self.machine.vendor() != Vendor::Arm;
            let (encoding, suffix) = watchpoint::parse(text, typed, is_x86)?;
            modifiers.add_all(suffix, typed)?;
            let description = format!("Accesses to the address {:#x}", encoding.config1);
            Event {
                description,
                ..Event::new(EventKind::Watchpoint, vec![encoding])
            }
        } else if let Some((pmu, rest)) =
            typed.split_once('/').filter(|(pmu, _)| !pmu.contains(':'))
        {
            let (terms, suffix) = rest.split_once('/').unwrap_or((rest, ""));
            modifiers.add_all(suffix, typed)?;
            self.on_pmu(pmu.trim(), terms, typed, &mut modifiers)?
        } else {
            self.by_name(typed, &mut modifiers)?
        };
        self.set_fields(&mut event, &modifiers, typed)?;
        self.settle_x86_bits(&mut event, typed)?;
        event.work = Work::of(&event.encodings, self.machine.vendor())
            .filter(|_| event.kind == EventKind::Hardware);
        self.check_offcore(&mut event, typed)?;
        self.require_precision_for_latency(&mut event);
        if event
            .encodings
            .iter()
            .any(|encoding| encoding.precision == Precision::Required)
        {
            (event.precise, event.precise_max) = (1, true);
        }
        modifiers.apply(typed, &mut event)?;
        // Arm's driver takes any `precise_ip`, and ignores it.
        if (event.precise > 0 || event.precise_max)
            && event.kind == EventKind::Hardware
            && self.machine.vendor() == Vendor::Arm
        {
            let caveat = diagnostic!(
                ImpreciseSamples,
                "this CPU cannot sample precisely, so {event} is sampled as usual",
                event = event.name
            );
            event.caveats.push(caveat);
        }
        if self.is_unimplemented(&event) {
            let caveat = diagnostic!(
                EventReadsZero,
                "this CPU does not implement {event}, which will read 0",
                event = event.name
            );
            event.caveats.push(caveat);
        }
        Ok(event)
    }

    /// Whether the CPU says that it lacks an event which the kernel would open all the same.
    pub fn is_unimplemented(&self, event: &Event) -> bool {
        let is_omitted = |encoding: &Encoding| {
            let pmus = self.machine.pmus_named(&encoding.pmu);
            pmus.iter().any(|pmu| pmu.omits_arm_event(encoding.config))
        };
        event.kind == EventKind::Hardware
            && event.encodings.iter().all(|encoding| !encoding.is_generic)
            && self.machine.vendor() == Vendor::Arm
            && event.encodings.iter().all(is_omitted)
    }

    /// A colon starts a modifier, but also a unit mask, a tracepoint or an offcore part; and `any`
    /// or `e` can be either a mask or a modifier. So the longest name that exists wins.
    fn by_name(&self, typed: &str, modifiers: &mut Modifiers) -> Result<Event, Failure> {
        let (libpfm_pmu, rest) = typed.split_once("::").unwrap_or(("", typed));
        if let Some(event) = self.on_libpfm_box(libpfm_pmu, rest, typed, modifiers)? {
            return Ok(event);
        }
        let mut words = Vec::new();
        for word in rest.split(':').map(str::trim) {
            let is_pair = !words.is_empty() && word.contains('=');
            let is_taken = is_pair && modifiers.add(word).map_err(|c| wrong_value(typed, c))?;
            if !is_taken && (words.is_empty() || !word.is_empty()) {
                words.push(word);
            }
        }
        let is_modifier = |word: &&&str| Modifiers::default().add(word) != Ok(false);
        let shortest = words.len() - words[1..].iter().rev().take_while(is_modifier).count();
        let name = |length: usize| words[..length].join(":");
        let mut finish = |event: Event, length: usize| {
            modifiers.add_all(&words[length..].join(":"), typed)?;
            Ok(self.on_libpfm_pmu(event, libpfm_pmu, typed)?)
        };

        let plain = self.generic(words[0]).or_else(|| self.raw(words[0]));
        if let Some(event) = plain.or_else(|| self.run_time(words[0])) {
            return finish(event, 1);
        }
        if let Some(event) = self.memory_event(words[0]) {
            return finish(event, 1);
        }
        if papi::is_preset(words[0]) {
            return finish(self.preset_event(words[0])?, 1);
        }
        if let Some(event) = self.tracepoint(&words)? {
            return finish(event, 2);
        }
        if let Some(spelling) = Spelling::parse(&name(shortest)) {
            return finish(self.offcore_event(&name(shortest), &spelling)?, shortest);
        }
        for length in (shortest..=words.len()).rev() {
            if let Some(event) = self.vendor_event(&name(length))? {
                return finish(event, length);
            }
        }
        if let Some(event) = self
            .sysfs_alias(words[0], typed)?
            .or_else(|| self.respelled(words[0]))
        {
            return finish(event, 1);
        }
        if let Some(event) = self.topdown_alias(words[0])? {
            return finish(event, 1);
        }
        for length in (1..shortest).rev() {
            if self.in_tables(&name(length))?.is_some() {
                return Err(unknown_modifier(typed, words[length]).into());
            }
        }
        Err(Failure::Unknown(name(shortest)))
    }

    /// However the offcore value was given, it must count something.
    fn check_offcore(&self, event: &mut Event, typed: &str) -> Result<(), EventError> {
        let may_be_offcore = |encoding: &&Encoding| {
            !encoding.is_generic && matches!(encoding.config & 0xff, 0xb7 | 0xbb | 0x2a | 0x2b)
        };
        if event.kind != EventKind::Hardware {
            return Ok(());
        }
        for encoding in event.encodings.iter().filter(may_be_offcore) {
            let Some(offcore) = self.offcore()?.iter().find(|o| o.serves(encoding)) else {
                continue;
            };
            let is_raw_code = encoding.constraints.extra_registers.is_empty();
            match offcore.check(encoding.config1, typed) {
                // A raw code is taken at its word.
                Err(_) if is_raw_code && encoding.config1 == 0 => {
                    event.caveats.push(diagnostic!(
                        EventReadsZero,
                        "{typed} counts nothing without an `offcore_rsp=` value",
                        typed
                    ));
                }
                checked => checked?,
            }
        }
        Ok(())
    }
}
