//! The scheduler's tracepoints. Their fields lie where the file's copy of their formats says.

use pitot_ingest::{Fields, ThreadState};

/// Every tracepoint has the id of the thread that passed it here.
const OWN_TID_OFFSET: u16 = 4;

/// With the offsets of its fields.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Tracepoint {
    Switch { state: u16, next: u16 },
    Wake { wakee: u16 },
}

/// What one sample tells.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Traced {
    /// The sample's thread leaves its CPU. `tids` are its own and the next one's.
    Leaves {
        to: ThreadState,
        tids: Option<[u32; 2]>,
    },
    Wakes {
        tid: u32,
        /// Otherwise an interrupt came upon the sample's thread.
        is_by_thread: bool,
    },
}

/// By their ids. The formats are text, among binary sizes and other texts.
pub(crate) fn parse(tracing_data: &[u8]) -> Vec<(u64, Tracepoint)> {
    let of_format = |text: &str| {
        let (format, _) = text.split_once("\nprint fmt:")?;
        let number_after = |start: &str| {
            let rest = format.split_once(start)?.1.trim_start();
            rest.split([';', '\n']).next()?.parse::<u16>().ok()
        };
        let offset = |field| number_after(&format!(" {field};\toffset:"));
        let tracepoint = match format.lines().next()? {
            "switch" => Tracepoint::Switch {
                state: offset("prev_state")?,
                next: offset("next_pid")?,
            },
            "waking" | "wakeup" => Tracepoint::Wake {
                wakee: offset("pid")?,
            },
            _ => return None,
        };
        Some((number_after("\nID:")?.into(), tracepoint))
    };
    let text = String::from_utf8_lossy(tracing_data);
    let formats = text.split("name: sched_").skip(1);
    formats.filter_map(of_format).collect()
}

impl Tracepoint {
    /// `tid` is the sample's.
    pub fn read(self, raw: &[u8], tid: u32) -> Option<Traced> {
        let word = |offset: u16| Fields(raw.get(offset.into()..)?).u32();
        // In a pid namespace, the fields have other ids than all else. An ended thread has none.
        let own = word(OWN_TID_OFFSET).filter(|&own| own == tid || tid == u32::MAX);
        Some(match self {
            Self::Switch { state, next } => Traced::Leaves {
                // The mark of pre-emption has moved between kernels, but never into this byte.
                to: match word(state)? as u8 {
                    0 => ThreadState::Queued,
                    _ => ThreadState::Blocked,
                },
                tids: own.zip(word(next)).map(Into::into),
            },
            Self::Wake { wakee } => Traced::Wakes {
                tid: own.and(word(wakee))?,
                is_by_thread: pitot_ingest::wakee(raw, wakee).is_some(),
            },
        })
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    const FORMATS: &str = "\0\x07name: sched_waking\nID: 7\nformat:\n\
        \tfield:int common_pid;\toffset:4;\tsize:4;\n\tfield:pid_t pid;\toffset:8;\tsize:4;\n\
        \nprint fmt: \0name: sched_switch\nID: 9\nformat:\n\
        \tfield:long prev_state;\toffset:8;\tsize:4;\n\tfield:pid_t next_pid;\toffset:12;\n\
        \nprint fmt: name: sched_wakeup_new\nID: 3\n\tfield:pid_t pid;\toffset:8;\n\nprint fmt:";

    #[test]
    fn fields_are_read_where_the_file_says() {
        let [(7, wake), (9, switch)] = parse(FORMATS.as_bytes())[..] else {
            panic!()
        };
        let raw = |words: [u32; 4]| words.map(u32::to_le_bytes).concat();
        let wakes = |is_by_thread| {
            Some(Traced::Wakes {
                tid: 6,
                is_by_thread,
            })
        };
        assert_eq!(wake.read(&raw([0, 5, 6, 0]), 5), wakes(true));
        assert_eq!(wake.read(&raw([8 << 16, 5, 6, 0]), 5), wakes(false));
        let leaves = |to, tids| Some(Traced::Leaves { to, tids });
        assert_eq!(
            switch.read(&raw([0, 5, 0x100, 6]), 5),
            leaves(ThreadState::Queued, Some([5, 6]))
        );
        // In a pid namespace.
        assert_eq!(wake.read(&raw([0, 5, 6, 0]), 1), None);
        assert_eq!(
            switch.read(&raw([0, 5, 2, 6]), 1),
            leaves(ThreadState::Blocked, None)
        );
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default()
        })]

        #[test]
        fn a_damaged_format_reads_nothing_from_a_short_sample(
            place in 0..FORMATS.len(),
            byte in any::<u8>(),
            raw in prop::collection::vec(any::<u8>(), 0..4),
        ) {
            let mut formats = FORMATS.as_bytes().to_vec();
            formats[place] = byte;
            for (_, tracepoint) in parse(&formats) {
                prop_assert_eq!(tracepoint.read(&raw, 0), None);
            }
        }
    }
}
