//! The manual's examples for many events and for offcore events.
