//! The noise between the runs of `record --repeat`, by Student's t with a pooled variance.

use std::f64::consts::FRAC_2_PI;

use pitot_metrics::students_t;

use crate::{Field, Key, Read, SampleColumn, Source, ValueType};

pub(super) const RUN: Field = Field {
    name: "run",
    title: "Run",
    value_type: ValueType::Number,
    read: Read::Sample(|origin| origin.run.into()),
    first_column: None,
};

/// Keeps the runs apart.
pub(super) const BY_RUN: Key = Key {
    name: "run",
    filter_help: ("", ""),
    fields: &[RUN],
    source: Source::Sample {
        column: SampleColumn::Part,
        matches: |_, _, _| true,
    },
};

#[derive(Debug, Clone, Copy)]
pub(super) struct Spread {
    difference: f64,
    /// The standard error of the difference of the means.
    pub error: f64,
    pub freedom: usize,
}

/// Each side has its number of runs, the sum of their parts of the mean, and that of the parts'
/// squares. A side with one run is taken to vary as the other does.
pub(super) fn spread(sides: [(usize, [f64; 2]); 2]) -> Option<Spread> {
    let freedom = (sides[0].0 + sides[1].0).saturating_sub(2);
    let [(old_runs, old_mean, old), (new_runs, new_mean, new)] =
        sides.map(|(runs, [mean, squares])| {
            let runs = runs as f64;
            (runs, mean, (runs * (runs * squares - mean * mean)).max(0.0))
        });
    (freedom > 0).then(|| Spread {
        difference: new_mean - old_mean,
        error: ((old + new) / freedom as f64 * (old_runs.recip() + new_runs.recip())).sqrt(),
        freedom,
    })
}

impl Spread {
    /// Half the width of the 95 % interval of the difference.
    pub fn margin(self) -> f64 {
        students_t(self.freedom) * self.error
    }

    /// Both tails, by the finite series that a whole number of degrees of freedom has.
    pub fn p_value(self) -> f64 {
        let angle = (self.difference.abs()).atan2(self.error * (self.freedom as f64).sqrt());
        let ((sine, cosine), is_odd) = (angle.sin_cos(), self.freedom % 2 == 1);
        let (mut term, mut sum) = (if is_odd { cosine } else { 1.0 }, 0.0);
        for power in (self.freedom % 2..self.freedom).step_by(2) {
            sum += term;
            term *= cosine * cosine * (power + 1) as f64 / (power + 2) as f64;
        }
        let within = match is_odd {
            true => FRAC_2_PI * (angle + sine * sum),
            false => sine * sum,
        };
        (1.0 - within).max(0.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn of(before: &[f64], after: &[f64]) -> Option<Spread> {
        spread([before, after].map(|runs| {
            let parts = || runs.iter().map(|run| run / runs.len() as f64);
            (runs.len(), [parts().sum(), parts().map(|it| it * it).sum()])
        }))
    }

    #[test]
    fn a_difference_as_large_as_its_margin_comes_one_time_in_twenty() {
        for freedom in [1, 2, 3, 4, 5, 8, 30, 1998] {
            let spread = Spread {
                difference: -2.0 * students_t(freedom),
                error: 2.0,
                freedom,
            };
            assert!((spread.p_value() - 0.05).abs() < 1e-4, "{freedom}");
        }
    }

    #[test]
    fn the_variance_is_pooled() {
        // The squares about the means are 8 and 24.
        let both = of(&[8.0, 10.0, 12.0], &[18.0, 18.0, 24.0]).unwrap();
        assert!((both.error.powi(2) - 32.0 / 4.0 * 2.0 / 3.0).abs() < 1e-9);
        let one = of(&[8.0, 10.0, 12.0], &[20.0]).unwrap();
        assert!((one.error.powi(2) - 8.0 / 2.0 * 4.0 / 3.0).abs() < 1e-9);
        assert_eq!([both.freedom, one.freedom], [4, 2]);
        assert!(of(&[1.0], &[2.0]).is_none());
    }

    #[test]
    fn runs_that_agree_exactly_leave_no_doubt() {
        let p_value = |after: f64| of(&[4.0; 2], &[after; 2]).unwrap().p_value();
        assert_eq!([4.0, 6.0].map(p_value), [1.0, 0.0]);
    }
}
