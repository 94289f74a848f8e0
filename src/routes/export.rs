//! Exports a DSH session to an agent's terminal, or as Markdown.

use serde::{Deserialize, Serialize};
use ts_rs::TS;

use super::agent::SessionBody;
use crate::error::{Error, Result};
use crate::export::{self, Report, markdown};
use crate::leaving::TerminalTarget;
use crate::library::{DSH, Library};
use crate::services::Services;
use crate::wire::host::FlushLog;

#[derive(Serialize, TS)]
pub struct TargetsReply {
    targets: Vec<TerminalTarget>,
}

#[derive(Deserialize, TS)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
#[ts(optional_fields)]
pub struct OpenBody {
    session_id: String,
    agent: Option<String>,
}

#[derive(Serialize, TS)]
pub struct MarkdownReply {
    title: String,
    markdown: String,
}

impl Services {
    pub(super) async fn list_targets(&self, body: SessionBody) -> Result<TargetsReply> {
        Ok(TargetsReply { targets: self.terminal_targets(body.session_id).await? })
    }

    pub(super) async fn open_terminal(&self, body: OpenBody) -> Result<Report> {
        self.open_in_terminal(body.session_id, &body.agent.unwrap_or_default()).await
    }

    pub(super) async fn markdown(&self, SessionBody { session_id }: SessionBody) -> Result<MarkdownReply> {
        let key = format!("{DSH}:{session_id}");
        self.host.call(FlushLog { session_id }).await?;
        let write = move |library: &Library| {
            let (row, mut bytes) = (export::whole_row(library, &key)?, Vec::new());
            markdown::write(library, &row, &mut bytes, Error::internal)?;
            Ok(MarkdownReply {
                title: row.title,
                markdown: String::from_utf8(bytes).map_err(Error::internal)?,
            })
        };
        self.library.off_thread(write).await
    }
}
