//! Keeps a session's model in step with its mode. DSH itself offers every model in every mode.

use gangway_dsh::Selection;

use super::models::DEFAULT_MODEL;
use super::{MODE_ID, Mode};
use crate::wire::engine::{SelectionFix, SelectionParams};

pub fn default_selection() -> Selection {
    Selection { provider: MODE_ID.into(), model: DEFAULT_MODEL.into(), reasoning_effort: None }
}

/// The latest choice on each side.
#[derive(Debug, Default)]
pub struct Memory {
    claude: Option<Selection>,
    default: Option<Selection>,
}

impl Mode {
    pub fn fix_selection(&self, params: SelectionParams) -> SelectionFix {
        self.selections.lock().fix(params)
    }
}

impl Memory {
    fn fix(&mut self, session: SelectionParams) -> SelectionFix {
        let is_claude = |selection: &Selection| selection.provider == MODE_ID;
        let in_mode = session.preset.as_deref() == Some(MODE_ID);
        if !is_claude(&session.default) {
            self.default = Some(session.default.clone());
        }
        let current = session.pending.or(session.last_used.clone()).unwrap_or(session.default);
        if session.picked && in_mode && is_claude(&current) {
            self.claude = Some(current.clone());
        }
        let fitting = || {
            let remembered = if in_mode {
                self.claude.clone().or(Some(default_selection()))
            } else {
                self.default.clone()
            };
            session.last_used.filter(|used| is_claude(used) == in_mode).or(remembered)
        };
        SelectionFix {
            select: (is_claude(&current) != in_mode).then(fitting).flatten(),
            // DSH saves every pick as the default of all modes.
            save_default: self.default.clone().filter(|_| session.picked && (in_mode || is_claude(&current))),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn selection(name: &str) -> Selection {
        let (provider, model) = name.split_once('/').unwrap();
        Selection { provider: provider.into(), model: model.into(), reasoning_effort: None }
    }

    fn fix(memory: &mut Memory, preset: &str, picked: Option<&str>) -> [Option<Selection>; 2] {
        let fix = memory.fix(SelectionParams {
            preset: Some(preset.into()),
            pending: picked.map(selection),
            last_used: None,
            default: selection("deepseek/flash"),
            picked: picked.is_some(),
        });
        [fix.select, fix.save_default]
    }

    #[test]
    fn the_mode_decides_the_model_and_the_default_stays() {
        let memory = &mut Memory::default();
        let flash = Some(selection("deepseek/flash"));
        let opus = Some(selection("claude-code/opus"));
        assert_eq!(fix(memory, MODE_ID, None), [Some(default_selection()), None]);
        assert_eq!(fix(memory, MODE_ID, Some("claude-code/opus")), [None, flash.clone()]);
        assert_eq!(fix(memory, MODE_ID, Some("deepseek/pro")), [opus, flash.clone()]);
        assert_eq!(fix(memory, "standard", Some("claude-code/opus")), [flash.clone(), flash]);
        assert_eq!(fix(memory, "standard", Some("deepseek/pro")), [None, None]);
    }
}
