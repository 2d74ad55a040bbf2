//! What each sample weighs.
