//! The built-in analyses, on each CPU.
