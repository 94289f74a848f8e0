//! What `gangway doctor` says about Claude Code.

use gangway_agent::Check;
use semver::Version;
use serde_json::Value;

use crate::{INFO, Options, TESTED_VERSION};

pub(crate) async fn checks(options: &Options) -> Vec<Check> {
    let printed = match options.query(&["--version"]).await {
        Ok(printed) => String::from_utf8_lossy(&printed).into_owned(),
        Err(failure) => return vec![Check::new("claude", Err(failure.into()))],
    };
    let version =
        match printed.split_whitespace().find_map(|word| word.parse::<Version>().ok()) {
            Some(version) if TESTED_VERSION.parse().is_ok_and(|tested| version >= tested) => {
                Ok(version.to_string())
            }
            Some(version) => Err(INFO.failure(
                "TOO_OLD",
                format!("{version} is older than the tested {TESTED_VERSION}. Run `claude update`."),
            )),
            None => Err(INFO
                .failure("START_FAILED", "It printed no version. Check that `claude` runs in a terminal.")),
        };
    let status = options.query(&["auth", "status"]).await.unwrap_or_default();
    let status: Value = serde_json::from_slice(&status).unwrap_or_default();
    let sign_in = match status["loggedIn"].as_bool() {
        Some(true) => {
            Ok(format!("signed in ({})", status["authMethod"].as_str().unwrap_or("unknown method")))
        }
        Some(false) => Err(INFO.failure("SIGNED_OUT", "Claude Code is signed out. Run `claude auth login`.")),
        None => Err(INFO.failure("START_FAILED", "Claude Code did not report it. Run `claude auth status`.")),
    };
    vec![Check::new("claude", version), Check::new("sign-in", sign_in)]
}
