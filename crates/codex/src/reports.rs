//! What Codex's notifications say about the account and the person's set-up. It does no I/O.

use gangway_agent::{Limit, Problem, Report, SlashCommand, Spending};
use gangway_driver_kit::{items, text};
use gangway_transcript::Usage;
use serde_json::Value;

pub(crate) fn of_notification(method: &str, params: &Value) -> Option<Report> {
    Some(match method {
        "account/rateLimits/updated" => Report::Limits(limits(&params["rateLimits"])),
        "thread/tokenUsage/updated" => Report::Spent(Spending {
            thread_id: text(&params["threadId"]).into(),
            tokens: Some(tokens(&params["tokenUsage"]["total"])),
            dollars: None,
        }),
        "mcpServer/startupStatus/updated" if params["status"] == "failed" => {
            let is_signed_out = params["failureReason"] == "reauthenticationRequired";
            let problem = if is_signed_out { Problem::ServerSignedOut } else { Problem::ServerFailed };
            Report::warning(problem, text(&params["name"]), text(&params["error"]))
        }
        "hook/completed" if params["run"]["status"] == "failed" => {
            let said: Vec<_> = items(&params["run"]["entries"]).iter().map(|it| text(&it["text"])).collect();
            Report::warning(Problem::HookFailed, text(&params["run"]["eventName"]), said.join("\n"))
        }
        // A warning without a file is advice about the machine, and is not reported.
        "configWarning" => {
            let said = [&params["summary"], &params["details"]].into_iter().filter_map(Value::as_str);
            Report::warning(
                Problem::SettingsSkipped,
                params["path"].as_str()?,
                said.collect::<Vec<_>>().join(" "),
            )
        }
        _ => return None,
    })
}

/// Codex includes cached tokens in its input count, so they are subtracted.
pub(crate) fn tokens(counts: &Value) -> Usage {
    let count = |name| counts[name].as_u64().unwrap_or_default();
    let (cache_read, cache_write) = (count("cachedInputTokens"), count("cacheWriteInputTokens"));
    let input = count("inputTokens").saturating_sub(cache_read).saturating_sub(cache_write);
    Usage { input, output: count("outputTokens"), cache_read, cache_write }
}

/// The skills in `listed`, the reply to `skills/list`, and `/compact`. Codex's other slash commands exist
/// only in its terminal.
pub(crate) fn commands(listed: &Value) -> Vec<SlashCommand> {
    let skill = |skill: &Value| SlashCommand {
        trigger: format!("${}", text(&skill["name"])),
        description: skill["interface"]["shortDescription"]
            .as_str()
            .unwrap_or(text(&skill["description"]))
            .into(),
        hint: Some(String::new()),
    };
    let skills =
        items(&listed["data"][0]["skills"]).iter().filter(|skill| skill["enabled"] == true).map(skill);
    [SlashCommand::compact()].into_iter().chain(skills).collect()
}

fn limits(snapshot: &Value) -> Vec<Limit> {
    let subject = snapshot["limitName"].as_str().or(snapshot["limitId"].as_str().filter(|id| *id != "codex"));
    let limit = |window: &Value| Limit {
        minutes: window["windowDurationMins"].as_u64(),
        subject: subject.map(Into::into),
        used_percent: window["usedPercent"].as_f64(),
        resets_at: window["resetsAt"].as_i64(),
        is_close: false,
    };
    [&snapshot["primary"], &snapshot["secondary"]]
        .into_iter()
        .filter(|it| it.is_object())
        .map(limit)
        .collect()
}
