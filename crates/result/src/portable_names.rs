//! Names for results that Windows, macOS and Linux all accept.

use rustc_hash::{FxHashMap, FxHashSet};

/// Leaves room under Windows' limit of 260 for the target directory and the result's own files.
const MAX_BYTES: usize = 100;

pub(crate) fn portable(name: &str) -> String {
    let is_refused = |c: char| c.is_control() || r#"<>:"/\|?*"#.contains(c);
    let mut name = name.replace(is_refused, "_");
    if let Some(end) = device_length(&name) {
        name.insert(end, '_');
    }
    name.truncate(name.floor_char_boundary(MAX_BYTES));
    // Windows drops a dot or a blank at the end. This also disarms `.` and `..`.
    if name.is_empty() || name.ends_with(['.', ' ']) {
        name.pop();
        name.push('_');
    }
    name
}

/// Windows takes these for devices in any letter case, and whatever follows a dot.
fn device_length(name: &str) -> Option<usize> {
    let stem = name.split('.').next()?.trim_end().to_ascii_uppercase();
    let port = stem.strip_prefix("COM").or(stem.strip_prefix("LPT"));
    let is_port =
        port.is_some_and(|port| port.chars().count() == 1 && "0123456789¹²³".contains(port));
    let is_device = matches!(&*stem, "CON" | "PRN" | "AUX" | "NUL" | "CONIN$" | "CONOUT$");
    (is_port || is_device).then_some(stem.len())
}

/// Keeps names apart even on a file system that ignores letter case.
#[derive(Default)]
pub(crate) struct UniqueNames {
    taken: FxHashSet<String>,
    uses: FxHashMap<String, u32>,
}

impl UniqueNames {
    pub fn claim(&mut self, wanted: &str) -> String {
        let base = portable(wanted);
        let uses = self.uses.entry(base.to_uppercase()).or_default();
        loop {
            *uses += 1;
            let name = match *uses {
                1 => base.clone(),
                uses => {
                    let suffix = format!("-{uses}");
                    base[..base.floor_char_boundary(MAX_BYTES - suffix.len())].to_owned() + &suffix
                }
            };
            if self.taken.insert(name.to_uppercase()) {
                return name;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn what_windows_refuses_is_replaced() {
        let given = [
            "12:30?", "aux", "Com1.old", "nul .x", "end.", "..", "", "größe", "com10",
        ];
        let wanted = [
            "12_30_",
            "aux_",
            "Com1_.old",
            "nul_ .x",
            "end_",
            "._",
            "_",
            "größe",
            "com10",
        ];
        assert_eq!(given.map(portable), wanted);
    }

    #[test]
    fn names_that_differ_in_case_alone_are_kept_apart() {
        let mut names = UniqueNames::default();
        let claimed = ["a", "a-2", "A", "a"].map(|name| names.claim(name));
        assert_eq!(claimed, ["a", "a-2", "A-3", "a-4"]);
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default()
        })]

        /// A pack's names are claimed again when it is read, and must come out the same.
        #[test]
        fn a_claimed_name_is_one_component_and_stays_as_it_is(name in "(con|lpt1)?[ ./\\\\:aé\n]{0,120}") {
            let mut names = UniqueNames::default();
            for claimed in [names.claim(&name), names.claim(&name)] {
                prop_assert_eq!(std::path::Path::new(&claimed).file_name(), Some(claimed.as_ref()));
                prop_assert_eq!(portable(&claimed), claimed);
            }
        }
    }
}
