//! Shows the workspace images that an agent's final answer names. DSH stores a copy, so they outlast the files.

use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use gangway_dsh::Attachment;
use pulldown_cmark::{Event, Parser, Tag, TextMergeStream};
use tokio::process::Command;
use tokio::time::timeout;

use super::Context;
use crate::runtime::blocking;
use crate::wire::host::SaveImage;

const MAX_IMAGES: usize = 8;
/// DSH's own limit on an image's size.
const MAX_BYTES: u64 = 20 << 20;
const RASTER_PATIENCE: Duration = Duration::from_secs(10);
const SVG: &str = "image/svg+xml";

/// An image that fails is left out, and its name stays in the text.
pub async fn attach(context: &Context, answer: String, workspace: PathBuf) -> Vec<Attachment> {
    let mut attachments = Vec::new();
    for path in blocking(move || Ok(named_images(&answer, &workspace))).await.unwrap_or_default() {
        attachments.extend(save(context, path).await);
    }
    attachments
}

async fn save(context: &Context, path: PathBuf) -> Option<Attachment> {
    let (media_type, bytes) = match media_type(&path)? {
        SVG => ("image/png", rasterise(&context.executable, &path).await?),
        other => (other, blocking(move || Ok(std::fs::read(path).ok())).await.ok()??),
    };
    context
        .host
        .call(SaveImage { media_type: media_type.into(), base64: BASE64_STANDARD.encode(bytes) })
        .await
        .ok()?
}

/// Converts an SVG to PNG in a child process, so that a malformed drawing cannot crash or stall the engine.
async fn rasterise(executable: &Path, svg: &Path) -> Option<Vec<u8>> {
    let mut command = Command::new(executable);
    command.arg("rasterise").arg(svg).stdin(Stdio::null()).kill_on_drop(true);
    let output = timeout(RASTER_PATIENCE, command.output()).await.ok()?.ok()?;
    output.status.success().then_some(output.stdout)
}

/// The workspace's image files that the text names in a link, in code or as a word. Symbolic links are resolved.
fn named_images(markdown: &str, workspace: &Path) -> Vec<PathBuf> {
    let names = TextMergeStream::new(Parser::new(markdown)).flat_map(|event| match event {
        Event::Start(Tag::Image { dest_url, .. } | Tag::Link { dest_url, .. }) => {
            let path = dest_url.strip_prefix("file://").unwrap_or(&dest_url);
            vec![path.to_owned(), percent_encoding::percent_decode_str(path).decode_utf8_lossy().into()]
        }
        Event::Code(code) => vec![code.to_string()],
        Event::Text(text) => (text
            .split(|c: char| c.is_whitespace() || "\"'()[]<>,;，。：；、（）“”".contains(c)))
        .map(|word| word.trim_end_matches(['.', ':', '!', '?']).to_owned())
        .collect(),
        _ => Vec::new(),
    });
    let mut images = Vec::new();
    for name in names.filter(|name| media_type(Path::new(name)).is_some()) {
        let (Ok(root), Ok(path)) =
            (dunce::canonicalize(workspace), dunce::canonicalize(workspace.join(name)))
        else {
            continue;
        };
        let fits = || path.metadata().is_ok_and(|file| file.is_file() && file.len() <= MAX_BYTES);
        if images.len() < MAX_IMAGES && path.starts_with(root) && !images.contains(&path) && fits() {
            images.push(path);
        }
    }
    images
}

fn media_type(path: &Path) -> Option<&'static str> {
    Some(match path.extension()?.to_str()?.to_ascii_lowercase().as_str() {
        "png" => "image/png",
        "jpg" | "jpeg" => "image/jpeg",
        "gif" => "image/gif",
        "webp" => "image/webp",
        "svg" => SVG,
        _ => return None,
    })
}

#[cfg(all(test, unix))]
mod tests {
    #[test]
    fn only_files_inside_the_workspace_are_taken_and_each_once() {
        let home = tempfile::tempdir().unwrap();
        let workspace = home.path().join("shop");
        std::fs::create_dir_all(workspace.join("folder.png")).unwrap();
        for name in ["a b.png", "c_d_.PNG", "图.svg", "e f.gif", "../outside.png"] {
            std::fs::write(workspace.join(name), "").unwrap();
        }
        std::os::unix::fs::symlink(home.path().join("outside.png"), workspace.join("link.png")).unwrap();
        let answer = "![x](a%20b.png), see c_d_.PNG. 见：图.svg。 `e f.gif` ./c_d_.PNG ../outside.png link.png folder.png no.png";
        let found = super::named_images(answer, &workspace);
        let names: Vec<_> = found.iter().map(|path| path.file_name().unwrap()).collect();
        assert_eq!(names, ["a b.png", "c_d_.PNG", "图.svg", "e f.gif"]);
    }
}
