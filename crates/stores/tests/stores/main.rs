//! Each store is tested through the public trait, on files in a scratch home.
#![allow(clippy::unwrap_used)]

mod claude_list;
mod claude_read;
mod codex;
mod files;
mod following;
mod gemini;
mod opencode;
mod pi;
mod search;
mod support;
