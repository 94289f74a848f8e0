//! Everything that crosses between the engine and the plugin. `plugin/wire.d.ts` is generated from it.

pub mod approval;
pub mod choice;
#[cfg(test)]
pub mod declarations;
pub mod engine;
pub mod host;
pub mod live;
pub mod notice;
pub mod rewind;
