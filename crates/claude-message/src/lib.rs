//! The message content and tool vocabulary that Claude Code's files and stream share.
