//! The id of an exported session tells that the session is an export and where the exported part ends, so
//! neither fact needs storing elsewhere.
//!
//! The id is a UUID of version 8, which no agent makes: a hash, a signature, and a time. Stored sessions
//! depend on this layout.

use uuid::Uuid;

const NAMESPACE: Uuid = uuid::uuid!("0d0b8f5e-7c41-4b0a-a6f3-52c9d17e6b20");
const SIGNATURE: [u8; 2] = [0x9a, 0x7e];

/// Makes an export's id. No exported entry is later than `until`, and every entry that the agent adds is later.
pub fn export_id(seed: &str, until: i64) -> Uuid {
    // The time is hashed too, because Gemini CLI names a session's file after the first digits of its id.
    let mut bytes = Uuid::new_v5(&NAMESPACE, format!("{seed} {until}").as_bytes()).into_bytes();
    bytes[6] = 0x80 | (bytes[6] & 0x0f);
    bytes[8..10].copy_from_slice(&SIGNATURE);
    bytes[10..].copy_from_slice(&until.to_be_bytes()[2..]);
    Uuid::from_bytes(bytes)
}

/// The time at which an export ends, or `None` if the id is not an export's. An agent's prefix, up to an
/// underscore, is ignored.
pub fn exported_until(session_id: &str) -> Option<i64> {
    let id = Uuid::try_parse(session_id.rsplit('_').next()?).ok()?;
    let is_export = id.get_version_num() == 8 && id.as_bytes()[8..10] == SIGNATURE;
    is_export.then(|| (id.as_u128() & 0xffff_ffff_ffff) as i64)
}

#[test]
fn two_exports_of_a_growing_conversation_differ_from_their_first_digits() {
    let [earlier, later] = [1000, 2000].map(|until| export_id("dsh:shop", until).to_string());
    assert_ne!(earlier[..8], later[..8]);
    assert_eq!([exported_until(&earlier), exported_until(&later)], [Some(1000), Some(2000)]);
}
