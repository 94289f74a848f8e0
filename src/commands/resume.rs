//! `gangway resume`

use std::process::{Command, ExitCode};
use std::sync::Arc;

use gangway_agent::TerminalCommand;
use gangway_stores::Hidden;
use serde_json::json;

use super::{agents, picker, terminal};
use crate::error::{Error, Result};
use crate::library::{DSH, Library};
use crate::paths;
use crate::resume::{self, Resumption};

#[derive(clap::Args)]
pub struct Args {
    /// A conversation's key or DSH session, or the start of one [default: pick one]
    key: Option<String>,
    /// Start the agent, in the conversation's folder
    #[arg(long, conflicts_with = "json")]
    run: bool,
    /// The DSH profile whose settings apply
    #[arg(long, default_value = "web")]
    profile: String,
    /// Print one JSON value
    #[arg(long)]
    json: bool,
}

pub async fn run(args: Args) -> Result<ExitCode> {
    let library = Arc::new(Library::open_to_look(paths::dsh_home()?)?);
    let name = name_of_thread(&library, args.key)?;
    let agents = agents::configured(&library, &args.profile).await?;
    let (key, session_id, resumption) = match resume::linked_thread(&library, &name)? {
        Some(link) => {
            let driver = &**agents.of_source(&link.agent)?;
            let resumption = Resumption::of_link(&library, driver, &link)?;
            agents::release(&library, driver, &link).await?;
            if !resume::is_current(&library, &link)? {
                terminal::note(&format!(
                    "warning: this {} session lacks turns of other agents. `gangway export {} --to {}` has them all.",
                    driver.info().name,
                    link.session_id,
                    link.agent
                ));
            }
            if name.contains(':') && !name.starts_with(DSH) && name != link.key() {
                terminal::note(&format!("Its DSH session now continues in {}.", link.key()));
            }
            (link.key(), Some(link.session_id), resumption)
        }
        None if library.home.log(&name).is_some() => return Err(resume::not_linked()),
        None => {
            let conversation = library.find(&name)?;
            if conversation.source == DSH {
                return Err(resume::not_linked());
            }
            if conversation.hidden == Some(Hidden::Subagent) {
                let message =
                    "A subagent's conversation cannot be resumed. `gangway export` makes a session of it.";
                return Err(Error::new("NOT_RESUMABLE", message));
            }
            let folder =
                paths::existing_folder(conversation.cwd, "`gangway export --cwd` makes a copy in another.")?;
            (
                name,
                None,
                Resumption::new(&**agents.of_source(conversation.source)?, &conversation.id, Some(folder))?,
            )
        }
    };
    match args.json {
        true => terminal::print_json(
            &json!({ "key": key, "sessionId": session_id, "command": resumption.line() }),
        )?,
        false if args.run => return start(&resumption),
        false => terminal::print_line(&resumption.line())?,
    }
    Ok(ExitCode::SUCCESS)
}

/// Returns a key, or a DSH session's id, which means that session's latest thread. A picked row gives its session's id
/// if the session has a linked thread.
fn name_of_thread(library: &Arc<Library>, typed: Option<String>) -> Result<String> {
    if let Some(session_id) = typed.as_ref().filter(|id| library.home.log(id).is_some()) {
        return Ok(session_id.clone());
    }
    let key = picker::key(library, typed.clone())?;
    let session_id = library.main_row(&key).ok().and_then(|row| row.session_id);
    match session_id.filter(|id| typed.is_none_or(|start| id.starts_with(&start))) {
        Some(id) if resume::linked_thread(library, &id)?.is_some() => Ok(id),
        _ => Ok(key),
    }
}

/// On Unix the agent replaces this process, and so inherits its terminal and receives its signals.
fn start(Resumption { folder, command }: &Resumption) -> Result<ExitCode> {
    let TerminalCommand { variables, program, arguments } = command;
    let folder = paths::existing_folder(
        Some(folder.clone()),
        "Restore it, or move the session with `gangway import --map`.",
    )?;
    let failed = |cause: &dyn std::fmt::Display| {
        Error::new(
            "RUN_FAILED",
            format!("Cannot start `{program}`: {cause}. `gangway doctor` says how to get it."),
        )
    };
    let mut agent = Command::new(which::which(program).map_err(|cause| failed(&cause))?);
    // Some agents take their folder from `PWD`.
    agent.args(arguments).envs(variables.iter().cloned()).env("PWD", &folder).current_dir(&folder);
    #[cfg(unix)]
    return Err(failed(&std::os::unix::process::CommandExt::exec(&mut agent)));
    #[cfg(not(unix))]
    Ok(if agent.status().map_err(|cause| failed(&cause))?.success() {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    })
}
