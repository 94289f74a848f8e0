//! DSH's vocabulary: log events, stream chunks and tool cards.
