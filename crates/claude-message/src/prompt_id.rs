//! The uuids under which a prompt from DSH may appear in Claude's transcript.

use uuid::Uuid;

/// The prompt's own id, then the ids to use if it has to be sent again: Claude ignores a uuid that it has seen, even
/// one that an interrupt cancelled. They differ only in the last hex digit, so any of them yields all the others.
pub fn prompt_aliases(prompt_id: &str) -> impl Iterator<Item = Uuid> + use<> {
    let id = prompt_id.parse::<Uuid>().ok();
    (0..16).filter_map(move |attempt| Some(Uuid::from_u128(id?.as_u128() ^ attempt)))
}
