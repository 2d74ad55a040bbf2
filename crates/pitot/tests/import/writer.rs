//! Writes perf.data for cases that no perf at hand would record.

use std::io::Write;

use pitot_ingest::sample_field::*;

pub const KERNEL: u16 = 1;
pub const USER: u16 = 2;
pub const USER_MARKER: u64 = -512i64 as u64;
pub const KERNEL_MARKER: u64 = -128i64 as u64;
/// What [`Recording::sample`] writes before its further fields.
pub const BASIC: u64 = IP | TID | TIME | ID | PERIOD;

pub fn words(words: &[u64]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}

pub fn padded(text: &str) -> Vec<u8> {
    let mut bytes = text.as_bytes().to_vec();
    bytes.resize((text.len() + 1).next_multiple_of(8), 0);
    bytes
}

pub fn string(text: &str) -> Vec<u8> {
    let padded = padded(text);
    [&(padded.len() as u32).to_le_bytes()[..], &padded].concat()
}

pub fn record(kind: u32, misc: u16, body: &[u8]) -> Vec<u8> {
    let header = u64::from(kind) | u64::from(misc) << 32 | (body.len() as u64 + 8) << 48;
    [&header.to_le_bytes(), body].concat()
}

fn task(pid: u32) -> u64 {
    u64::from(pid) << 32 | u64::from(pid)
}

/// Its events have the ids 1, 2, …, and each process has one thread.
#[derive(Default, Clone)]
pub struct Recording {
    /// The words of each `perf_event_attr`.
    pub attrs: Vec<[u64; 16]>,
    /// By rising number.
    pub features: Vec<(u64, Vec<u8>)>,
    pub records: Vec<Vec<u8>>,
}

impl Recording {
    /// Of generic hardware events: 0 is `cycles`, and 1 `instructions`.
    pub fn of(configs: &[u64], sample_type: u64) -> Self {
        let attr = |&config: &u64| {
            let mut attr = [0; 16];
            attr[..6].copy_from_slice(&[128 << 32, config, 1000, sample_type, 0, 1 << 18]);
            attr
        };
        Self {
            attrs: configs.iter().map(attr).collect(),
            ..Self::default()
        }
    }

    pub fn sample(&mut self, id: u64, time: u64, pid: u32, ip: u64, further: &[u64]) -> &mut Self {
        let mode = if ip >> 63 == 1 { KERNEL } else { USER };
        let body = [words(&[ip, task(pid), time, id, 10 * id]), words(further)].concat();
        self.records.push(record(9, mode, &body));
        self
    }

    /// A record that is no sample. At the time 0, it is one that perf made up.
    pub fn other(
        &mut self,
        (kind, misc): (u32, u16),
        time: u64,
        id: u64,
        body: &[u8],
    ) -> &mut Self {
        self.records
            .push(record(kind, misc, &[body, &words(&[0, time, id])].concat()));
        self
    }

    pub fn exec(&mut self, time: u64, pid: u32, name: &str) -> &mut Self {
        self.other(
            (3, 1 << 13),
            time,
            0,
            &[words(&[task(pid)]), padded(name)].concat(),
        )
    }

    /// Maps a MiB from the start of the file.
    pub fn map(&mut self, time: u64, pid: u32, start: u64, path: &str) -> &mut Self {
        self.other(
            (1, USER),
            time,
            0,
            &[words(&[task(pid), start, 1 << 20, 0]), padded(path)].concat(),
        )
    }

    pub fn kernel_at(&mut self, symbol: &str, base: u64) -> &mut Self {
        let body = [
            words(&[u32::MAX.into(), base, 1 << 24, base]),
            padded(&format!("[kernel.kallsyms]{symbol}")),
        ];
        self.other((1, KERNEL), 0, 0, &body.concat())
    }

    pub fn build_id(&mut self, path: &str, id: &[u8]) -> &mut Self {
        let mut body = [&[0xff; 4], id].concat();
        body.resize(28, 0);
        self.features
            .insert(0, (2, record(0, USER, &[body, padded(path)].concat())));
        self
    }

