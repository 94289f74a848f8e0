//! The agents, for the commands that hand a conversation to one of them.

use std::time::Duration;

use gangway_agent::Driver;

use super::one_shot::OneShot;
use super::terminal;
use crate::agents::Agents;
use crate::config::Config;
use crate::error::Result;
use crate::install::Profile;
use crate::library::Library;
use crate::paths;
use crate::signals::Signal;
use crate::state::ThreadLink;

const RELEASE_ATTEMPTS: u32 = 12;

/// The agents as the profile configures them. Also has `library` redact as the profile says.
pub async fn configured(library: &Library, profile: &str) -> Result<Agents> {
    let profile = Profile::new(&library.home, profile)?;
    let config = match profile.may_have_settings() {
        true if profile.is_desktop() => {
            terminal::note(
                "warning: only DSH Desktop can read its profile, so Gangway's settings there do not apply.",
            );
            Config::default()
        }
        true => OneShot::read_config(&profile).await.or_else(|error| match error.code.as_str() {
            "DSH_NOT_FOUND" => {
                terminal::note(
                    "warning: `dsh` is not on PATH, so Gangway's settings in the profile do not apply.",
                );
                Ok(Config::default())
            }
            _ => Err(error),
        })?,
        false => Config::default(),
    };
    library.redact(config.secrets());
    Agents::new(&config, &paths::data_folder(&library.home), &library.state.used_agents()?)
}

/// Asks DSH Web to close the link's thread. Fails if any process still has the thread open after a short wait.
pub async fn release(library: &Library, driver: &dyn Driver, link: &ThreadLink) -> Result<()> {
    let signal = Signal::Release { session_id: link.session_id.clone() }.send(&library.home)?;
    let mut is_held = true;
    for _ in 0..RELEASE_ATTEMPTS {
        is_held = driver.is_thread_open(&link.thread_id).await?;
        if !is_held {
            break;
        }
        tokio::time::sleep(Duration::from_millis(250)).await;
    }
    // If DSH Web is not running, nothing has consumed the signal file.
    let _ = std::fs::remove_file(signal);
    let agent = driver.info();
    let busy = format!(
        "{} is still working on this session, in DSH or in a terminal. Wait for it, or stop it.",
        agent.name
    );
    if is_held { Err(agent.failure("SESSION_BUSY", busy).into()) } else { Ok(()) }
}
