//! When a run's events should be on. Times are from the start of the run.

use std::time::Duration;

use pitot_result::Timing;

use crate::control::State;

/// A program may pause in a loop. Past this many, the last window stands for all the rest.
const MAX_WINDOWS: usize = 1000;

pub(super) struct Window {
    /// Until the delay is over.
    opens_at: Option<Duration>,
    duration: Option<Duration>,
    pub is_paused: bool,
    on_since: Option<Duration>,
    on_before: Duration,
    is_unbroken: bool,
    spans: Vec<pitot_result::Window>,
}

impl Window {
    pub fn new(timing: &Timing, launched_at: Duration) -> Self {
        Self {
            opens_at: (!timing.delay.is_zero()).then(|| launched_at + timing.delay),
            duration: timing.duration,
            is_paused: timing.starts_paused,
            on_since: None,
            on_before: Duration::ZERO,
            is_unbroken: true,
            spans: Vec::new(),
        }
    }

    pub fn state(&self) -> State {
        match self {
            Self {
                is_paused: true, ..
            } => State::Paused,
            Self {
                opens_at: Some(_), ..
            } => State::Waiting,
            _ => State::Sampling,
        }
    }

    pub fn is_in_delay(&self) -> bool {
        self.opens_at.is_some()
    }

    pub fn end_delay(&mut self) {
        self.opens_at = None;
    }

    /// Says whether the events must now be switched on or off.
    pub fn update(&mut self, now: Duration) -> Option<bool> {
        self.opens_at.take_if(|opens_at| *opens_at <= now);
        self.is_unbroken &= self.state() == State::Sampling;
        match (self.state() == State::Sampling, self.on_since) {
            (true, None) => {
                self.on_since = Some(now);
                match self.spans.get_mut(MAX_WINDOWS - 1) {
                    Some(last) => last.end_us = None,
                    None => self.spans.push(pitot_result::Window {
                        start_us: now.as_micros() as u64,
                        end_us: None,
                    }),
                }
                Some(true)
            }
            (false, Some(_)) => {
                self.close(now);
                Some(false)
            }
            _ => None,
        }
    }

    pub fn close(&mut self, now: Duration) {
        self.on_before = self.time_on(now);
        if let (Some(_), Some(last)) = (self.on_since.take(), self.spans.last_mut()) {
            last.end_us = Some(now.as_micros() as u64);
        }
    }

    pub fn is_on(&self) -> bool {
        self.on_since.is_some()
    }

    pub fn has_been_on(&self) -> bool {
        !self.spans.is_empty()
    }

    pub fn time_on(&self, now: Duration) -> Duration {
        self.on_before
            + self
                .on_since
                .map_or(Duration::ZERO, |since| now.saturating_sub(since))
    }

    pub fn is_over(&self, now: Duration) -> bool {
        self.duration
            .is_some_and(|duration| self.time_on(now) >= duration)
    }

    /// When the delay or the duration will end, as things stand.
    pub fn next_edge(&self) -> Option<Duration> {
        let end = self
            .on_since
            .zip(self.duration)
            .map(|(since, duration)| since + duration.saturating_sub(self.on_before));
        self.opens_at.or(end)
    }

    /// As a result has them: none if the events were on throughout, and an empty one if never.
    pub fn stored(&self) -> Vec<pitot_result::Window> {
        match self.spans[..] {
            [] => vec![pitot_result::Window {
                start_us: 0,
                end_us: Some(0),
            }],
            _ if self.is_unbroken => Vec::new(),
            _ => self.spans.clone(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn seconds(seconds: u64) -> Duration {
        Duration::from_secs(seconds)
    }

    #[test]
    fn a_pause_moves_the_end_of_the_duration() {
        let timing = Timing {
            delay: seconds(91),
            duration: Some(seconds(5)),
            ..Timing::default()
        };
        let mut window = Window::new(&timing, seconds(0));
        assert_eq!(
            (window.update(seconds(90)), window.next_edge()),
            (None, Some(seconds(91)))
        );
        assert_eq!(
            (window.update(seconds(91)), window.next_edge()),
            (Some(true), Some(seconds(96)))
        );
        window.is_paused = true;
        assert_eq!(
            (window.update(seconds(93)), window.next_edge()),
            (Some(false), None)
        );
        window.is_paused = false;
        assert_eq!(
            (window.update(seconds(100)), window.next_edge()),
            (Some(true), Some(seconds(103)))
        );
        assert_eq!(
            [102, 103].map(|now| window.is_over(seconds(now))),
            [false, true]
        );
    }

    #[test]
    fn a_program_that_pauses_in_a_loop_cannot_swell_the_manifest() {
        let mut window = Window::new(&Timing::default(), seconds(0));
        for now in 0..10_000 {
            window.is_paused = now % 2 == 1;
            window.update(seconds(now));
        }
        assert_eq!(window.stored().len(), MAX_WINDOWS);
        assert_eq!(window.time_on(seconds(10_000)), seconds(5000));
    }
}
