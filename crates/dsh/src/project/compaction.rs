//! Compactions: those of the source, and one more where the history is too large for the model.

use gangway_transcript::Compaction;
use uuid::Uuid;

use super::Projector;
use crate::ContentBlock;
use crate::content::estimate_tokens;
use crate::event::{Data, Message, Range, Replace, Source, SurfaceOp};
use crate::surface::Starts;

impl Projector {
    pub(super) fn compaction(&mut self, id: Uuid, compaction: Compaction) {
        // A kept entry that is not in the log lies before its start, so all of the log is kept.
        let kept_seq = match &compaction.kept_from {
            Some(entry) => self.log.seqs.get(&self.id(entry)).copied().unwrap_or(0),
            None => u64::MAX,
        };
        self.hide_before(kept_seq, id, compaction.summary);
    }

    /// Compacts a history that is over budget. DSH cannot compact one that is larger than the context window,
    /// since it would send all of it to be summarised.
    pub(super) fn fit_budget(&mut self) {
        let Some(budget) = self.plan.budget.filter(|budget| self.log.surface.tokens() > *budget) else {
            return;
        };
        // Keep half the budget, so that the session can grow for a while before DSH compacts it again.
        let kept = self.log.surface.latest(budget / 2);
        let summary = self.fallback.summary(kept.is_some_and(|node| node.starts == Starts::Turn));
        let id = self.id(&format!("\0size\0{}", self.log.next_seq));
        self.hide_before(kept.map_or(u64::MAX, |node| node.seq), id, summary);
    }

    /// Replaces the messages before `kept_seq` with the summary. If there are none, the summary becomes a note.
    fn hide_before(&mut self, kept_seq: u64, id: Uuid, summary: String) {
        let summary = vec![ContentBlock::Text { text: summary }];
        let hidden = self.log.surface.before(kept_seq).to_vec();
        let (Some(first), Some(last)) = (hidden.first(), hidden.last()) else {
            return self.note(id, summary);
        };

        let (compaction_id, turn) = (id, self.turn.map(|_| self.log.turns));
        let shadowed_seqs: Vec<u64> = hidden.iter().map(|node| node.seq).collect();
        let start = self.emit(Data::CompactionStart { compaction_id, turn });
        let summarised = self.emit(Data::CompactionSummary {
            compaction_id,
            summary: summary.clone(),
            shadowed_range: Range { start: first.seq, end: last.seq },
            shadowed_seqs: shadowed_seqs.clone(),
            shadowed_token_count: hidden.iter().map(|node| node.tokens).sum(),
            provider: self.plan.provider.clone(),
            model: self.model.clone(),
        });
        let range = Replace { start_seq: first.seq, end_seq: last.seq };
        self.log.surface.replace(range, self.log.next_seq, estimate_tokens(&summary));
        let source = Source::CompactCheckpoint { compaction_id };
        let checkpoint = Data::User(Message { id, role: "user", source, content: summary });
        let cited = [start, summarised].into_iter().chain(shadowed_seqs).collect();
        self.write(checkpoint, Some(SurfaceOp::Replace(range)), cited);
        self.messages += 1;
        self.emit(Data::CompactionEnd { compaction_id, turn });
    }
}
