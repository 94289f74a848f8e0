//! What differs between agents that speak the protocol. The defaults need nothing but the protocol.

use std::path::Path;

use async_trait::async_trait;
use gangway_agent::{Delta, ExportedThread, Model, Output, Policy, SlashCommand};
use gangway_driver_kit::{Bridge, Fault, Program, Reach, host_tools};
use gangway_transcript::{Block, ToolCall, ToolResult};
use serde_json::Value;
use tokio::process::Command;

use crate::calls::Report;
use crate::choices::Choices;

#[derive(Clone, Copy, Default)]
pub(crate) struct Habits {
    /// Gangway reads its store, and so can tell whether a session exists.
    pub has_store: bool,
    /// A turn that is stopped or fails may drop out of its model's history, with its prompt. Its store tells.
    pub forgets_unanswered: bool,
    /// It ends the turn without a word for a slash command that it does not have.
    pub swallows_unknown_commands: bool,
    /// It has `/compact`, and does not list it.
    pub compacts: bool,
    /// Starts its name for each of the host's tools.
    pub host_tool_prefix: Option<&'static str>,
    /// See [`Gate::new`](gangway_driver_kit::Gate::new).
    pub protected: &'static [&'static str],
}

/// How to take an agent's own request for permission.
pub(crate) enum Permission {
    Ask,
    /// With the reason to show.
    Refuse(&'static str),
    Grant,
    /// Grant, and follow the agent into plan mode.
    EnterPlanMode,
    ReviewPlan(Option<String>),
}

/// Each thread has one of its own.
#[async_trait]
pub(crate) trait Flavor: Send + Sync {
    fn habits(&self) -> Habits {
        Habits::default()
    }

    /// Empty if only a running session can tell. Listing adds no session to the agent's store.
    async fn models(&mut self, _: &Program) -> Result<Vec<Model>, Fault> {
        Ok(Vec::new())
    }

    /// As [`Self::models`], for the commands in a folder.
    async fn commands(&mut self, _: &Program, _cwd: &Path) -> Result<Vec<SlashCommand>, Fault> {
        Ok(Vec::new())
    }

    async fn check_sign_in(&mut self, program: &Program) -> Result<&'static str, Fault> {
        self.models(program).await.map(|_| "has models")
    }

    /// These three are [`Driver`](gangway_agent::Driver)'s.
    async fn export_setting(&self, _: &Program, _cwd: &Path) -> Result<Option<String>, Fault> {
        Ok(None)
    }

    async fn take_in(&self, _: &Program, _: &ExportedThread) -> Result<(), Fault> {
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

    /// Whether a call that has started can be shown before it ends. An edit may have its diff only then.
    fn can_describe(&self, report: &Report) -> bool {
        self.habits().has_store || report.field("kind") != "edit" || report.call().action.is_some()
    }

    /// Its id is the caller's to set.
    async fn call(&mut self, report: &Report) -> ToolCall {
        report.call()
    }

    async fn result(&mut self, report: &Report, call: &ToolCall) -> ToolResult {
        report.result(call)
    }

    async fn permission(&mut self, _: &ToolCall, _: &Report, _mode: &str) -> Permission {
        Permission::Ask
    }

    /// A call that the agent's plugin has stopped at, with what it can change.
    fn hooked(&self, _name: &str, _arguments: Value) -> Option<(ToolCall, Reach)> {
        None
    }

    /// Takes what the agent's plugin reports and the protocol leaves out.
    fn report(&mut self, _: &Program, _: &Value) -> Option<Output> {
        None
    }

    /// Why the turn has just failed, where that is known better than from the reply.
    fn fault(&mut self) -> Option<Fault> {
        None
    }

    /// Returns the store's id for the latest response, if the agent has a store that Gangway reads.
    async fn turn_ended(&mut self, _was_compaction: bool) -> Option<String> {
        None
    }

    /// Another process has added to the session, and this one would not know.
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
