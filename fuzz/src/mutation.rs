//! Numbers at the edges of their types, which flipping bytes seldom makes of digits or varints.

const EDGES: [u64; 8] = [
    0,
    u16::MAX as u64,
    i32::MAX as u64,
    u32::MAX as u64,
    1 << 40,
    i64::MAX as u64,
    u64::MAX - 1,
    u64::MAX,
];

pub fn mutate(buffer: &mut [u8], size: usize, most: usize, seed: u32) -> usize {
    let [kind, edge, ..] = seed.to_le_bytes();
    let edge = EDGES[usize::from(edge) % EDGES.len()];
    let place = (seed >> 11) as usize % size.max(1);
    let mut bytes = buffer[..size].to_vec();
    let is_digit = |at: usize| bytes[at].is_ascii_digit();
    match (kind % 8, (place..size).find(|&at| is_digit(at))) {
        (0 | 1, Some(digit)) => {
            let start = (0..digit).rfind(|&at| !is_digit(at)).map_or(0, |at| at + 1);
            let end = (digit..size).find(|&at| !is_digit(at)).unwrap_or(size);
            bytes.splice(start..end, edge.to_string().into_bytes());
        }
        (2, _) if size > 0 => {
            bytes.splice(place..=place, varint(edge));
        }
        _ => return libfuzzer_sys::fuzzer_mutate(buffer, size, most),
    }
    bytes.truncate(most);
    buffer[..bytes.len()].copy_from_slice(&bytes);
    bytes.len()
}

fn varint(mut value: u64) -> Vec<u8> {
    let mut bytes = Vec::new();
    while value >= 0x80 {
        bytes.push(value as u8 | 0x80);
        value >>= 7;
    }
    bytes.push(value as u8);
    bytes
}
