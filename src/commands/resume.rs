//! `gangway resume`

use std::time::Duration;

use serde_json::json;

use super::one_shot::OneShot;
use super::terminal::{self, plain};
use crate::agents::Agents;
use crate::error::Result;
use crate::install::Profile;
use crate::library::Library;
use crate::live::{resumable_thread, resume_command};
use crate::paths;
use crate::signals::Signal;

const RELEASE_ATTEMPTS: u32 = 12;

#[derive(clap::Args)]
pub struct Args {
    /// The conversation's key, or the id of its DSH session
    #[arg(value_name = "KEY|SESSION")]
    name: String,
    /// The DSH profile whose settings apply
    #[arg(long, default_value = "web")]
    profile: String,
    /// Print one JSON value
    #[arg(long)]
    json: bool,
}

pub async fn run(args: Args) -> Result<()> {
    let library = Library::open_to_look(paths::dsh_home()?)?;
    let link = resumable_thread(&library, &args.name)?;
    let config = OneShot::read_config(&Profile::new(&library.home, &args.profile)?).await?;
    let agents = Agents::new(&config, &paths::data_folder(&library.home), std::slice::from_ref(&link.agent))?;
    let driver = agents.of_source(&link.agent)?;
    let command = resume_command(&library, &**driver, &link)?;

    let signal = Signal::Release { session_id: link.session_id.clone() }.send(&library.home)?;
    let mut is_held = true;
    for _ in 0..RELEASE_ATTEMPTS {
        is_held = driver.is_thread_open(&link.thread_id).await?;
        if !is_held {
            break;
        }
        tokio::time::sleep(Duration::from_millis(250)).await;
    }
    // It is still there if no DSH Web runs.
    let _ = std::fs::remove_file(signal);
    if is_held {
        let agent = driver.info();
        let message = format!(
            "{} is still working on this session, in DSH or in a terminal. Wait for it, or stop it.",
            agent.name
        );
        return Err(agent.failure("SESSION_BUSY", message).into());
    }
    match args.json {
        true => terminal::print_json(
            &json!({ "key": link.key(), "sessionId": link.session_id, "command": command }),
        ),
        false => terminal::print(|out| writeln!(out, "{}", plain(&command))),
    }
}
