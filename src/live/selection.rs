//! Keeps a session's model in step with its mode. DSH itself offers every model in every mode.

use std::collections::HashMap;

use gangway_agent::DEFAULT_MODEL;
use gangway_dsh::Selection;

use crate::wire::live::{SelectionFix, SelectionParams};

/// The latest choice for each agent, and for DSH's own.
#[derive(Debug, Default)]
pub struct Memory {
    picks: HashMap<String, Selection>,
    default: Option<Selection>,
}

impl Memory {
    /// `is_agent` tells the modes and providers that are Gangway's.
    pub fn fix(&mut self, session: SelectionParams, is_agent: impl Fn(&str) -> bool) -> SelectionFix {
        let agent_of = |selection: &Selection| Some(selection.provider.clone()).filter(|id| is_agent(id));
        let mode = session.preset.filter(|id| is_agent(id));
        if agent_of(&session.default).is_none() {
            self.default = Some(session.default.clone());
        }
        let current = session.pending.or(session.last_used.clone()).unwrap_or(session.default);
        let fits = agent_of(&current) == mode;
        if let Some(agent) = mode.clone().filter(|_| session.picked && fits) {
            self.picks.insert(agent, current.clone());
        }
        let remembered = match &mode {
            Some(agent) => self.picks.get(agent).cloned().or(Some(Selection::new(agent, DEFAULT_MODEL))),
            None => self.default.clone(),
        };
        SelectionFix {
            select: session.last_used.filter(|used| agent_of(used) == mode).or(remembered).filter(|_| !fits),
            // DSH saves every pick as the default of all modes.
            save_default: self.default.clone().filter(|_| session.picked && (mode.is_some() || !fits)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn selection(name: &str) -> Selection {
        let (provider, model) = name.split_once('/').unwrap();
        Selection::new(provider, model)
    }

    fn fix(memory: &mut Memory, preset: &str, picked: Option<&str>) -> [Option<Selection>; 2] {
        let fix = memory.fix(
            SelectionParams {
                preset: Some(preset.into()),
                pending: picked.map(selection),
                last_used: None,
                default: selection("deepseek/flash"),
                picked: picked.is_some(),
            },
            |id| id == "acme",
        );
        [fix.select, fix.save_default]
    }

    #[test]
    fn the_mode_decides_the_model_and_the_default_stays() {
        let memory = &mut Memory::default();
        let flash = Some(selection("deepseek/flash"));
        let opus = Some(selection("acme/opus"));
        assert_eq!(fix(memory, "acme", None), [Some(selection("acme/default")), None]);
        assert_eq!(fix(memory, "acme", Some("acme/opus")), [None, flash.clone()]);
        assert_eq!(fix(memory, "acme", Some("deepseek/pro")), [opus, flash.clone()]);
        assert_eq!(fix(memory, "standard", Some("acme/opus")), [flash.clone(), flash]);
        assert_eq!(fix(memory, "standard", Some("deepseek/pro")), [None, None]);
    }
}
