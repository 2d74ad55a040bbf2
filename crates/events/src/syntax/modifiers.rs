//! What may follow an event's name, in perf's, VTune's, libpfm4's and Intel's spellings.

use super::number;
use crate::{Event, EventError, EventKind};

/// The kernel refuses a period with the top bit set.
const MAX_PERIOD: u64 = i64::MAX as u64;

#[derive(Clone, Debug, Default)]
pub(crate) struct Modifiers {
    user: Option<bool>,
    kernel: Option<bool>,
    precise: Option<u8>,
    precise_max: bool,
    period: Option<u64>,
    name: Option<String>,
    pinned: bool,
    leader_samples: bool,
    weak_group: bool,
    host: bool,
    guest: bool,
    /// Fields of the event's encoding, under the kernel's names: `cmask`, `inv`, `ldlat`…
    pub fields: Vec<(&'static str, u64)>,
}

impl Modifiers {
    /// Takes in one modifier. `Ok(false)` if it is none; `Err` says why its value is wrong.
    pub fn add(&mut self, text: &str) -> Result<bool, String> {
        let text = text.trim();
        match text.split_once('=') {
            Some((key, value)) => self.add_pair(&key.trim().to_ascii_lowercase(), value.trim()),
            None => self.add_word(text),
        }
    }

    fn add_pair(&mut self, key: &str, value: &str) -> Result<bool, String> {
        let numeric = || number(value).ok_or(format!("`{key}=` takes a number, not `{value}`"));
        let flag = || match value.to_ascii_lowercase().as_str() {
            "1" | "y" | "yes" | "true" => Ok(true),
            "0" | "n" | "no" | "false" => Ok(false),
            _ => Err(format!("`{key}=` takes yes, no, 1 or 0, not `{value}`")),
        };
        match key {
            "sa" | "period" => match numeric()? {
                period @ 1..=MAX_PERIOD => self.period = Some(period),
                _ => return Err(format!("a period lies between 1 and {MAX_PERIOD}")),
            },
            "u" | "usr" | "user" => self.user = Some(flag()?),
            "k" | "os" => self.kernel = Some(flag()?),
            "precise" => match numeric()? {
                level @ 0..=3 => self.precise = Some(level as u8),
                _ => return Err("`precise=` takes 0 to 3".into()),
            },
            "name" => match value.trim_matches(['\'', '"']) {
                "" => return Err("`name=` is empty".into()),
                name => self.name = Some(name.to_owned()),
            },
            "c" | "cmask" => self.fields.push(("cmask", numeric()?)),
            "i" | "inv" | "invert" => self.fields.push(("inv", flag()?.into())),
            "e" | "edge" => self.fields.push(("edge", flag()?.into())),
            // libpfm4's any-thread flag on a core, and its threshold on an uncore box.
            "t" => self
                .fields
                .push(("t", flag().map(u64::from).or_else(|_| numeric())?)),
            "any" | "amt" => self.fields.push(("any", flag()?.into())),
            "eq" => self.fields.push(("eq", flag()?.into())),
            "intx" | "in_tx" => self.fields.push(("in_tx", flag()?.into())),
            "intxcp" | "in_tx_cp" => self.fields.push(("in_tx_cp", flag()?.into())),
            "ldlat" => self.fields.push(("ldlat", numeric()?)),
            "offcore_rsp" | "ocr_msr_val" => self.fields.push(("offcore_rsp", numeric()?)),
            _ => return Ok(false),
        }
        Ok(true)
    }

    fn add_word(&mut self, word: &str) -> Result<bool, String> {
        let lower = word.to_ascii_lowercase();
        match lower.as_str() {
            "usr" | "user" => self.user = Some(true),
            "os" | "sup" => self.kernel = Some(true),
            // VTune's mark for an event to be sampled, which all are.
            "sample" => {}
            "inv" | "edge" | "any" | "i" | "e" | "t" => return self.add_pair(&lower, "1"),
            _ if lower.starts_with("u0x") => {
                let umask = number(&lower[1..]).ok_or(format!("`{word}` is not a unit mask"))?;
                self.fields.push(("umask", umask));
            }
            _ => {
                // Intel's metrics write `c1`, `e1` and `i1`.
                let key = lower.trim_end_matches(|c: char| c.is_ascii_digit());
                return match &lower[key.len()..] {
                    "" => self.add_letters(word),
                    value if ["c", "e", "i", "eq", "amt"].contains(&key) => {
                        self.add_pair(key, value)
                    }
                    _ => Ok(false),
                };
            }
        }
        Ok(true)
    }

