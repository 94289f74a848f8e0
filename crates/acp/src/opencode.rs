//! OpenCode. It runs commands without asking by default, and its settings can allow the same in many places.
//!
//! Gangway therefore leaves those settings alone. Its plugin checks every call, a subagent's too, before they
//! apply.

use std::path::Path;
use std::time::Duration;

use async_trait::async_trait;
use gangway_agent::{AgentInfo, ExportedThread, Forking, Intake, Model, Output, Policy, Retry, SlashCommand};
use gangway_driver_kit::{Bridge, Fault, Kind, Program, QUERY_PATIENCE, Reach, Vendor, listen, query, text};
use gangway_stores::mapping::opencode as mapping;
use gangway_transcript::{ToolCall, ToolResult};
use serde_json::{Value, json};
use tokio::process::Command;

use crate::calls::CallReport;
use crate::choices::{Choices, Subject};
use crate::driver::Acp;
use crate::flavor::{self, Flavor, Quirks};
use crate::{Client, commands, launch};

pub const KIND: Kind = Kind {
    info: &INFO,
    driver: |setup| Acp::driver(Program { info: &INFO, vendor: &VENDOR, setup }, OpenCode::default),
};

const INFO: AgentInfo = AgentInfo {
    id: "opencode-cli",
    source: "opencode",
    name: "OpenCode",
    description: "The open source coding agent, with your own providers, settings and tools.",
    code_prefix: "OPENCODE",
    forking: Forking::Never,
    resumes_anywhere: false,
};

const VENDOR: Vendor = Vendor {
    tested: Some("1.19.5"),
    install: "Run `npm install -g opencode-ai@latest`.",
    sign_in: "Run `opencode auth login` in a terminal.",
    resume: Some("--session"),
    homes: &["XDG_DATA_HOME", "OPENCODE_DB"],
};

const SETTINGS: &str = "OPENCODE_CONFIG_CONTENT";
const PLAN: &str = "plan";
/// Tools that change nothing, besides those whose action shows it. A subagent's own calls are checked one by one.
const HARMLESS: [&str; 7] = ["task", "skill", "list", "lsp", "todoread", "question", "invalid"];
/// Short, because OpenCode has loaded its plugins by the time that a session is open.
const GREETING_PATIENCE: Duration = Duration::from_secs(10);
/// Long, because OpenCode stores an import's messages one by one.
const IMPORT_PATIENCE: Duration = Duration::from_secs(1800);

#[derive(Default)]
struct OpenCode {
    session_id: String,
    last_message: Option<String>,
    fault: Option<Fault>,
}

fn call(name: &str, arguments: Value) -> ToolCall {
    ToolCall { id: String::new(), name: name.into(), action: mapping::action(name, &arguments), arguments }
}

fn signed_out() -> Fault {
    Fault::SignedOut("it has no model".into())
}

impl OpenCode {
    async fn command_without_store(&mut self, program: &Program, cwd: &Path) -> Result<Command, Fault> {
        let mut command = program.command(cwd).await?;
        // Load the plugin here too, so that OpenCode finishes installing its packages. If ended sooner, it
        // leaves a lock that stalls its next start.
        self.prepare(program, &mut command, cwd).await?;
        command.env("OPENCODE_DB", ":memory:");
        Ok(command)
    }
}

async fn new_session(client: &Client, cwd: &Path) -> Result<Value, Fault> {
    launch::greet(client).await?;
    client.try_call("session/new", json!({ "cwd": cwd, "mcpServers": [] })).await?.map_err(launch::fault)
}

/// Selects each model in turn, because OpenCode lists a model's efforts only while the session uses that model.
async fn list(client: Client, folder: &Path) -> Result<Vec<Model>, Fault> {
    let session = new_session(&client, folder).await?;
    let mut choices = Choices::of(&session);
    let mut models = choices.listed_models();
    for model in &mut models {
        if choices.set(&client, text(&session["sessionId"]), Subject::Model, &model.id).await?.is_ok() {
            model.efforts = choices.efforts();
        }
    }
    match models.is_empty() {
        true => Err(signed_out()),
        false => Ok(Model::with_default(&INFO, models, choices.usual(Subject::Model).unwrap_or_default())),
    }
}

#[async_trait]
impl Flavor for OpenCode {
    fn quirks(&self) -> Quirks {
        Quirks {
            has_store: true,
            swallows_unknown_commands: true,
            compacts: true,
            host_tool_prefix: Some("dsh_"),
            protected: &["opencode.json", "opencode.jsonc"],
            ..Quirks::default()
        }
    }

    async fn models(&mut self, program: &Program) -> Result<Vec<Model>, Fault> {
        let folder = &program.setup.folder;
        query(program, self.command_without_store(program, folder).await?, |client| list(client, folder))
            .await
    }

    async fn commands(&mut self, program: &Program, cwd: &Path) -> Result<Vec<SlashCommand>, Fault> {
        let (command, quirks) = (self.command_without_store(program, cwd).await?, self.quirks());
        listen(program, command, |client, mut inbox| async move {
            new_session(&client, cwd).await?;
            let is_list = |params: &Value| params["update"]["sessionUpdate"] == commands::UPDATE;
            Ok(commands::listed(&inbox.notification(is_list).await?["update"], quirks))
        })
        .await
    }

