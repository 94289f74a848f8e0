//! What Claude Code's folder says about a session that is running.

use std::fs;
use std::path::{Path, PathBuf};

use gangway_transcript::json;
use memchr::memmem::Finder;
use serde::Deserialize;
use serde_json::Value;
use uuid::Uuid;

use crate::jsonl::{Jsonl, trim};
use crate::{Environment, StoreError, file};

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
        let bytes = file::read_small(&self.global_config);
        json::from_slice::<Config>(trim(&bytes)).map(|it| it.env).unwrap_or_default()
    }

    /// How many Claude Code processes have registered as running this session. Some may have died since.
    pub fn registered(&self, session_id: &str) -> usize {
        let files =
            fs::read_dir(self.root.join("sessions")).into_iter().flatten().flatten().map(|it| it.path());
        let records = files.filter(|path| path.extension().is_some_and(|end| end == "json"));
        records.filter(|path| file::read_text(path).contains(session_id)).count()
    }

    pub fn transcript(&self, session_id: &str) -> Option<PathBuf> {
        let projects = fs::read_dir(self.root.join("projects")).ok()?.flatten();
        projects.map(|project| project.path().join(format!("{session_id}.jsonl"))).find(|path| path.is_file())
    }

    /// Visits the main conversation's messages from `offset` on, in the file's order, each with its uuid.
    /// Returns where the file's whole lines end.
    pub fn messages(
        transcript: &Path,
        offset: u64,
        mut visit: impl FnMut(String, ClaudeMessage),
    ) -> Result<u64, StoreError> {
        let (mut file, mut end) = (Jsonl::open(transcript)?, offset);
        let markers = [r#""type":"assistant""#, r#""type":"user""#, r#""queued_command""#].map(Finder::new);
        file.skip_to(offset)?;
        while let Some(span) = file.advance()? {
            let record = file.record();
            end = if record.ends_with(b"}") { span.start + span.len } else { span.start };
            if markers.iter().any(|marker| marker.find(record).is_some())
                && let Ok(line) = json::from_slice::<Line>(record)
                && let Some(message) = line.classify()
            {
                visit(line.uuid, message);
            }
        }
        Ok(end)
    }
}

/// A line of a transcript, without its content.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum ClaudeMessage {
    /// `prompt_id` is the uuid under which a client sent the prompt.
    Input {
        prompt_id: Option<Uuid>,
    },
    /// What Claude Code adds to a prompt, such as a skill's text.
    Hidden,
    Results {
        call_ids: Vec<String>,
    },
    Response {
        is_from_model: bool,
        has_calls: bool,
    },
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Line {
    r#type: String,
    uuid: String,
    #[serde(default)]
    is_sidechain: bool,
    #[serde(default)]
    is_meta: bool,
    #[serde(default)]
    message: Value,
    #[serde(default)]
    attachment: Value,
}

impl Line {
    fn classify(&self) -> Option<ClaudeMessage> {
        let blocks = || self.message["content"].as_array().into_iter().flatten();
        let call_ids: Vec<_> =
            blocks().filter_map(|block| block["tool_use_id"].as_str().map(Into::into)).collect();
        Some(match self.r#type.as_str() {
            _ if self.is_sidechain => return None,
            "assistant" => ClaudeMessage::Response {
                is_from_model: self.message["model"] != super::record::SYNTHETIC_MODEL,
                has_calls: blocks().any(|block| block["type"] == "tool_use"),
            },
            "user" if !call_ids.is_empty() => ClaudeMessage::Results { call_ids },
            "user" if self.is_meta => ClaudeMessage::Hidden,
            "user" => ClaudeMessage::Input { prompt_id: self.uuid.parse().ok() },
            // A prompt that came during a turn.
            "attachment" => {
                ClaudeMessage::Input { prompt_id: self.attachment["source_uuid"].as_str()?.parse().ok() }
            }
            _ => return None,
        })
    }
}
