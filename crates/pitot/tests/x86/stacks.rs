//! Stacks of hardware events, precise or not.
