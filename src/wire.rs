//! Everything that crosses between the engine and the plugin. `plugin/wire.d.ts` is generated from it.

pub mod choice;
#[cfg(test)]
pub mod declarations;
pub mod engine;
pub mod host;
pub mod live;
