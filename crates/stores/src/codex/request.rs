//! Tells the person's words from what Codex, its app and its IDE extension put in the user's role.

const CONTEXT: [&str; 9] = [
    "# AGENTS.md instructions",
    "<user_instructions>",
    "<environment_context>",
    "<turn_aborted>",
    "<skill>",
    "<subagent_notification>",
    "<recommended_plugins>",
    "<codex_internal_context",
    "<hook_prompt",
];
/// Injected like [`CONTEXT`], but Gangway's first release read these as prompts. Add new markers here, so that entry
/// ids stay stable.
const NOTICES: [&str; 7] = [
    "Warning: apply_patch was requested via ",
    "Warning: The maximum number of unified exec processes you can keep open is",
    "Warning: Your account was flagged for potentially high-risk cyber activity",
    "<agent_message_board_notification>",
    "<external_codex_apps_open_page>",
    BROWSER_CONTEXT,
    REVIEW,
];
const REVIEW: &str = "<user_action>";
const BROWSER_CONTEXT: &str = "<in-app-browser-context";
const IDE_CONTEXT: &str = "# Context from my IDE setup";
const WRAPPERS: [&str; 3] = [IDE_CONTEXT, BROWSER_CONTEXT, "# Files mentioned by the user"];
const REQUEST_HEADINGS: [&str; 2] = ["## My request for Codex:", "## My request:"];
/// Sections of a wrapper that hold comments which the person typed.
const COMMENT_HEADINGS: [&str; 2] = ["\n# Diff comments:", "\n# Response annotations:"];

pub(super) struct Request<'a> {
    /// `None` if the person typed none of the text.
    pub words: Option<&'a str>,
    /// The person started a turn with this text. An undo counts such turns.
    pub is_turn: bool,
    /// Gangway's first release read this text as a prompt.
    pub was_prompt: bool,
}

/// `by_person` is what Codex's own label says, where it has one.
pub(super) fn of(text: &str, by_person: Option<bool>) -> Request<'_> {
    let opens_with = |markers: &[&str]| markers.iter().any(|marker| text.trim_start().starts_with(marker));
    if !by_person.unwrap_or_else(|| !opens_with(&CONTEXT)) {
        return Request { words: None, is_turn: false, was_prompt: false };
    }
    let was_prompt = !opens_with(&[IDE_CONTEXT]) || text.contains(REQUEST_HEADINGS[0]);
    let (words, is_turn) = match opens_with(&WRAPPERS).then(|| unwrapped(text)).flatten() {
        Some(words) => (Some(words).filter(|words| !words.is_empty()), true),
        None if opens_with(&[IDE_CONTEXT]) => (None, false),
        None if by_person.is_none() && opens_with(&NOTICES) => (None, opens_with(&[REVIEW])),
        None => (Some(text), true),
    };
    Request { words, is_turn, was_prompt }
}

fn unwrapped(text: &str) -> Option<&str> {
    let (context, request) = REQUEST_HEADINGS.iter().find_map(|heading| text.rsplit_once(heading))?;
    let comments = COMMENT_HEADINGS.iter().filter_map(|heading| context.find(heading)).min();
    Some(comments.map_or(request, |start| &text[start..]).trim())
}
