//! Work on many items at once, in their order.

use std::collections::HashMap;
use std::sync::RwLock;

use rayon::prelude::*;

/// For fewer items than this, starting the threads costs more than it saves.
const WORTH_THREADS: usize = 64;

pub fn map_all<T: Sync, R: Send>(items: &[T], work: impl Fn(&T) -> R + Sync + Send) -> Vec<R> {
    if items.len() < WORTH_THREADS { items.iter().map(work).collect() } else { map_each(items, work) }
}

/// One result for each run of items, and few enough runs that the results take no room.
pub fn map_chunks<T: Sync, R: Send>(items: &[T], work: impl Fn(&[T]) -> R + Sync + Send) -> Vec<R> {
    map_all(&Vec::from_iter(items.chunks(items.len().div_ceil(512).max(1))), |chunk| work(chunk))
}

/// Answers that threads share, each worked out when it is first asked for.
pub struct Memo<K, V>(RwLock<HashMap<K, V>>);

impl<K, V> Default for Memo<K, V> {
    fn default() -> Self {
        Self(RwLock::default())
    }
}

impl<K: std::hash::Hash + Eq, V: Clone> Memo<K, V> {
    pub fn get(&self, key: K, work_out: impl FnOnce() -> V) -> V {
        if let Some(known) = self.0.read().ok().and_then(|answers| answers.get(&key).cloned()) {
            return known;
        }
        let answer = work_out();
        if let Ok(mut answers) = self.0.write() {
            answers.insert(key, answer.clone());
        }
        answer
    }
}

/// For items that each take long, such as a subprocess.
pub fn map_each<T: Sync, R: Send>(items: &[T], work: impl Fn(&T) -> R + Sync + Send) -> Vec<R> {
    items.par_iter().map(work).collect()
}
