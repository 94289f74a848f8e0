//! From the configuration to a `claude` command line.

use std::path::PathBuf;
use std::time::Duration;

use gangway_claude::{Launch, Start};
use serde_json::json;

use crate::config::{Config, Plugin};

/// Claude has Glob and Grep only if they are allowed by name. Bare names would allow any folder.
const SEARCH_TOOLS: &str = "--allowedTools=Glob(./**),Grep(./**)";

impl Config {
    pub fn launch(&self, cwd: PathBuf, start: Start) -> Launch {
        let mut arguments = vec![SEARCH_TOOLS.to_owned()];
        if let Some(sources) = &self.claude_setting_sources {
            let names: Vec<_> =
                sources.iter().filter_map(|it| json!(it).as_str().map(str::to_owned)).collect();
            arguments.push(format!("--setting-sources={}", names.join(",")));
        }
        let plugin = |it: &Plugin| {
            format!("--plugin-dir{}={}", if it.skip_mcp_discovery { "-no-mcp" } else { "" }, it.path.0)
        };
        arguments.extend(self.claude_plugins.iter().filter(|_| start != Start::Detached).map(plugin));
        arguments.extend(self.claude_args.iter().map(|argument| argument.0.clone()));
        let patience = Duration::from_millis(self.claude_request_timeout_ms.get());
        Launch {
            program: self.claude_program().into(),
            cwd,
            start,
            arguments,
            variables: Vec::new(),
            patience,
        }
    }
}
