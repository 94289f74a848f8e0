//! Keeps an allow rule of the user's from letting Gemini CLI change anything under Read only or in plan mode.
//!
//! Its hooks do not fire for a client, so only a policy of the administrator's tier can outrank such a rule.
//! That policy also outranks the user's deny rules. If the user may have any, calls are therefore refused,
//! since asking could allow a denied call.

use std::path::{Path, PathBuf};

use gangway_driver_kit::{Fault, Program, blocking};

const SYSTEM_FOLDER: &str = if cfg!(target_os = "macos") {
    "/Library/Application Support/GeminiCli"
} else if cfg!(windows) {
    r"C:\ProgramData\gemini-cli"
} else {
    "/etc/gemini-cli"
};
const MOVED_SETTINGS: [&str; 2] = ["GEMINI_CLI_SYSTEM_SETTINGS_PATH", "GEMINI_CLI_SYSTEM_DEFAULTS_PATH"];
const ADMINISTERED: [&str; 2] = ["adminPolicyPaths", "--admin-policy"];
/// Signs that the settings or arguments deny some tools. An allow list counts, because it denies the rest.
const RESTRICTED: [&str; 6] =
    ["\"exclude", "\"core\"", "\"allowed\"", "policyPaths", "--policy", "--allowed-"];

pub(super) struct Guard {
    /// For `--admin-policy`.
    pub file: PathBuf,
    pub may_overrule_denials: bool,
}

/// Writes Gangway's policy. `None` if an administrator already has one, which Gangway's would replace or yield to.
pub(super) async fn provide(program: &Program, home: &Path, cwd: &Path) -> Result<Option<Guard>, Fault> {
    let (system, own) = (Path::new(SYSTEM_FOLDER), [home.to_owned(), cwd.join(".gemini")]);
    let mut settings: Vec<_> = own.iter().map(|folder| folder.join("settings.json")).collect();
    settings.extend(["settings.json", "system-defaults.json"].map(|name| system.join(name)));
    settings.extend(MOVED_SETTINGS.into_iter().filter_map(|name| program.variable(name)).map(PathBuf::from));
    let (arguments, extensions) = (program.setup.arguments.join(" "), home.join("extensions"));
    let (is_administered, is_restricted) = blocking(move || {
        let extensions: Vec<_> = children(&extensions).collect();
        settings.extend(extensions.iter().map(|folder| folder.join("gemini-extension.json")));
        let said: String = settings.iter().map(read).chain([arguments]).collect();
        let mut policies =
            own.iter().chain(&extensions).flat_map(|folder| children(&folder.join("policies")));
        (
            ADMINISTERED.iter().any(|it| said.contains(it))
                || children(&system.join("policies")).next().is_some(),
            RESTRICTED.iter().any(|it| said.contains(it))
                || policies.any(|file| read(&file).contains("deny")),
        )
    })
    .await;
    if is_administered {
        return Ok(None);
    }
    let file = program.provide("policy.toml", include_str!("policy.toml")).await?;
    // Gemini CLI splits the value of `--admin-policy` at commas, so a path with one cannot be passed.
    Ok((!file.to_string_lossy().contains(',')).then_some(Guard { file, may_overrule_denials: is_restricted }))
}

/// Whether the policy is why Gemini CLI asks about this tool.
pub(super) fn asks_for(tool: &str, mode: &str) -> bool {
    let is_named = ["run_shell_command", "write_file", "replace", "save_memory"].contains(&tool);
    !["autoEdit", "yolo"].contains(&mode)
        && (is_named || tool.starts_with("mcp_") || tool.starts_with("discovered_tool_"))
}

fn read(file: impl AsRef<Path>) -> String {
    String::from_utf8_lossy(&std::fs::read(file).unwrap_or_default()).into_owned()
}

fn children(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path())
}
