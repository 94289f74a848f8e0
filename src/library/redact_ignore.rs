//! The default profile's `redactIgnore`, for the commands that run no DSH.

use gangway_dsh::Home;
use yaml_rust2::YamlLoader;

const PROFILE: &str = "web";

/// Reads only literal names in the profile's own patch file, since only DSH can evaluate an expression.
pub fn read(home: &Home) -> Vec<String> {
    let patch = std::fs::read_to_string(home.profile(PROFILE).join("cordis.patch.yml"));
    patch.ok().and_then(|patch| names_in(&patch)).unwrap_or_default()
}

fn names_in(patch: &str) -> Option<Vec<String>> {
    let documents = YamlLoader::load_from_str(patch).ok()?;
    let is_ours = |row: &&yaml_rust2::Yaml| row["id"].as_str() == Some("gangway");
    // A later row's `config` replaces an earlier one's.
    let row =
        documents.first()?.as_vec()?.iter().filter(is_ours).rfind(|row| !row["config"].is_badvalue())?;
    let names = row["config"]["redactIgnore"].as_vec()?;
    Some(names.iter().filter_map(|name| name.as_str().map(Into::into)).collect())
}

#[cfg(test)]
mod tests {
    use super::names_in;

    #[test]
    fn only_a_list_on_gangways_last_row_counts() {
        let patch = "- id: gangway\n  config: {redactIgnore: [OLD]}\n- id: gangway\n  config:\n    \
                     claudeCommand: !!js process.env.CLAUDE\n    redactIgnore:\n      - A # local\n      - 'B'\n\
                     - id: gangway\n  disabled: false\n- id: other\n  config: {redactIgnore: [OTHER]}\n";
        assert_eq!(names_in(patch), Some(vec!["A".into(), "B".into()]));
        let unusable =
            ["", "[", "id: gangway", "- 7", "- id: gangway\n  config:\n    redactIgnore: !!js names()"];
        assert_eq!(unusable.map(names_in), [const { None }; 5]);
    }
}