    /// Runs `opencode import` in the thread's folder, which OpenCode records as the session's folder.
    async fn take_in(&self, program: &Program, intake: Intake) -> Result<(), Fault> {
        let settings = program.run(&intake.cwd, ["debug", "config"], QUERY_PATIENCE).await?;
        let settings: Value = serde_json::from_str(&settings).unwrap_or_default();
        let thread = intake.written(settings["model"].as_str().map(Into::into)).await;
        let Some(ExportedThread { cwd, file: Some(file), .. }) = thread else { return Ok(()) };
        program.run(&cwd, ["import".as_ref(), file.as_os_str()], IMPORT_PATIENCE).await.map(drop)
    }

    async fn take_out(&self, program: &Program, thread: &ExportedThread) -> Result<(), Fault> {
        program.run(&thread.cwd, ["session", "delete", &thread.id], IMPORT_PATIENCE).await.map(drop)
    }

    async fn prepare(&mut self, program: &Program, command: &mut Command, _: &Path) -> Result<(), Fault> {
        let plugin = program.provide("plugin.mjs", include_str!("opencode/plugin.mjs")).await?;
        let own = program.variable(SETTINGS).map(|own| serde_json::from_str(&own)).transpose();
        let mut settings: serde_json::Map<_, _> = own
            .map_err(|_| Fault::CannotStart(format!("{SETTINGS} is not a plain JSON object")))?
            .unwrap_or_default();
        let mut plugins = settings.get("plugin").and_then(Value::as_array).cloned().unwrap_or_default();
        plugins.push(plugin.to_string_lossy().into());
        settings.insert("plugin".into(), plugins.into());
        command.arg("acp").env(SETTINGS, Value::from(settings).to_string());
        Ok(())
    }

    async fn opened(
        &mut self,
        session_id: &str,
        bridge: &Bridge,
        choices: &mut Choices,
    ) -> Result<(), Fault> {
        if choices.listed_models().is_empty() {
            return Err(signed_out());
        }
        let unguarded = |_| Fault::CannotStart("it did not load the plugin that guards its tools".into());
        let configured =
            tokio::time::timeout(GREETING_PATIENCE, bridge.greeting()).await.map_err(unguarded)?;
        if let Some(model) = configured["model"].as_str() {
            choices.set_usual(Subject::Model, model);
        }
        if choices.usual(Subject::Mode) == Some(PLAN) {
            choices.set_usual(
                Subject::Mode,
                configured["mode"].as_str().filter(|it| *it != PLAN).unwrap_or("build"),
            );
        }
        self.session_id = session_id.into();
        Ok(())
    }

    /// OpenCode's modes only instruct the model. The plugin enforces the permission level.
    fn modes(&self, policy: Policy, usual: Option<&str>) -> Result<Vec<String>, Fault> {
        Ok(policy.plan.then_some(PLAN).into_iter().chain(usual).map(Into::into).collect())
    }

    fn chunk(&mut self, update: &Value, _: &mut Choices) -> Option<Output> {
        if update["sessionUpdate"] == "agent_message_chunk" {
            self.last_message = update["messageId"].as_str().map(Into::into);
        }
        flavor::chunk(update)
    }

    async fn call(&mut self, report: &CallReport) -> ToolCall {
        call(&report.first_title, report.field("rawInput").clone())
    }

    async fn result(&mut self, report: &CallReport, call: &ToolCall) -> ToolResult {
        let output = report.field("rawOutput");
        let mut blocks = report.result(call).blocks;
        // The report's content is only a preview. `rawOutput` has all that the model was given.
        if let (Some(whole), Some(gangway_transcript::Block::Text(shown))) =
            (output["output"].as_str(), blocks.first_mut())
        {
            *shown = whole.into();
        }
        mapping::result(call, blocks, report.has_failed(), &output["metadata"])
    }

    fn hooked(&self, name: &str, arguments: Value) -> Option<(ToolCall, Reach)> {
        let call = call(name, arguments);
        let reach = match call.arguments["patchText"].as_str() {
            _ if HARMLESS.contains(&name) => Reach::Nothing,
            Some(patch) if name == "apply_patch" => {
                let headers =
                    patch.lines().filter_map(|line| line.trim().strip_prefix("***")?.split_once(':'));
                Reach::Files(headers.map(|(_, path)| path.trim().into()).collect())
            }
            _ => Reach::of(&call),
        };
        Some((call, reach))
    }

    fn plugin_event(&mut self, program: &Program, event: &Value) -> Option<Output> {
        let (status, error) = (&event["status"], &event["error"]);
        if event["sessionID"] != *self.session_id {
            return None;
        } else if error.is_object() {
            let detail = text(&error["data"]["message"]).to_owned();
            self.fault = Some(match error["name"] == "ProviderAuthError" {
                true => Fault::SignedOut(detail),
                false => Fault::of_status(error["data"]["statusCode"].as_u64(), detail),
            });
            return None;
        }
        let attempt = status["attempt"].as_u64()? as u32;
        let cause = Fault::Overloaded(text(&status["message"]).into());
        Some(Output::Retry(Retry {
            attempt,
            max_retries: attempt,
            delay_ms: 0.0,
            cause: program.failure(cause),
        }))
    }

    fn fault(&mut self) -> Option<Fault> {
        self.fault.take()
    }

    /// A compaction's summary is not stored as a response, so its id is not returned.
    async fn turn_ended(&mut self, was_compaction: bool) -> Option<String> {
        self.last_message.take().filter(|_| !was_compaction)
    }
}
