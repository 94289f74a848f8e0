//! What differs between agents that speak the protocol. The defaults need nothing but the protocol.

use std::path::Path;

use async_trait::async_trait;
use gangway_agent::{Delta, ExportedThread, Intake, Model, Output, Policy, SlashCommand};
use gangway_driver_kit::{Bridge, Fault, Program, Reach, host_tools};
use gangway_transcript::{Block, ToolCall, ToolResult};
use serde_json::Value;
use tokio::process::Command;

use crate::calls::CallReport;
use crate::choices::Choices;

/// The differences between agents that are plain data.
#[derive(Clone, Copy, Default)]
pub(crate) struct Quirks {
    /// Gangway reads the agent's store, and so can tell whether a session exists.
    pub has_store: bool,
    /// A turn that is stopped or fails may drop out of the model's history, with its prompt. The agent's
    /// store shows whether it did.
    pub forgets_unanswered: bool,
    /// The agent takes some prompts for commands, though they name none that it lists. Its model then never gets them.
    pub swallows_unknown_commands: bool,
    /// The agent's own commands that change the Workspace without asking, in any mode.
    pub writing_commands: &'static [&'static str],
    /// The agent has `/compact`, but does not list it.
    pub compacts: bool,
    /// The prefix that the agent adds to the names of the host's tools.
    pub host_tool_prefix: Option<&'static str>,
    /// Names in the Workspace from which the agent loads settings or code, for
    /// [`Gate::new`](gangway_driver_kit::Gate::new).
    pub protected: &'static [&'static str],
}

/// How to handle an agent's own request for permission.
pub(crate) enum Permission {
    Ask,
    /// Refuse, and show this reason.
    Refuse(&'static str),
    Grant,
    /// Grant, and follow the agent into plan mode.
    EnterPlanMode,
    ReviewPlan(Option<String>),
}

/// One agent's departures from the plain protocol. Each thread has its own instance.
#[async_trait]
pub(crate) trait Flavor: Send + Sync {
    fn quirks(&self) -> Quirks {
        Quirks::default()
    }

    /// Empty if only a running session can tell. Listing adds no session to the agent's store.
    async fn models(&mut self, _: &Program) -> Result<Vec<Model>, Fault> {
        Ok(Vec::new())
    }

    /// As [`Self::models`], for the commands in a folder.
    async fn commands(&mut self, _: &Program, _cwd: &Path) -> Result<Vec<SlashCommand>, Fault> {
        Ok(Vec::new())
    }

    async fn check_sign_in(&mut self, program: &Program) -> Result<Option<&'static str>, Fault> {
        self.models(program).await.map(|_| Some("has models"))
    }

    /// This method and the next implement those of [`Driver`](gangway_agent::Driver) with the same names.
    async fn take_in(&self, _: &Program, intake: Intake) -> Result<(), Fault> {
        intake.written(None).await;
        Ok(())
    }

    async fn take_out(&self, _: &Program, _: &ExportedThread) -> Result<(), Fault> {
        Ok(())
    }

    async fn prepare(&mut self, _: &Program, _: &mut Command, _cwd: &Path) -> Result<(), Fault> {
        Ok(())
    }

    async fn opened(&mut self, _session_id: &str, _: &Bridge, _: &mut Choices) -> Result<(), Fault> {
        Ok(())
    }

    /// The modes that hold the agent to a policy, best first. `usual` is the one in which a session starts.
    fn modes(&self, policy: Policy, usual: Option<&str>) -> Result<Vec<String>, Fault>;

    /// What a chunk of a message or a thought shows.
    fn chunk(&mut self, update: &Value, _: &mut Choices) -> Option<Output> {
        chunk(update)
    }

    /// Whether a call that has started can be shown before it ends. An edit may report its diff only when it ends.
    fn can_describe(&self, report: &CallReport) -> bool {
        self.quirks().has_store || report.field("kind") != "edit" || report.call().action.is_some()
    }

    /// The call that a report describes. The caller sets its id.
    async fn call(&mut self, report: &CallReport) -> ToolCall {
        report.call()
    }

    async fn result(&mut self, report: &CallReport, call: &ToolCall) -> ToolResult {
        report.result(call)
    }

    async fn permission(&mut self, _: &ToolCall, _: &CallReport, _mode: &str) -> Permission {
        Permission::Ask
    }

    /// Describes a call that the agent's plugin is holding for a check, and what the call can change.
    fn hooked(&self, _name: &str, _arguments: Value) -> Option<(ToolCall, Reach)> {
        None
    }

    /// Handles what the agent's plugin reports and the protocol leaves out.
    fn plugin_event(&mut self, _: &Program, _: &Value) -> Option<Output> {
        None
    }

    /// Why the turn has just failed, if the agent's plugin has reported more than the reply to the prompt says.
    fn fault(&mut self) -> Option<Fault> {
        None
    }

    /// Returns the store's id for the latest response, if the agent has a store that Gangway reads.
    async fn turn_ended(&mut self, _was_compaction: bool) -> Option<String> {
        None
    }

    /// Whether another process has added turns to the session, which the running agent would not see.
    async fn is_stale(&self) -> bool {
        false
    }
}

pub(crate) fn chunk(update: &Value) -> Option<Output> {
    Some(match host_tools::blocks([&update["content"]]).pop()? {
        Block::Text(text) if update["sessionUpdate"] == "agent_thought_chunk" => {
            Output::Delta(Delta::Reasoning(text))
        }
        Block::Text(text) => Output::Delta(Delta::Text(text)),
        other => Output::block(other),
    })
}
