//! Each store is tested through the public trait, on files in a scratch home.
#![allow(clippy::unwrap_used)]

mod accounting;
mod claude_forks;
mod claude_list;
mod claude_read;
mod codex;
mod export;
mod files;
mod following;
mod gemini;
mod opencode;
mod pi;
mod pi_surroundings;
mod search;
mod support;
