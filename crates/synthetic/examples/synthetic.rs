//! Writes a large result for a benchmark.

use std::path::Path;

use pitot_synthetic::Large;

const USAGE: &str =
    "synthetic DIR [samples=N] [ranks=N] [threads=N] [events=N] [stacks=N] [seed=N] [waits=1]";

fn main() -> Result<(), &'static str> {
    let mut arguments = std::env::args().skip(1);
    let result = arguments
        .next()
        .filter(|path| !path.starts_with('-'))
        .ok_or(USAGE)?;
    let mut large = Large {
        samples: 10_000_000,
        ranks: 1,
        threads: 16,
        events: 1,
        stacks: 100_000,
        seed: 1,
        has_waits: false,
    };
    for argument in arguments {
        let (name, number) = argument.split_once('=').ok_or(USAGE)?;
        let number = number
            .parse::<std::num::NonZeroU32>()
            .map_err(|_| USAGE)?
            .get();
        match name {
            "samples" => large.samples = number.into(),
            "ranks" => large.ranks = number,
            "threads" => large.threads = number,
            "events" => large.events = number,
            "stacks" => large.stacks = number as usize,
            "seed" => large.seed = number.into(),
            "waits" => large.has_waits = true,
            _ => return Err(USAGE),
        }
    }
    large.write(Path::new(&result));
    Ok(())
}
