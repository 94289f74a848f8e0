//! One `claude --print` for each turn, for a Claude Code without the control protocol.

use gangway_agent::{
    Access, Command, Commands, DEFAULT_MODEL, Event, Host, Opening, Output, Process, Prompt, PromptContent,
    Settings,
};
use gangway_transcript::{Block, json};
use serde_json::json;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::process::ChildStdout;
use tokio::time::timeout;

use crate::failure::Failure;
use crate::frame::Frame;
use crate::permissions::{FILE_EDITORS, SHELLS};
use crate::protocol::PermissionMode;
use crate::translate::Translator;
use crate::{Options, launch, transcript};

const LIMITS: &str = "Text-only backend: no approvals, tool cards, DSH tools, images or secret redaction.";

/// Runs one turn, and then ends the thread.
pub(crate) async fn run(
    options: &Options,
    opening: Opening,
    host: Host,
    mut commands: Commands,
) -> Result<(), Failure> {
    if !options.plugins.is_empty() {
        return Err(Failure::PluginsNeedProtocol);
    }
    let (target, held) = transcript::locate(options, &opening).await?;
    let mut command = options.command(&launch::PRINT, Some(&target), &opening.cwd).await?;
    host.emit(Event::Opened { position: target.position.clone(), held });
    let submission = loop {
        match commands.recv().await {
            Some(Command::Submit(submission)) => break submission,
            Some(Command::Interrupt) | None => return Ok(()),
            Some(_) => {}
        }
    };
    let started = text_of(&submission.prompts).and_then(|text| {
        command.args(arguments(&submission.settings));
        Ok((
            text,
            Process::spawn(command).map_err(|error| Failure::CannotStart { detail: error.to_string() })?,
        ))
    });
    let (text, (process, mut stdin, stdout)) = match started {
        Ok(started) => started,
        Err(failure) => {
            host.emit(Event::Refused { prompt_ids: submission.prompt_ids(), failure: failure.into() });
            return Ok(());
        }
    };
    tokio::spawn(async move { stdin.write_all(text.as_bytes()).await });

    let mut translator = Translator::new(target.position);
    let mut opening_outputs: Vec<_> = submission.prompt_ids().into_iter().map(Output::PromptTaken).collect();
    opening_outputs.push(Output::Notice(LIMITS.into()));
    let is_stopped = async { while !matches!(commands.recv().await, Some(Command::Interrupt) | None) {} };
    let ending = tokio::select! {
        ending = relay(options, stdout, &mut translator, opening_outputs, &host) => ending,
        () = is_stopped => Ok(Output::TurnEnd(None)),
    };
    let detail = process.end().await;
    if transcript::is_stored(options, translator.session_id()).await {
        host.emit(Event::Persisted { thread_id: translator.session_id().into() });
    }
    host.emit(Event::Output(ending.map_err(|failure| failure.unwrap_or(Failure::Exited { detail }))?));
    Ok(())
}

/// Passes on the turn's text, and returns its end once the process has closed its output. The error is `None` if
/// the output closed before the turn ended.
async fn relay(
    options: &Options,
    stdout: ChildStdout,
    translator: &mut Translator,
    mut opening_outputs: Vec<Output>,
    host: &Host,
) -> Result<Output, Option<Failure>> {
    let (mut lines, mut turn_end) = (BufReader::new(stdout).split(b'\n'), None);
    let silent = |_| Some(Failure::Silent { seconds: options.patience.as_secs() });
    while let Ok(Some(line)) = timeout(options.patience, lines.next_segment()).await.map_err(silent)? {
        let Ok(frame) = json::from_slice(&line) else { continue };
        for output in opening_outputs.drain(..) {
            host.emit(Event::Output(output));
        }
        if let Frame::Result(result) = &frame
            && let count @ 1.. = result.permission_denials.len()
        {
            let notice = format!("Calls denied, because nobody can approve them in this backend: {count}.");
            host.emit(Event::Output(Output::Notice(notice)));
        }
        for event in translator.feed(frame) {
            match event {
                Event::Output(
                    Output::Block { block: Block::ToolCall(_), .. } | Output::Result(_) | Output::Nested(_),
                ) => {}
                Event::Output(end @ Output::TurnEnd(_)) => turn_end = Some(end),
                other => host.emit(other),
            }
        }
    }
    turn_end.ok_or(None)
}

fn arguments(settings: &Settings) -> Vec<String> {
    let mode = json!(PermissionMode::from(settings.policy));
    let mut arguments = vec![format!("--permission-mode={}", mode.as_str().unwrap_or_default())];
    if settings.model != DEFAULT_MODEL {
        arguments.push(format!("--model={}", settings.model));
    }
    if settings.policy.access == Access::ReadOnly || settings.policy.plan {
        // This backend cannot ask for approval, so the tools that could change something are disabled.
        let barred = format!(
            "--disallowedTools={},{},EnterWorktree,CronCreate",
            FILE_EDITORS.join(","),
            SHELLS.join(",")
        );
        arguments.extend([barred, "--strict-mcp-config".into()]);
    }
    arguments
}

fn text_of(prompts: &[Prompt]) -> Result<String, Failure> {
    let mut texts = Vec::new();
    for prompt in prompts {
        let (PromptContent::Typed(blocks) | PromptContent::Context(blocks)) = &prompt.content else {
            return Err(Failure::ImportsNeedProtocol);
        };
        for block in blocks {
            texts.push(block.as_text().ok_or(Failure::ImagesNeedProtocol)?);
        }
    }
    Ok(texts.join("\n\n"))
}
