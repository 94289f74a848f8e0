//! Finds, lists and reads the conversations that coding agents store.