    /// Call it before [`Recording::group`], and without [`Recording::machine`].
    pub fn arch(&mut self, name: &str) -> &mut Self {
        self.features.push((6, string(name)));
        self
    }

    /// Names the recording machine's kernel and CPU.
    pub fn machine(&mut self, release: &str, cpuid: &str) -> &mut Self {
        self.features
            .extend([(4, string(release)), (9, string(cpuid))]);
        self
    }

    /// Makes one group of the first events. Call it after [`Recording::machine`].
    pub fn group(&mut self, size: u32) -> &mut Self {
        let place = [0, size].map(u32::to_le_bytes).concat();
        let body = [&1u32.to_le_bytes()[..], &string("{anon_group}"), &place];
        self.features.push((17, body.concat()));
        self
    }

    /// Puts the records in one zstd stream, in pieces that end anywhere.
    pub fn compressed(&self, kind: u32) -> Self {
        let mut encoder = zstd::Encoder::new(Vec::new(), 1).unwrap();
        encoder.write_all(&self.records.concat()).unwrap();
        encoder.flush().unwrap();
        let piece = |piece: &[u8]| match kind {
            81 => record(kind, 0, piece),
            _ => record(
                kind,
                0,
                &[&words(&[piece.len() as u64]), piece, &[0; 3]].concat(),
            ),
        };
        Self {
            records: encoder.get_ref().chunks(61).map(piece).collect(),
            ..self.clone()
        }
    }

    pub fn pipe(&self) -> Vec<u8> {
        let mut bytes = [&b"PERFILE2"[..], &words(&[16])].concat();
        for (id, attr) in (1..).zip(&self.attrs) {
            bytes.extend(record(64, 0, &[words(attr), words(&[id])].concat()));
        }
        for (feature, body) in &self.features {
            bytes.extend(record(80, 0, &[&words(&[*feature])[..], body].concat()));
        }
        [bytes, self.records.concat()].concat()
    }

    pub fn file(&self) -> Vec<u8> {
        let (count, data) = (self.attrs.len() as u64, self.records.concat());
        let (attrs_at, data_at) = (104 + 8 * count, 104 + 152 * count);
        let bits = self.features.iter().map(|(feature, _)| 1 << feature).sum();
        let header = [
            104,
            144,
            attrs_at,
            144 * count,
            data_at,
            data.len() as u64,
            0,
            0,
            bits,
            0,
            0,
            0,
        ];
        let mut bytes = [
            &b"PERFILE2"[..],
            &words(&header),
            &words(&Vec::from_iter(1..=count)),
        ]
        .concat();
        for (position, attr) in (0..).zip(&self.attrs) {
            bytes.extend([words(attr), words(&[104 + 8 * position, 8])].concat());
        }
        bytes.extend(data);
        let mut place = (bytes.len() + 16 * self.features.len()) as u64;
        for (_, body) in &self.features {
            bytes.extend(words(&[place, body.len() as u64]));
            place += body.len() as u64;
        }
        bytes.extend(self.features.iter().flat_map(|(_, body)| body));
        bytes
    }
}

/// 300 samples of `cycles` and 100 of `instructions`, in two libraries and under a caller.
pub fn plain() -> Recording {
    let mut recording = Recording::of(&[0, 1], BASIC | CALLCHAIN);
    recording.features.push((3, string("node7")));
    recording
        .exec(1, 7, "sim")
        .map(2, 7, 1 << 20, "/absent/a.so")
        .map(3, 7, 2 << 20, "/absent/b.so");
    for step in 0..400 {
        let (id, ip) = if step % 4 == 3 {
            (2, 2 << 20)
        } else {
            (1, (1 << 20) + step)
        };
        recording.sample(
            id,
            1000 * (step + 1),
            7,
            ip,
            &[3, USER_MARKER, ip, (2 << 20) + 9],
        );
    }
    recording
}
