//! How events are opened: their periods, their precision and their CPUs.
