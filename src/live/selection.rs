//! Keeps a session's mode and its model on the same agent. DSH itself offers every model in every mode.
//!
//! An agent is named by the id of its mode and provider here, and DSH's own agent by `None`.

use std::collections::HashMap;

use gangway_agent::DEFAULT_MODEL;
use gangway_dsh::Selection;

use crate::wire::choice::{Choices, SelectionFix, SelectionParams};

/// The mode of DSH's own agent, where neither the session nor DSH's default names one.
const STANDARD_PRESET: &str = "standard";

pub struct Selector {
    agents: Vec<&'static str>,
    /// The latest pick for each agent, in any session.
    picks: HashMap<Option<&'static str>, Selection>,
}

impl Selector {
    pub fn new(agents: Vec<&'static str>) -> Self {
        Self { agents, picks: HashMap::new() }
    }

    /// The agent that a mode or provider id belongs to.
    pub fn agent_of(&self, id: &str) -> Option<&'static str> {
        self.agents.iter().copied().find(|agent| *agent == id)
    }

    /// The agent whose mode the session is in.
    pub fn present(&self, choices: &Choices) -> Option<&'static str> {
        self.agent_of(choices.presets.last()?.as_ref()?)
    }

    /// The agent that had the session's latest turn. Imported turns count as turns of the session's first mode.
    pub fn previous(&self, choices: &Choices) -> Option<&'static str> {
        let is_asked = |provider: &&String| choices.used.iter().any(|used| used.provider == **provider);
        let latest = choices.heard.last().filter(|it| is_asked(it) || self.agent_of(it).is_some());
        self.agent_of(latest.or(choices.presets.first()?.as_ref())?)
    }

    /// The model with which `agent` would continue. DSH's own agent may have none, if the default model is another's.
    pub fn model_for(&self, agent: Option<&'static str>, choices: &Choices) -> Option<Selection> {
        let is_for_agent = |selection: &&Selection| self.agent_of(&selection.provider) == agent;
        let used = choices.used.iter().rfind(is_for_agent);
        let default = Some(&choices.default).filter(|it| agent.is_none() && is_for_agent(it));
        let known = used.or(default).or(self.picks.get(&agent));
        known.cloned().or(agent.map(|agent| Selection::new(agent, DEFAULT_MODEL)))
    }

    /// The changes that bring the session's mode and its model back to the same agent.
    pub fn fix(&mut self, SelectionParams { choices, is_pick, obstacle }: &SelectionParams) -> SelectionFix {
        if self.agent_of(&choices.default.provider).is_none() {
            self.picks.insert(None, choices.default.clone());
        }
        let named = choices.picked.as_ref().unwrap_or(&choices.default);
        let (wanted, present) = (self.agent_of(&named.provider), self.present(choices));
        let mut fix = SelectionFix::default();
        if *is_pick && wanted.is_some() {
            self.picks.insert(wanted, named.clone());
            // DSH saves every pick as the default model of all modes, so its own agent's model is put back.
            fix.save_default = self.picks.get(&None).cloned();
        }
        // In a started session the picker decides: a branch gets its parent's present mode, even if another agent had
        // the turn that it starts from. In a blank session the later choice decides.
        let picker_decides = choices.picked.is_some() && (choices.turns > 0 || choices.is_pick_later);
        // The tools may not match the mode: DSH gives a branch its parent's present tools, and gives a log that names
        // no mode the default mode's tools.
        let has_wrong_tools = choices.composed.as_ref().is_some_and(|it| self.agent_of(it) != present);
        let needs_preset = if wanted == present { has_wrong_tools } else { picker_decides };
        if needs_preset && obstacle.is_none() {
            fix.preset = Some(self.preset_for(wanted, choices));
        } else if wanted != present {
            fix.select = self.model_for(present, choices);
        }
        fix
    }

    fn preset_for(&self, agent: Option<&'static str>, choices: &Choices) -> String {
        let mut known =
            choices.default_preset.iter().chain(choices.presets.iter().flatten()).map(String::as_str);
        agent.or(known.rfind(|preset| self.agent_of(preset).is_none())).unwrap_or(STANDARD_PRESET).into()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn selection(name: &str) -> Selection {
        let (provider, model) = name.split_once('/').unwrap();
        Selection::new(provider, model)
    }

    fn blank(presets: &[&str], picked: Option<&str>) -> Choices {
        Choices {
            session_id: "s".into(),
            presets: presets.iter().map(|it| Some((*it).into())).collect(),
            composed: None,
            picked: picked.map(selection),
            is_pick_later: false,
            used: Vec::new(),
            heard: Vec::new(),
            turns: 0,
            default: selection("deepseek/flash"),
            default_preset: None,
        }
    }

    fn fix(selector: &mut Selector, choices: Choices, obstacle: Option<&str>) -> SelectionFix {
        let (is_pick, obstacle) = (choices.is_pick_later, obstacle.map(Into::into));
        selector.fix(&SelectionParams { choices, is_pick, obstacle })
    }

    #[test]
    fn in_a_blank_session_the_later_choice_decides_and_the_default_stays() {
        let selector = &mut Selector::new(vec!["acme"]);
        assert_eq!(fix(selector, blank(&["acme"], None), None).select, Some(selection("acme/default")));
        let picked = Choices { is_pick_later: true, ..blank(&["standard"], Some("acme/opus")) };
        let save_default = Some(selection("deepseek/flash"));
        assert_eq!(
            fix(selector, picked, None),
            SelectionFix { preset: Some("acme".into()), select: None, save_default }
        );
        let chosen = blank(&["standard", "acme"], Some("deepseek/pro"));
        assert_eq!(fix(selector, chosen, None).select, Some(selection("acme/opus")));
    }

    #[test]
    fn in_a_started_session_the_picker_decides_unless_dsh_cannot_follow_it() {
        let selector = &mut Selector::new(vec!["acme"]);
        let started = |presets| Choices {
            turns: 1,
            used: vec![selection("acme/haiku")],
            ..blank(presets, Some("deepseek/pro"))
        };
        assert_eq!(fix(selector, started(&["acme"]), None).preset.unwrap(), "standard");
        assert_eq!(fix(selector, started(&["minimal", "acme"]), None).preset.unwrap(), "minimal");
        let refused = fix(selector, started(&["acme"]), Some("no such method"));
        assert_eq!((refused.preset, refused.select), (None, Some(selection("acme/haiku"))));
    }
}
