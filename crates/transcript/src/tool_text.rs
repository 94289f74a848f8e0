//! Builds actions and details from the conventions that agents' tools share: grep's lines and diff's signs.

use crate::{Action, Detail, FileMatches, Hunk, Todo, TodoStatus, ToolCall};

const IMAGE_EXTENSIONS: [&str; 5] = ["png", "jpg", "jpeg", "gif", "webp"];
/// The time limit for computing a diff. A diff that hits it is still correct, but longer than necessary.
const DIFF_PATIENCE: std::time::Duration = std::time::Duration::from_millis(200);

impl Action {
    pub fn shell(command: String) -> Self {
        Self::Shell { command, description: None, folder: None }
    }

    /// The command that the action runs, or the file that it reads or changes.
    pub fn subject(&self) -> Option<&str> {
        match self {
            Self::Shell { command, .. } => Some(command),
            Self::Read { path, .. }
            | Self::ReadImage { path }
            | Self::Edit { path, .. }
            | Self::Write { path, .. } => Some(path),
            _ => None,
        }
    }

    /// A read of text or of an image, by the path's extension.
    pub fn read(path: String, offset: Option<u64>, limit: Option<u64>) -> Self {
        let extension = path.rsplit_once('.').map_or("", |(_, extension)| extension);
        if IMAGE_EXTENSIONS.iter().any(|image| extension.eq_ignore_ascii_case(image)) {
            Self::ReadImage { path }
        } else {
            Self::Read { path, offset: offset.map(|line| line.max(1)), limit }
        }
    }
}

impl ToolCall {
    /// The commands that this call runs and the paths that it names. Without a [subject](Action::subject),
    /// they are found by the arguments' names or in the headings of a patch.
    pub fn commands_and_paths(&self) -> Vec<&str> {
        if let Some(subject) = self.action.as_ref().and_then(Action::subject) {
            return vec![subject];
        }
        let mut found = Vec::new();
        for (name, value) in self.arguments.as_object().into_iter().flatten() {
            let name = name.to_lowercase();
            let values = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
            for text in values.iter().filter_map(serde_json::Value::as_str) {
                if ["path", "file", "command", "cmd"].iter().any(|word| name.contains(word)) {
                    found.push(text);
                } else if text.trim_start().starts_with("*** Begin Patch") {
                    found.extend(
                        text.lines().filter_map(|line| Some(line.strip_prefix("*** ")?.split_once(": ")?.1)),
                    );
                }
            }
        }
        found
    }
}

impl TodoStatus {
    pub fn named(name: &str) -> Option<Self> {
        match name {
            "pending" => Some(Self::Pending),
            "in_progress" => Some(Self::InProgress),
            "completed" => Some(Self::Completed),
            _ => None,
        }
    }
}

impl Todo {
    /// From a list of objects, each with a `status` and its text under `text_key`.
    pub fn list(items: &serde_json::Value, text_key: &str) -> Option<Vec<Self>> {
        let todo = |item: &serde_json::Value| {
            let status = TodoStatus::named(item["status"].as_str()?)?;
            Some(Self { content: item[text_key].as_str()?.into(), status })
        };
        items.as_array()?.iter().map(todo).collect()
    }
}

impl Hunk {
    /// From lines with their signs: `-`, `+` or a space. Lines with any other sign are not content.
    pub fn from_signed_lines<'a>(lines: impl IntoIterator<Item = (char, &'a str)>) -> Self {
        let (mut old, mut new) = (Vec::new(), Vec::new());
        for (sign, text) in lines {
            if matches!(sign, '-' | ' ') {
                old.push(text);
            }
            if matches!(sign, '+' | ' ') {
                new.push(text);
            }
        }
        Self { old: old.join("\n"), new: new.join("\n") }
    }

    /// The reverse of [`Self::from_signed_lines`], with each sign before its line.
    pub fn signed_lines(old: &str, new: &str) -> Vec<String> {
        let [old, new] =
            [old, new].map(|text| text.split('\n').filter(|_| !text.is_empty()).collect::<Vec<_>>());
        let diff = similar::TextDiff::configure().timeout(DIFF_PATIENCE).diff_slices(&old, &new);
        diff.iter_all_changes().map(|line| format!("{}{}", line.tag(), line.value())).collect()
    }
}

impl Detail {
    /// The hunks of a unified diff of one file, or `None` if it has none.
    pub fn unified_diff(diff: &str) -> Option<Self> {
        let lines: Vec<_> = diff.lines().collect();
        let hunks = lines.split(|line| line.starts_with("@@")).skip(1).map(|lines| {
            Hunk::from_signed_lines(lines.iter().map(|line| {
                let mut chars = line.chars();
                (chars.next().unwrap_or(' '), chars.as_str())
            }))
        });
        let hunks: Vec<_> = hunks.filter(|hunk| hunk.old != hunk.new).collect();
        (!hunks.is_empty()).then_some(Self::Diff(hunks))
    }
}

impl FileMatches {
    /// From lines of `<path>:<number><separator><text>`, or `None` if any line is something else.
    ///
    /// A search of one file may leave its path out of the lines; `searched` then names it.
    pub fn parse(output: &str, separator: &str, searched: Option<&str>) -> Option<Vec<Self>> {
        let numbered = |rest: &str| {
            let digits = rest.bytes().take_while(u8::is_ascii_digit).count();
            let text = rest[digits..].strip_prefix(separator)?;
            Some((rest[..digits].parse().ok()?, text.to_owned()))
        };
        let mut files: Vec<Self> = Vec::new();
        for line in output.lines() {
            let (path, found) = match numbered(line) {
                Some(found) => (searched?, found),
                None => line
                    .match_indices(':')
                    .find_map(|(at, _)| Some((&line[..at], numbered(&line[at + 1..])?)))?,
            };
            match files.last_mut() {
                Some(file) if file.path == path => file.lines.push(found),
                _ => files.push(Self { path: path.into(), lines: vec![found] }),
            }
        }
        Some(files)
    }
}