    /// perf's run of letters, such as `upp`.
    fn add_letters(&mut self, word: &str) -> Result<bool, String> {
        let count = |letter: char| {
            word.chars()
                .filter(|c| c.eq_ignore_ascii_case(&letter))
                .count()
        };
        let (flags, precise) = (['u', 'k', 'd', 's', 'w', 'h', 'g'].map(count), count('p'));
        let known = flags.iter().filter(|&&count| count == 1).count() + precise;
        if word.is_empty() || known != word.len() {
            return Ok(false);
        }
        if word.contains('h') {
            return Err(
                "perf's `h` is the hypervisor's own mode, which pitot does not count; \
                        `H` is the host"
                    .into(),
            );
        }
        let [user, kernel, pinned, samples, weak, host, guest] = flags.map(|count| count == 1);
        match precise {
            0 => {}
            // Case matters here. `PP` is not perf's, so it can only mean `pp`.
            1 if word.contains('P') => self.precise_max = true,
            1..=3 => self.precise = Some(precise as u8),
            _ => return Err("precision goes up to `ppp`".into()),
        }
        self.user = user.then_some(true).or(self.user);
        self.kernel = kernel.then_some(true).or(self.kernel);
        self.pinned |= pinned;
        self.leader_samples |= samples;
        self.weak_group |= weak;
        self.host |= host;
        self.guest |= guest;
        Ok(true)
    }

    /// Takes in every part of `:a:b`, all of which must be modifiers.
    pub fn add_all(&mut self, suffix: &str, typed: &str) -> Result<(), EventError> {
        for part in suffix.split(':').filter(|part| !part.trim().is_empty()) {
            if !self.add(part).map_err(|cause| wrong_value(typed, cause))? {
                return Err(unknown_modifier(typed, part));
            }
        }
        Ok(())
    }

    pub fn name_for(&self, typed: &str) -> String {
        self.name.clone().unwrap_or_else(|| without_period(typed))
    }

    /// Names the event and sets all but `fields`, which depend on the PMU.
    pub fn apply(&self, typed: &str, event: &mut Event) -> Result<(), EventError> {
        event.name = self.name_for(typed);
        event.pinned = self.pinned;
        event.leader_samples = self.leader_samples;
        event.weak_group = self.weak_group;
        // perf prints `duration_time:u` for a user without privilege, and the time is the same.
        if matches!(event.kind, EventKind::Time(_)) {
            return Ok(());
        }
        event.exclude_guest = self.host && !self.guest;
        event.exclude_host = self.guest && !self.host;
        event.period = self.period;
        event.privilege_was_given = self.user.is_some() || self.kernel.is_some();
        event.user = self.user.unwrap_or(self.kernel != Some(true));
        event.kernel = self.kernel.unwrap_or(self.user != Some(true));
        if let Some(precise) = self.precise {
            (event.precise, event.precise_max) = (event.precise.max(precise), false);
        }
        event.precise_max |= self.precise_max && event.kind == EventKind::Hardware;
        if !event.user && !event.kernel {
            return Err(EventError::new(format!("{typed} would count nothing"))
                .note("it leaves out both user and kernel mode")
                .help("keep one of them, with `:u` or `:k`"));
        }
        if event.count_only && !(event.user && event.kernel) {
            return Err(
                EventError::new(format!("{typed} cannot tell user from kernel mode"))
                    .note("its counter runs whatever the CPUs are doing")
                    .help("leave out `:u` and `:k`"),
            );
        }
        if event.count_only && (event.exclude_guest || event.exclude_host) {
            return Err(
                EventError::new(format!("{typed} cannot tell the host from its guests"))
                    .note("its counter runs whatever the CPUs are doing")
                    .help("leave out `:H` and `:G`"),
            );
        }
        Ok(())
    }
}

pub(crate) fn wrong_value(typed: &str, cause: String) -> EventError {
    EventError::new(format!("cannot read the modifiers of {typed}")).note(cause)
}

pub(crate) fn unknown_modifier(typed: &str, part: &str) -> EventError {
    EventError::new(format!(
        "`{part}` in {typed} is not a modifier that pitot knows"
    ))
    .help(
        "the modifiers are :u, :k, :p, :pp, :ppp, :P, :D, :S, :W, :H, :G, :sa=N, :name=TEXT,\n\
         :cmask=N, :inv, :edge, :any and :ldlat=N",
    )
}

/// Whether `part` is `name=TEXT`.
pub(crate) fn is_name(part: &str) -> bool {
    has_key(part, "name")
}

fn has_key(part: &str, key: &str) -> bool {
    part.split_once('=')
        .is_some_and(|(own, _)| own.trim().eq_ignore_ascii_case(key))
}

fn without_period(typed: &str) -> String {
    let others = typed.split(':').filter(|part| !has_key(part, "sa"));
    others.collect::<Vec<_>>().join(":")
}
