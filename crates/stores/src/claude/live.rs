//! What Claude Code's folder says about a session that is running.

use std::fs;
use std::path::{Path, PathBuf};

use gangway_transcript::json;
use serde::Deserialize;
use serde_json::Value;

use crate::jsonl::{Jsonl, trim};
use crate::{Environment, StoreError};

pub struct ClaudeFolder {
    pub(super) root: PathBuf,
    global_config: PathBuf,
}

impl ClaudeFolder {
    pub fn new(environment: &Environment) -> Self {
        let chosen = environment.path("CLAUDE_CONFIG_DIR");
        let global_config = chosen.as_deref().unwrap_or(environment.home()).join(".claude.json");
        Self { root: chosen.unwrap_or_else(|| environment.home().join(".claude")), global_config }
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    /// The `env` of `.claude.json`, which tools see and Claude's reported settings lack.
    pub fn global_env(&self) -> Value {
        #[derive(Deserialize)]
        struct Config {
            env: Value,
        }
        let bytes = fs::read(&self.global_config).unwrap_or_default();
        json::from_slice::<Config>(trim(&bytes)).map(|it| it.env).unwrap_or_default()
    }

    /// How many processes have registered with this session. Some may have died since.
    pub fn registered(&self, session_id: &str) -> usize {
        let files =
            fs::read_dir(self.root.join("sessions")).into_iter().flatten().flatten().map(|it| it.path());
        let records = files.filter(|path| path.extension().is_some_and(|end| end == "json"));
        records.filter(|path| fs::read_to_string(path).is_ok_and(|text| text.contains(session_id))).count()
    }

    /// The ids of the model's responses in a transcript from `offset` on, and where its whole lines end.
    pub fn responses_since(transcript: &Path, offset: u64) -> Result<(Vec<String>, u64), StoreError> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Line {
            r#type: String,
            uuid: String,
            #[serde(default)]
            is_sidechain: bool,
            message: Message,
        }
        #[derive(Deserialize)]
        struct Message {
            model: Option<String>,
        }
        let (mut file, mut ids, mut end) = (Jsonl::open(transcript)?, Vec::new(), offset);
        let marker = memchr::memmem::Finder::new(r#""type":"assistant""#);
        file.skip_to(offset)?;
        while let Some(span) = file.advance()? {
            end = if file.record().ends_with(b"}") { span.start + span.len } else { span.start };
            let line = marker.find(file.record()).and_then(|_| json::from_slice::<Line>(file.record()).ok());
            let is_response = |it: &Line| {
                it.r#type == "assistant"
                    && !it.is_sidechain
                    && it.message.model.as_deref() != Some("<synthetic>")
            };
            ids.extend(line.filter(is_response).map(|line| line.uuid));
        }
        Ok((ids, end))
    }
}
