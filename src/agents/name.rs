//! The names of agents: in keys and on the command line (a source), and as DSH's modes and providers.

use std::str::FromStr;

use gangway_acp::ID_PREFIX;
use gangway_agent::AgentInfo;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::KINDS;

const DSH: &str = "dsh";
const OWN: &str = "own";

/// The agent that continues an imported conversation.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Agent {
    Dsh,
    Live(&'static AgentInfo),
}

impl Agent {
    pub const CLAUDE: Self = Self::Live(&gangway_claude::INFO);

    pub fn all() -> impl Iterator<Item = Self> {
        [Self::Dsh, Self::CLAUDE].into_iter().chain(KINDS.iter().map(|kind| Self::Live(kind.info)))
    }

    pub fn named(name: &str) -> Option<Self> {
        Self::all().find(|agent| agent.name() == name)
    }

    /// The agent that a conversation key (`source:id`) belongs to.
    pub fn of_key(key: &str) -> Option<Self> {
        Self::named(key.split_once(':')?.0)
    }

    pub fn name(self) -> &'static str {
        self.info().map_or(DSH, |info| info.source)
    }

    pub fn info(self) -> Option<&'static AgentInfo> {
        match self {
            Self::Dsh => None,
            Self::Live(info) => Some(info),
        }
    }
}

impl Serialize for Agent {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.name().serialize(serializer)
    }
}

/// The source name for a mode or provider id. An id that is not one of Gangway's counts as DSH's own agent.
pub fn source_of(mode: &str) -> &str {
    let known = Agent::all().filter_map(Agent::info).find(|info| info.id == mode);
    known.map_or(if mode.starts_with(ID_PREFIX) { mode } else { DSH }, |info| info.source)
}

pub fn mode_of(source: &str) -> &str {
    Agent::named(source).and_then(Agent::info).map_or(source, |info| info.id)
}

pub fn resumes_anywhere(source: &str) -> bool {
    Agent::named(source).and_then(Agent::info).is_some_and(|info| info.resumes_anywhere)
}

/// The agent that a person names for an import.
#[derive(Debug, Clone, Copy)]
pub enum With {
    /// The agent that each conversation came from.
    Own,
    Agent(Agent),
}

impl With {
    pub fn names() -> impl Iterator<Item = &'static str> {
        Agent::all().map(Agent::name).chain([OWN])
    }
}

impl FromStr for With {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let expected = || format!("expected one of {}", Self::names().collect::<Vec<_>>().join(", "));
        if name == OWN { Ok(Self::Own) } else { Agent::named(name).map(Self::Agent).ok_or_else(expected) }
    }
}

impl<'de> Deserialize<'de> for With {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)
    }
}
