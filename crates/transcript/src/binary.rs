//! Recognises an image, a sound or a document inside JSON, so that redaction skips it. A secret can match
//! base64 only by chance, and replacing the match would corrupt the file.

use serde_json::{Map, Value};

/// How PNG, JPEG, GIF, WebP or WAV, and PDF start in base64.
const SIGNATURES: [&str; 5] = ["iVBORw0KGgo", "/9j/", "R0lGOD", "UklGR", "JVBERi0"];
const PAYLOAD_FIELDS: [&str; 4] = ["data", "base64", "blob", "image_data"];
const MEDIA_TYPE_FIELDS: [&str; 6] = ["type", "mimeType", "mime_type", "mediaType", "media_type", "mime"];
/// No real file is shorter. A key can be, and may start with one of the signatures by chance.
const MIN_FILE_CHARS: usize = 48;

/// Whether the string alone shows that it is binary: a base64 data URL, or base64 with a known file signature.
pub fn is_payload(text: &str) -> bool {
    match text.strip_prefix("data:").and_then(|url| url.split_once(";base64,")) {
        Some((media_type, data)) => !media_type.contains(char::is_whitespace) && is_base64(data),
        None => {
            text.len() >= MIN_FILE_CHARS
                && SIGNATURES.iter().any(|it| text.starts_with(it))
                && is_base64(text)
        }
    }
}

/// The field that the object's other fields declare to be a payload.
pub fn payload_field(fields: &Map<String, Value>) -> Option<&'static str> {
    let (name, data) = fields.iter().find_map(|(key, value)| {
        Some((PAYLOAD_FIELDS.into_iter().find(|name| name == key)?, value.as_str()?))
    })?;
    let is_binary = |kind: &str| {
        let family = kind.split('/').next().unwrap_or_default();
        ["base64", "image", "audio", "video", "font"].contains(&family)
            || (kind.starts_with("application/") && !kind.ends_with("json"))
    };
    let is_declared = MEDIA_TYPE_FIELDS.iter().filter_map(|it| fields.get(*it)?.as_str()).any(is_binary)
        // An MCP resource, and a file that Claude Code has read.
        || (name == "blob" && fields.contains_key("uri"))
        || (name == "base64" && fields.contains_key("filePath"));
    (is_declared && is_base64(data)).then_some(name)
}

fn is_base64(text: &str) -> bool {
    let is_digit = |it: u8| it.is_ascii_alphanumeric() || b"+/\r\n".contains(&it);
    text.trim_end().trim_end_matches('=').bytes().all(is_digit)
}
