//! Claude Code's stdio protocol, its turns and its processes.
