//! What a runtime shares among its processes.

use std::any::Any;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

/// At most one value of each type.
#[derive(Default)]
pub(crate) struct State(Mutex<Vec<Arc<dyn Any + Send + Sync>>>);

impl State {
    pub fn get<T: Any + Default + Send + Sync>(&self) -> Arc<T> {
        let mut values = lock(&self.0);
        let known = (values.iter()).find_map(|value| value.clone().downcast().ok());
        known.unwrap_or_else(|| {
            let new = Arc::<T>::default();
            values.push(new.clone());
            new
        })
    }
}

/// A thread that died of a bug is reported when the pipeline is finished.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
