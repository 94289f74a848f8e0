//! What Claude's frames say about the account and the person's set-up. It does no I/O.

use gangway_agent::{Limit, Problem, Report, Spending};
use gangway_driver_kit::{items, text};
use gangway_transcript::Usage;
use serde_json::Value;

use crate::frame::{Frame, RateLimit, System, TurnResult};

/// A hook that exits with this code blocks a call on purpose, and has not failed.
const BLOCKING_EXIT: i64 = 2;

pub(crate) fn of_frame(frame: &Frame, session_id: &str) -> Option<Report> {
    match frame {
        Frame::RateLimitEvent { rate_limit_info } => Some(Report::Limits(limits(rate_limit_info))),
        Frame::Result(result) => spending(result, session_id).map(Report::Spent),
        Frame::System(System::CommandsChanged { commands }) => {
            Some(Report::Commands(crate::commands::listed(commands)))
        }
        Frame::System(System::HookResponse { hook_name, outcome, exit_code, output })
            if outcome == "error" && *exit_code != Some(BLOCKING_EXIT) =>
        {
            let status = exit_code.map(|code| format!("exit code {code}")).unwrap_or_default();
            Some(Report::warning(
                Problem::HookFailed,
                hook_name,
                if output.trim().is_empty() { &status } else { output },
            ))
        }
        _ => None,
    }
}

/// `status` is the reply to `mcp_status`.
pub(crate) fn of_servers(status: &Value) -> impl Iterator<Item = Report> {
    items(&status["mcpServers"]).iter().filter_map(|server| {
        Some(Report::warning(server_problem(server)?, text(&server["name"]), text(&server["error"])))
    })
}

pub(crate) fn server_problem(server: &Value) -> Option<Problem> {
    match text(&server["status"]) {
        "failed" => Some(Problem::ServerFailed),
        "needs-auth" => Some(Problem::ServerSignedOut),
        _ => None,
    }
}

/// Warns of each settings file with an error, which Claude skips silently. `settings` is the reply to `get_settings`.
pub(crate) fn of_settings(settings: &Value) -> impl Iterator<Item = Report> {
    items(&settings["errors"]).iter().map(|error| {
        let [file, key, cause] = ["file", "path", "message"].map(|field| text(&error[field]));
        let cause = if key.is_empty() { cause.into() } else { format!("{key}: {cause}") };
        Report::warning(Problem::SettingsSkipped, file, cause)
    })
}

/// `info.status` describes only the window `rate_limit_type`, which `unified_windows` may not list.
fn limits(info: &RateLimit) -> Vec<Limit> {
    let limit = |name: &str, utilization: Option<f64>, resets_at| {
        let lengths = [("five_hour", 5 * 60), ("seven_day", 7 * 24 * 60)];
        let known =
            lengths.into_iter().find_map(|(start, minutes)| Some((name.strip_prefix(start)?, minutes)));
        let subject = known.map_or(name, |(rest, _)| rest).replace('_', " ").trim().to_owned();
        let status = if info.rate_limit_type.as_deref() == Some(name) { &*info.status } else { "" };
        Limit {
            minutes: known.map(|(_, minutes)| minutes),
            subject: Some(subject).filter(|it| !it.is_empty()),
            used_percent: if status == "rejected" {
                Some(100.0)
            } else {
                utilization.map(|part| part * 100.0)
            },
            resets_at,
            is_close: status == "allowed_warning",
        }
    };
    let windows =
        info.unified_windows.iter().flatten().map(|(name, it)| limit(name, it.utilization, it.resets_at));
    let is_listed = |name: &&String| info.unified_windows.as_ref().is_some_and(|it| it.contains_key(*name));
    let own = info.rate_limit_type.iter().filter(|name| !is_listed(name));
    windows.chain(own.map(|name| limit(name, info.utilization, info.resets_at))).collect()
}

/// The session's usage so far. The result's totals are by model, and include subagents and earlier processes.
fn spending(result: &TurnResult, session_id: &str) -> Option<Spending> {
    let models = result.model_usage.as_object().filter(|models| !models.is_empty())?;
    let sum = |name| models.values().filter_map(|usage| usage[name].as_u64()).fold(0, u64::saturating_add);
    let tokens = Usage {
        input: sum("inputTokens"),
        output: sum("outputTokens"),
        cache_read: sum("cacheReadInputTokens"),
        cache_write: sum("cacheCreationInputTokens"),
    };
    Some(Spending { thread_id: session_id.into(), tokens: Some(tokens), dollars: result.total_cost_usd })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn report(frame: Value) -> Option<Report> {
        of_frame(&serde_json::from_value(frame).unwrap(), "id")
    }

    #[test]
    fn the_window_that_the_status_is_about_joins_the_others() {
        let windows = json!({ "five_hour": { "utilization": 0.25, "resetsAt": 7 } });
        let info = json!({ "status": "rejected", "rateLimitType": "seven_day_opus", "resetsAt": 9, "unifiedWindows": windows });
        let limit = |minutes, subject: Option<&str>, used, at| Limit {
            minutes: Some(minutes),
            subject: subject.map(Into::into),
            used_percent: Some(used),
            resets_at: Some(at),
            is_close: false,
        };
        assert_eq!(
            report(json!({ "type": "rate_limit_event", "rate_limit_info": info })),
            Some(Report::Limits(vec![limit(300, None, 25.0, 7), limit(10080, Some("opus"), 100.0, 9)]))
        );
    }

    #[test]
    fn a_hook_that_blocks_has_not_failed() {
        let exit = |code: u8| {
            report(
                json!({ "type": "system", "subtype": "hook_response", "hook_name": "Stop", "outcome": "error", "exit_code": code }),
            )
        };
        assert_eq!(
            [exit(2), exit(127)],
            [None, Some(Report::warning(Problem::HookFailed, "Stop", "exit code 127"))]
        );
    }
}
