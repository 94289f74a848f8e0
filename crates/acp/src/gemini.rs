//! Gemini CLI. It tells a client little of its calls, so their arguments and results come from its session file.

mod policy;

use std::path::{Path, PathBuf};
use std::time::Duration;

use async_trait::async_trait;
use gangway_agent::{Access, AgentInfo, Delta, Forking, Model, Output, Policy, SlashCommand};
use gangway_driver_kit::{
    Bridge, Fault, FileStamp, Kind, Program, Vendor, blocking, is_read_only, items, text,
};
use gangway_stores::mapping::gemini as recorded;
use gangway_transcript::{Action, ToolCall, ToolResult};
use serde_json::Value;
use tokio::process::Command;

use crate::calls::CallReport;
use crate::choices::Choices;
use crate::driver::{Acp, stored};
use crate::flavor::{self, Flavor, Permission, Quirks};

pub const KIND: Kind = Kind {
    info: &INFO,
    driver: |setup| Acp::driver(Program { info: &INFO, vendor: &VENDOR, setup }, Gemini::default),
};

const INFO: AgentInfo = AgentInfo {
    id: "gemini-cli",
    source: "gemini",
    name: "Gemini CLI",
    description: "Google's coding agent, with your own sign-in, settings and tools.",
    code_prefix: "GEMINI",
    forking: Forking::Never,
    resumes_anywhere: false,
};

const HOME: &str = "GEMINI_CLI_HOME";
const VENDOR: Vendor = Vendor {
    tested: Some("0.72.0"),
    install: "Run `npm install -g @google/gemini-cli@latest`.",
    sign_in: "Run `gemini` in a terminal, and send `/auth`.",
    resume: Some("--resume"),
    homes: &[HOME],
};

const COMMANDS: [(&str, &str); 6] = [
    ("/memory", "Show or reload what it remembers"),
    ("/extensions", "List and manage its extensions"),
    ("/init", "Write a GEMINI.md for this project"),
    ("/restore", "Go back to one of its checkpoints"),
    ("/about", "Show its version and sign-in"),
    ("/help", "List its commands"),
];
const RESTRICTED: &str = "Gemini CLI's settings restrict its tools, so this call needs Workspace write or Full access, in a \
                          folder that Gemini CLI trusts.";
/// How often to look for a result in the session file. Gemini CLI writes it there just after telling the client.
const RECORD_ATTEMPTS: u32 = 50;
const RECORD_INTERVAL: Duration = Duration::from_millis(10);

#[derive(Default)]
struct Gemini {
    /// Where Gemini CLI keeps its own files for each project, such as plans.
    scratch: PathBuf,
    guard: Option<policy::Guard>,
    session_id: String,
    path: Option<PathBuf>,
    stamp: Option<FileStamp>,
}

impl Gemini {
    async fn path(&mut self) -> Option<PathBuf> {
        if self.path.is_none() {
            self.path = stored(&INFO, &self.session_id).await.map(|session| session.path);
        }
        self.path.clone()
    }

    async fn recorded(&mut self, report: &CallReport) -> Option<(ToolCall, Option<ToolResult>)> {
        let (path, id) = (self.path().await?, text(report.field("toolCallId")).to_owned());
        blocking(move || recorded::call(&path, &id)).await
    }

    async fn stamp(&mut self) {
        self.stamp = match self.path().await {
            Some(path) => Some(FileStamp::of(path).await),
            None => None,
        };
    }

    fn is_plan(&self, path: &Path) -> bool {
        path.starts_with(&self.scratch)
            && path.parent().is_some_and(|folder| folder.ends_with("plans"))
            && path.components().all(|part| part != std::path::Component::ParentDir)
    }
}

#[async_trait]
impl Flavor for Gemini {
    fn quirks(&self) -> Quirks {
        Quirks {
            has_store: true,
            forgets_unanswered: true,
            swallows_unknown_commands: true,
            writing_commands: &["init", "restore"],
            host_tool_prefix: Some("mcp_dsh_"),
            ..Quirks::default()
        }
    }

    async fn models(&mut self, program: &Program) -> Result<Vec<Model>, Fault> {
        let printed = program.output(&["models", "list", "--output-format", "json"]).await?;
        let listed: Value =
            serde_json::from_str(&printed).map_err(|_| Fault::SignedOut("it lists no models".into()))?;
        let model = |it: &Value| Model {
            id: text(&it["modelId"]).into(),
            name: text(&it["name"]).into(),
            description: text(&it["description"]).into(),
            efforts: Vec::new(),
            context_window: it["contextLimits"]["inputTokens"].as_u64(),
        };
        let mut models = Model::with_default(&INFO, items(&listed).iter().map(model).collect(), "");
        models[0].context_window = models.iter().filter_map(|model| model.context_window).min();
        Ok(models)
    }

    /// A fixed list: Gemini CLI lists its commands only in a session, which it would store. They are the same
    /// in every folder.
    async fn commands(&mut self, _: &Program, _: &Path) -> Result<Vec<SlashCommand>, Fault> {
        let command = |(trigger, description): (&str, &str)| SlashCommand {
            trigger: trigger.into(),
            description: description.into(),
            hint: Some(String::new()),
        };
        Ok(COMMANDS.map(command).into())
    }

