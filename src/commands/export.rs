//! `gangway export`

use std::fs::File;
use std::io::{self, BufWriter};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use clap::builder::PossibleValuesParser;
use gangway_transcript::LeftOut;
use serde_json::json;

use super::terminal::{self, Spinner, output_failed};
use super::{agents, picker};
use crate::agents::Agent;
use crate::error::{Error, Result};
use crate::export::{self, Export, Report, markdown};
use crate::library::{Library, Row};
use crate::paths;
use crate::shown;
use crate::signals::Signal;

const MARKDOWN: &str = "markdown";

#[derive(clap::Args)]
pub struct Args {
    /// A conversation's key or DSH session, or the start of one [default: pick one]
    key: Option<String>,
    /// The agent that is to get a new session, or `markdown` for a transcript
    #[arg(long, value_parser = targets())]
    to: String,
    /// The session's folder, in place of the recorded one
    #[arg(long, value_name = "DIR")]
    cwd: Option<PathBuf>,
    /// The file for a transcript [default: stdout]
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
    /// The DSH profile whose settings apply
    #[arg(long, default_value = "web")]
    profile: String,
    /// Print one JSON value
    #[arg(long)]
    json: bool,
}

fn targets() -> PossibleValuesParser {
    PossibleValuesParser::new(Agent::all().filter_map(Agent::info).map(|it| it.source).chain([MARKDOWN]))
}

pub async fn run(args: Args) -> Result<()> {
    let misuse = match (args.to == MARKDOWN, &args) {
        (true, Args { cwd: Some(_), .. }) => "A transcript has no folder. Leave out `--cwd`.",
        (true, Args { json: true, output: None, .. }) => {
            "The transcript would be printed too. Name its file with `-o`."
        }
        (false, Args { output: Some(_), .. }) => "A session goes into its agent's store. Leave out `-o`.",
        (true, _) => return to_markdown(args).await,
        (false, _) => return to_agent(args).await,
    };
    Err(Error::new("WRONG_USAGE", misuse))
}

async fn to_agent(args: Args) -> Result<()> {
    let library = Arc::new(Library::open(paths::dsh_home()?)?);
    let key = picker::key(&library, args.key)?;
    let cwd = args.cwd.map(paths::absolute).transpose()?.map(|cwd| cwd.display().to_string());
    let spinner = Spinner::new(&format!("Exporting {key}"));
    let agents = agents::configured(&library, &args.profile).await?;
    let driver = agents.of_source(&args.to)?;
    let export = Export::prepare(&library, driver, key, cwd).await?;
    if let Some(link) = export.present_thread() {
        agents::release(&library, &**driver, link).await?;
    }
    let report = export.run().await?;
    drop(spinner);
    if report.session_id.is_some() {
        Signal::Imported.send(&library.home)?;
    }
    warn(&report);
    if args.json {
        return terminal::print_json(&report);
    }
    terminal::note(&format!("Exported as {}.{}", report.exported_key, caveat(&report.left_out)));
    match (&report.session_id, library.main_row(&report.key)?.session_id) {
        (Some(id), _) => terminal::note(&format!("It is now this agent's thread of the DSH session {id}.")),
        (None, Some(id)) => {
            terminal::note(&format!("It is a separate conversation, which {id} does not follow."))
        }
        (None, None) => {}
    }
    terminal::print_line(&report.command)
}

fn warn(report: &Report) {
    if let Some(key) = &report.replaced_key {
        terminal::note(&format!(
            "warning: the DSH session continues in the export, and no longer follows {key}."
        ));
    }
    if let Some(key) = &report.unusable_key {
        terminal::note(&format!(
            "warning: the earlier export {key} lacks messages or has a secret. Delete it there."
        ));
    }
    for name in &report.left_out.redacted_words {
        terminal::note(&format!(
            "warning: the value of {name} looks like an ordinary word, and was replaced wherever it stands. If it is \
             no secret, add {name} to `redactIgnore`, delete the export, and export again."
        ));
    }
}

async fn to_markdown(args: Args) -> Result<()> {
    let library = Arc::new(Library::open_to_look(paths::dsh_home()?)?);
    let key = picker::key(&library, args.key)?;
    agents::configured(&library, &args.profile).await?;
    let row = export::whole_row(&library, &key)?;
    let Some(file) = args.output.filter(|file| file != Path::new("-") || args.json) else {
        return markdown::write(&library, &row, &mut BufWriter::new(io::stdout().lock()), output_failed)
            .map(drop);
    };
    let left_out = save(&library, &row, &file)?;
    if args.json {
        return terminal::print_json(
            &json!({ "key": row.key, "to": MARKDOWN, "file": file, "leftOut": left_out }),
        );
    }
    terminal::note(&format!("Wrote {}.{}", file.display(), caveat(&left_out)));
    Ok(())
}

/// Replaces a file atomically, once the new content is complete. A device or a pipe is written to directly.
fn save(library: &Library, row: &Row, path: &Path) -> Result<LeftOut> {
    let write =
        |file: &File| markdown::write(library, row, &mut BufWriter::new(file), Error::file("write", path));
    if path.metadata().is_ok_and(|it| !it.is_file()) {
        return write(&File::create(path).map_err(Error::file("write", path))?);
    }
    let place = dunce::canonicalize(path).or_else(|_| paths::absolute(path.into()))?;
    let draft = tempfile::NamedTempFile::new_in(place.parent().unwrap_or(&place))
        .map_err(Error::file("write", path))?;
    let left_out = write(draft.as_file())?;
    draft.persist(&place).map_err(Error::file("write", path))?;
    Ok(left_out)
}

fn caveat(left_out: &LeftOut) -> String {
    let counts = shown::left_out(left_out);
    if counts.is_empty() { counts } else { format!(" Left out: {counts}.") }
}
