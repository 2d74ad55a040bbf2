//! How far some instructions work on vectors.

use std::collections::BTreeMap;

use crate::decode::Work;
use crate::{Instruction, Width};

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Vectors {
    /// That of most of the vector instructions. Absent for scalar code.
    pub width: Option<Width>,
    /// Of the instructions that load, store or compute data.
    pub share: f64,
}

impl Vectors {
    pub(crate) fn of<'a>(instructions: impl Iterator<Item = &'a Instruction>) -> Self {
        let (mut packed, mut transfers) = (BTreeMap::<Width, u32>::new(), BTreeMap::new());
        let (mut vector, mut scalar, mut has_scalar_floats) = (0u32, 0u32, false);
        for work in instructions.map(|it| it.work) {
            match work {
                Work::Packed(width) => *packed.entry(width).or_default() += 1,
                Work::Transfer(width) => *transfers.entry(width).or_default() += 1,
                Work::ScalarFloat => has_scalar_floats = true,
                _ => {}
            }
            vector += u32::from(matches!(
                work,
                Work::Packed(_) | Work::Transfer(_) | Work::Either(_)
            ));
            scalar += u32::from(matches!(work, Work::Scalar | Work::ScalarFloat));
        }
        // Loads and shuffles may only feed the scalar arithmetic, as in a sum that keeps its order.
        if has_scalar_floats {
            vector = packed.values().sum();
        }
        let usual =
            |widths: BTreeMap<Width, u32>| widths.into_iter().max_by_key(|&(_, count)| count);
        // Beside scalar arithmetic, a wide load or store only copies a structure.
        let width = usual(packed).or(usual(transfers).filter(|_| !has_scalar_floats));
        width.map_or(Self::default(), |(width, _)| Self {
            width: Some(width),
            share: f64::from(vector) / f64::from(vector + scalar),
        })
    }
}
