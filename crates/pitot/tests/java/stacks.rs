//! Questions to folded stacks.

/// Each stack, root first, with its samples.
#[derive(Debug)]
pub struct Stacks(pub Vec<(Vec<String>, u64)>);

pub fn holds(stack: &[String], chain: &[&str]) -> bool {
    stack.windows(chain.len()).any(|window| window == chain)
}

impl Stacks {
    pub fn count(&self, is_wanted: impl Fn(&[String]) -> bool) -> u64 {
        let wanted = self.0.iter().filter(|(stack, _)| is_wanted(stack));
        wanted.map(|(_, samples)| samples).sum()
    }

    /// The samples in which these functions call one another directly.
    pub fn holding(&self, chain: &[&str]) -> u64 {
        self.count(|stack| holds(stack, chain))
    }

    pub fn only(mut self, is_wanted: impl Fn(&[String]) -> bool) -> Stacks {
        self.0.retain(|(stack, _)| is_wanted(stack));
        self
    }

    #[track_caller]
    pub fn percent(&self, samples: u64) -> f64 {
        let all = self.count(|_| true);
        assert!(all >= 100, "too few samples: {self:?}");
        100.0 * samples as f64 / all as f64
    }

    #[track_caller]
    pub fn assert_share(&self, least_percent: f64, is_right: impl Fn(&[String]) -> bool) {
        let percent = self.percent(self.count(&is_right));
        let mut wrong: Vec<_> = self
            .0
            .iter()
            .filter(|(stack, _)| !is_right(stack))
            .collect();
        wrong.sort_by_key(|(_, samples)| std::cmp::Reverse(samples));
        wrong.truncate(5);
        assert!(
            percent >= least_percent,
            "only {percent:.1} % are right; the others include {wrong:?}"
        );
    }
}
