//! Keeps the stores' cache between runs. It only saves time, so no failure here is an error.

use gangway_stores::Cache;

use super::Library;
use crate::paths;

const FILE: &str = "cache.json";

impl Library {
    pub fn cache(&self) -> &Cache {
        let load = || {
            self.stores
                .cache
                .restore(&std::fs::read(paths::data_folder(&self.home).join(FILE)).unwrap_or_default())
        };
        self.cache_is_loaded.call_once(load);
        &self.stores.cache
    }

    /// Saves nothing if DSH's home does not exist, to avoid creating it.
    pub fn save_cache(&self) {
        if !self.home.path().is_dir() {
            return;
        }
        self.cache().take_changes().and_then(|bytes| paths::replace_data_file(&self.home, FILE, &bytes));
    }
}