    async fn check_sign_in(&mut self, _: &Program) -> Result<Option<&'static str>, Fault> {
        Ok(None)
    }

    async fn prepare(&mut self, program: &Program, command: &mut Command, cwd: &Path) -> Result<(), Fault> {
        let home = program
            .variable(HOME)
            .map(PathBuf::from)
            .or_else(std::env::home_dir)
            .unwrap_or_default()
            .join(".gemini");
        (self.guard, self.scratch) = (policy::provide(program, &home, cwd).await?, home.join("tmp"));
        // Without this variable, Gemini CLI relaunches itself in a second process.
        command.arg("--acp").env("GEMINI_CLI_NO_RELAUNCH", "true");
        if let Some(guard) = &self.guard {
            command.arg("--admin-policy").arg(&guard.file);
        }
        Ok(())
    }

    async fn opened(&mut self, session_id: &str, _: &Bridge, _: &mut Choices) -> Result<(), Fault> {
        self.session_id = session_id.into();
        self.stamp().await;
        Ok(())
    }

    /// Each list ends with `default`, because in an untrusted folder Gemini CLI refuses the modes that ask less.
    fn modes(&self, policy: Policy, _: Option<&str>) -> Result<Vec<String>, Fault> {
        let modes: &[&str] = match policy.level() {
            Access::ReadOnly if self.guard.is_none() => {
                let reason =
                    "an administrator's policy is in force, so Gangway cannot overrule its allow rules";
                return Err(Fault::Unguarded(policy, reason.into()));
            }
            Access::ReadOnly if policy.plan => &["plan", "default"],
            Access::ReadOnly => &["default"],
            Access::Workspace => &["autoEdit", "default"],
            Access::Full => &["yolo", "default"],
        };
        Ok(modes.iter().map(|mode| (*mode).into()).collect())
    }

    fn chunk(&mut self, update: &Value, choices: &mut Choices) -> Option<Output> {
        let said = text(&update["content"]["text"]);
        if update["_meta"]["retry"] == true && update["sessionUpdate"] == "agent_thought_chunk" {
            return Some(Output::AbandonBlock);
        }
        match flavor::chunk(update)? {
            // The model could write the same text, so do not trust it: only have the mode set again.
            Output::Delta(Delta::Text(_)) if said.starts_with("[MODE_UPDATE] ") => {
                choices.doubt_mode_unless(said.trim_start_matches("[MODE_UPDATE] "));
                None
            }
            Output::Delta(Delta::Reasoning(_)) if said.starts_with("[Retry ") => {
                Some(Output::Notice(said.into()))
            }
            Output::Delta(Delta::Reasoning(thought)) => {
                Some(Output::Delta(Delta::Reasoning(format!("{}\n\n", thought.trim_start_matches("****\n")))))
            }
            other => Some(other),
        }
    }

    async fn call(&mut self, report: &CallReport) -> ToolCall {
        self.recorded(report).await.map_or_else(|| report.call(), |(call, _)| call)
    }

    /// Reads the result from the session file, unless the call failed. A declined call is not recorded there,
    /// and for any failure the report says as much as the file.
    async fn result(&mut self, report: &CallReport, call: &ToolCall) -> ToolResult {
        if report.has_failed() {
            return report.result(call);
        }
        for _ in 0..RECORD_ATTEMPTS {
            match self.recorded(report).await {
                Some((_, Some(result))) => return result,
                Some((_, None)) => tokio::time::sleep(RECORD_INTERVAL).await,
                None => break,
            }
        }
        report.result(call)
    }

    async fn permission(&mut self, call: &ToolCall, report: &CallReport, mode: &str) -> Permission {
        let path = Path::new(text(&report.field("locations")[0]["path"]));
        match (call.name.as_str(), &call.action) {
            ("enter_plan_mode", _) => Permission::EnterPlanMode,
            ("exit_plan_mode", _) => {
                let title = text(report.field("title"));
                let file = title.find(&*self.scratch.to_string_lossy()).map(|at| PathBuf::from(&title[at..]));
                let file = file.filter(|file| self.is_plan(file));
                Permission::ReviewPlan(blocking(move || std::fs::read_to_string(file?).ok()).await)
            }
            (_, Some(Action::Todos(_))) => Permission::Grant,
            (_, Some(Action::Write { .. } | Action::Edit { .. })) if self.is_plan(path) => Permission::Grant,
            (name, action) => match (self.guard.as_ref().filter(|_| policy::asks_for(name, mode)), action) {
                (Some(guard), _) if guard.may_overrule_denials => Permission::Refuse(RESTRICTED),
                (Some(_), Some(Action::Shell { command, .. })) if is_read_only(command) => Permission::Grant,
                _ => Permission::Ask,
            },
        }
    }

    async fn turn_ended(&mut self, _: bool) -> Option<String> {
        self.stamp().await;
        let path = self.path().await?;
        blocking(move || recorded::last_record(&path)).await
    }

    async fn is_stale(&self) -> bool {
        match &self.stamp {
            Some(stamp) => stamp.has_changed().await,
            None => false,
        }
    }
}
