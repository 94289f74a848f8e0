//! The `config` of the profile's `gangway` row. DSH replaces that object whole, so the defaults live here.

use std::num::NonZero;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::error::{Error, Result};

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Config {
    pub claude_command: Text,
    pub claude_code_executable_path: Option<Text>,
    pub max_messages: NonZero<u64>,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            claude_command: Text("claude".into()),
            claude_code_executable_path: None,
            max_messages: const { NonZero::new(100_000).unwrap() },
        }
    }
}

impl Config {
    pub fn parse(value: Value) -> Result<Self> {
        if value.is_null() {
            return Ok(Self::default());
        }
        serde_path_to_error::deserialize(value).map_err(|error| {
            let (key, cause) = (error.path(), error.inner());
            let message = format!(
                "Gangway's `{key}` is invalid: {cause}. Correct it in the profile's cordis.patch.yml."
            );
            Error::new("INVALID_CONFIG", message)
        })
    }

    pub fn claude_program(&self) -> &str {
        &self.claude_code_executable_path.as_ref().unwrap_or(&self.claude_command).0
    }
}

/// A string that is not blank.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct Text(pub String);

impl TryFrom<String> for Text {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        if text.trim().is_empty() { Err("it must not be empty") } else { Ok(Self(text)) }
    }
}
