//! Works out what the registers were before an instruction, from what they are after it.

use crate::step::{Formula, Step, Values};

/// `steps` ran one after the other, and left `after`. The formula is of the last one's registers.
pub(crate) fn evaluate(formula: &Formula, steps: &[Step], after: Values, bias: u64) -> Option<u64> {
    let (last, earlier) = steps.split_last()?;
    let before_last = undo(last, &after);
    formula.value(&before_last, bias).or_else(|| {
        let mut states = vec![before_last];
        for step in earlier.iter().rev() {
            states.push(undo(step, states.last()?));
        }
        let mut values = states.pop()?;
        for step in earlier {
            values = redo(step, &values, states.pop()?, bias);
        }
        formula.value(&values, bias)
    })
}

fn undo(step: &Step, after: &Values) -> Values {
    let mut before: Values = std::array::from_fn(|at| after[at].filter(|_| !writes(step, at)));
    if let Some((target, formula)) = step.result
        && let Some((source, value)) = formula.sole_register().zip(after[usize::from(target)])
    {
        before[usize::from(source)] = Some(value.wrapping_sub(formula.constant));
    }
    before
}

/// Fills the gaps in `after`.
fn redo(step: &Step, before: &Values, mut after: Values, bias: u64) -> Values {
    for (at, value) in after.iter_mut().enumerate() {
        *value = value.or(before[at].filter(|_| !writes(step, at)));
    }
    if let Some((target, formula)) = step.result {
        let target = &mut after[usize::from(target)];
        *target = target.or(formula.value(before, bias));
    }
    after
}

fn writes(step: &Step, register: usize) -> bool {
    step.written >> register & 1 == 1
}
