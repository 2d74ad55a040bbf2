//! Finds the waiter that the release of a lock woke, where no record says so.
//!
//! The kernel wakes a futex's waiters one at a time, in the order in which they came. So it is the
//! first of them to run, unless a thread that blocked sooner, on something unknown, ran before it.

use std::collections::VecDeque;
use std::sync::Arc;

use super::charge::UnwoundSite;
use crate::decode::scheduling::{Look, WaitObject};

const MAX_UNCLAIMED: usize = 32;

/// Those of one process that no waiter has yet claimed, oldest first.
#[derive(Default)]
pub(super) struct Unlocks(VecDeque<Unlock>);

struct Unlock {
    address: u64,
    /// Only a thread that blocked before this may have been woken.
    blocked_before: u64,
    site: Arc<UnwoundSite>,
}

impl Unlocks {
    /// Gives the place to keep its stack in.
    pub fn add(&mut self, time: u64, address: u64) -> Arc<UnwoundSite> {
        if self.0.len() == MAX_UNCLAIMED {
            self.0.pop_front();
        }
        let site = Arc::<UnwoundSite>::default();
        self.0.push_back(Unlock {
            address,
            blocked_before: time,
            site: site.clone(),
        });
        site
    }

    /// For a thread that runs again, after a wait that began at `since` and may have had a look.
    pub fn claim(&mut self, since: u64, look: Option<&Look>) -> Option<Arc<UnwoundSite>> {
        let Some(look) = look else {
            for unlock in &mut self.0 {
                unlock.blocked_before = unlock.blocked_before.min(since);
            }
            return None;
        };
        let is_its = |unlock: &Unlock| {
            since < unlock.blocked_before
                && look.object == Some(WaitObject::Address(unlock.address))
        };
        let position = self.0.iter().position(is_its)?;
        Some(self.0.remove(position)?.site)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::decode::scheduling::WaitKind;

    fn claims(unlocks: &mut Unlocks, since: u64, address: u64) -> bool {
        let look = Look {
            started: since,
            gap_ns: 0,
            kind: WaitKind::Lock,
            object: Some(WaitObject::Address(address)),
            has_holder: true,
        };
        unlocks.claim(since, Some(&look)).is_some()
    }

    #[test]
    fn an_unlock_wakes_one_thread_that_was_waiting_for_that_lock() {
        let unlocks = &mut Unlocks::default();
        unlocks.add(100, 0xa0);
        assert!(!claims(unlocks, 10, 0xb0) && !claims(unlocks, 110, 0xa0));
        assert!(claims(unlocks, 10, 0xa0) && !claims(unlocks, 20, 0xa0));
    }

    #[test]
    fn an_unseen_wait_may_have_been_the_one_unless_it_began_later() {
        for (unseen_since, is_claimed) in [(5, false), (15, true)] {
            let unlocks = &mut Unlocks::default();
            unlocks.add(100, 0xa0);
            assert!(unlocks.claim(unseen_since, None).is_none());
            assert_eq!(claims(unlocks, 10, 0xa0), is_claimed);
        }
    }
}
