//! Keeps the stores' cache between runs. It only saves time, so no failure here is an error.

use gangway_stores::{Cache, Conversation, Store, Stores};

use super::Library;
use crate::paths;

const FILE: &str = "cache.json";

impl Library {
    pub fn cache(&self) -> &Cache {
        self.cache_is_loaded.call_once(|| self.load_cache(&self.stores.cache));
        &self.stores.cache
    }

    /// Lists some of the agents' stores, and keeps none of their rows in memory unless the cache is already there.
    pub fn list_once(&self, is_wanted: impl Fn(&Store) -> bool) -> Vec<Conversation> {
        let temporary = (!self.cache_is_loaded.is_completed()).then(|| Stores::new(&self.environment));
        if let Some(stores) = &temporary {
            self.load_cache(&stores.cache);
        }
        let stores = temporary.as_ref().unwrap_or(&self.stores);
        stores.iter().filter(|store| is_wanted(store)).flat_map(|store| store.list().conversations).collect()
    }

    fn load_cache(&self, cache: &Cache) {
        cache.restore(&std::fs::read(paths::data_folder(&self.home).join(FILE)).unwrap_or_default());
    }

    /// Saves nothing if DSH's home does not exist, to avoid creating it.
    pub fn save_cache(&self) {
        if !self.home.path().is_dir() {
            return;
        }
        if let Some(bytes) = self.cache().take_changes() {
            paths::replace_data_file(&self.home, FILE, &bytes);
        }
    }
}
