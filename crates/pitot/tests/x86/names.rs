//! Events by the names that other tools give them.
