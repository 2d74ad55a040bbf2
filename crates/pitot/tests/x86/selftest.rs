//! `pitot selftest` on a PMU that is right, and on one that is wrong.
