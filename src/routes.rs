//! Gangway's routes on DSH's web server.

mod adopt;
mod agent;
mod browse;
mod export;
mod http;
mod import;
mod preview;
mod relay;
mod scan;
mod settings;

use std::sync::Arc;

use crate::config::Config;
use crate::rpc::Items;
use crate::services::Services;
use crate::wire::engine::{HttpPart, HttpRequest, Route};
use http::{Refusal, Response};

const BODY_BYTES: usize = 16 << 10;
const IMPORT: &str = "/session-import/import";
const RELAY: &str = "/api/relay/claude/import";

/// Each route's method and path, with the types of its body, its reply and its streamed lines.
macro_rules! routes {
    (|$services:ident, $request:ident, $response:ident|
     $($method:literal $path:literal ($body:ty) -> $reply:ty $(, streams $line:ty)? = $serve:expr;)*) => {
        const PATHS: &[&str] = &[$($path),*];

        async fn route($services: &Arc<Services>, $request: &HttpRequest, $response: &Response) -> Result<(), Refusal> {
            match $request.path.as_str() {
                $($path if $request.method != $method => Err(Refusal::method_not_allowed($method)),
                  $path => Ok($serve),)*
                _ => Err(Refusal::new(404, "not_found", "There is no such route.")),
            }
        }

        #[cfg(test)]
        pub fn declare(file: &mut crate::wire::declarations::File) {
            $(#[allow(unused_parens)] file.method::<$body, $reply, ($($line)?)>($path);)*
        }
    };
}

routes! { |services, request, response|
    "GET" "/session-import/sources" (()) -> scan::SourcesReply = response.json(&services.sources().await?);
    "POST" "/session-import/scan" (scan::ScanBody) -> scan::ScanReply, streams scan::ScanLine =
        services.scan(request.json()?, request.accepts_ndjson(), response).await?;
    "POST" "/session-import/import" (import::ImportBody) -> crate::import::Report, streams import::ImportLine =
        services.import(request.json()?, request.accepts_ndjson(), response).await?;
    "POST" "/session-import/undo" (import::UndoBody) -> crate::import::undo::UndoReport = response.json(&services.undo(request.json()?).await?);
    "POST" "/session-import/cancel" (crate::tickets::CancelBody) -> crate::tickets::CancelReply = response.json(&services.tickets.cancel(request.json()?));
    "GET" "/session-import/status" (()) -> import::StatusReply = response.json(&services.import_status());
    "POST" "/session-import/counts" (browse::CountsBody) -> browse::CountsReply = response.json(&services.counts(request.json()?).await?);
    "POST" "/session-import/redaction" (browse::CountsBody) -> browse::RedactionReply = response.json(&services.redaction(request.json()?).await?);
    "POST" "/session-import/preview" (preview::PreviewBody) -> preview::Preview = response.json(&services.preview(request.json()?).await?);
    "POST" "/session-import/search" (browse::SearchBody) -> browse::SearchReply, streams browse::SearchLine =
        services.search(request.json()?, request.accepts_ndjson(), response).await?;
    "POST" "/session-import/terminal" (browse::KeyBody) -> browse::TerminalReply = response.json(&services.terminal(request.json()?).await?);
    "POST" "/session-import/welcome" (settings::EmptyBody) -> settings::WelcomeReply = response.json(&services.welcome(request.json()?).await?);
    "GET" "/gangway/settings" (()) -> settings::SettingsReply = response.json(&services.list_settings());
    "POST" "/gangway/settings/save" (settings::SaveBody) -> settings::SaveReply = services.save_settings(request.json()?, response).await?;
    "GET" "/gangway/health" (()) -> settings::HealthReply = response.json(&services.health().await?);
    "POST" "/session-agent/offers" (agent::OffersBody) -> agent::OffersReply = response.json(&services.list_offers(request.json()?).await?);
    "POST" "/session-agent/change" (agent::ChangeBody) -> agent::ChangeReply = response.json(&services.change_agent(request.json()?).await?);
    "POST" "/session-agent/approval" (crate::wire::approval::Remark) -> () = response.json(&services.live.remark(request.json()?)?);
    "POST" "/session-agent/status" (agent::SessionBody) -> agent::AgentStatus = response.json(&services.agent_status(request.json()?).await?);
    "POST" "/session-agent/prompts" (agent::SessionBody) -> agent::PromptsReply = response.json(&services.list_prompts(request.json()?).await?);
    "POST" "/session-agent/rewind" (crate::rewind::Rewind) -> crate::rewind::Rewound = response.json(&services.rewind(request.json()?).await?);
    "POST" "/session-export/targets" (agent::SessionBody) -> export::TargetsReply = response.json(&services.list_targets(request.json()?).await?);
    "POST" "/session-export/terminal" (export::OpenBody) -> crate::export::Report = response.json(&services.open_terminal(request.json()?).await?);
    "POST" "/session-export/markdown" (agent::SessionBody) -> export::MarkdownReply = response.json(&services.markdown(request.json()?).await?);
    "POST" "/session-adopt/scan" (adopt::AdoptBody) -> crate::adoption::Summary = response.json(&services.adopt(request.json()?).await?);
    "GET" "/session-adopt/status" (()) -> adopt::AdoptStatus = response.json(&services.adopt_status());
    "POST" "/api/relay/claude/import" (()) -> () = services.relay(request, response).await?;
}

pub fn list(config: &Config) -> Vec<Route> {
    let is_import = |path: &str| path == RELAY || path.starts_with("/session-import/");
    let offered = PATHS.iter().filter(|path| config.import_enabled || !is_import(path));
    let route = |&path| Route {
        path,
        max_body_bytes: BODY_BYTES * if path == IMPORT { 4 } else { 1 },
        needs_login: path != RELAY,
    };
    offered.map(route).collect()
}

impl Services {
    pub async fn serve(self: &Arc<Self>, request: HttpRequest, parts: Items<HttpPart>) {
        let response = Response::new(parts);
        if let Err(refusal) = route(self, &request, &response).await {
            response.refuse(&refusal);
        }
    }
}
