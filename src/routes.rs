//! Gangway's routes on DSH's web server.

mod http;
mod session_import;

use std::sync::Arc;

use crate::config::Config;
use crate::import::Filing;
use crate::library::Library;
use crate::rpc::{Items, Peer};
use crate::wire::engine::{HttpPart, HttpRequest, Route};
use http::{Refusal, Response};
#[cfg(test)]
pub use session_import::declare;

const BODY_BYTES: usize = 16 << 10;

/// Method, path, and the largest body.
const ROUTES: [(&str, &str, usize); 3] = [
    ("GET", "/session-import/sources", BODY_BYTES),
    ("POST", "/session-import/scan", BODY_BYTES),
    ("POST", "/session-import/import", 4 * BODY_BYTES),
];

pub fn list() -> Vec<Route> {
    ROUTES.map(|(_, path, max_body_bytes)| Route { path, max_body_bytes }).into()
}

pub struct Routes {
    library: Arc<Library>,
    config: Arc<Config>,
    host: Peer,
    filing: Arc<Filing>,
}

impl Routes {
    pub fn new(library: Arc<Library>, config: Arc<Config>, host: Peer, filing: Arc<Filing>) -> Self {
        Self { library, config, host, filing }
    }

    pub async fn serve(self: &Arc<Self>, request: HttpRequest, parts: Items<HttpPart>) {
        let response = Response::new(parts);
        if let Err(refusal) = self.route(&request, &response).await {
            response.refuse(&refusal);
        }
    }

    async fn route(self: &Arc<Self>, request: &HttpRequest, response: &Response) -> Result<(), Refusal> {
        let (method, path, _) =
            ROUTES.into_iter().find(|(_, path, _)| *path == request.path).unwrap_or_default();
        if request.method != method {
            return Err(Refusal::method_not_allowed(method));
        }
        match path {
            "/session-import/sources" => response.json(&self.sources()),
            "/session-import/scan" => response.json(&self.scan(request.json()?).await?),
            _ => self.import(request.json()?, request.accepts_ndjson(), response).await?,
        }
        Ok(())
    }
}
