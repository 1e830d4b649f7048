//! Relays a table from another server, with a receipt. It exists to be compiled.

use axum::{Json, Router, extract::State, http::StatusCode, routing::get};
use clap::Parser;
use futures::TryFutureExt;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use tower_http::{compression::CompressionLayer, trace::TraceLayer};

#[derive(Parser)]
#[command(version)]
struct Arguments {
    settings: std::path::PathBuf,
}

#[derive(Clone, Deserialize)]
struct Settings {
    listen: String,
    upstream: String,
}

#[derive(Serialize)]
struct Receipt {
    id: uuid::Uuid,
    time: chrono::DateTime<chrono::Utc>,
    checksum: String,
    rows: serde_json::Value,
}

#[derive(Debug, thiserror::Error)]
enum Error {
    #[error(transparent)]
    Fetch(#[from] reqwest::Error),
    #[error(transparent)]
    Parse(#[from] csv::Error),
}

#[tracing::instrument]
async fn fetch(upstream: &str) -> Result<Receipt, Error> {
    let body = reqwest::get(upstream).and_then(reqwest::Response::bytes).await?;
    let rows: Vec<Vec<String>> = csv::Reader::from_reader(&body[..]).deserialize().collect::<Result<_, _>>()?;
    let checksum = format!("{:x}", Sha256::digest(&body));
    Ok(Receipt { id: uuid::Uuid::new_v4(), time: chrono::Utc::now(), checksum, rows: rows.into() })
}

async fn relay(State(settings): State<Settings>) -> Result<Json<Receipt>, (StatusCode, String)> {
    fetch(&settings.upstream).await.map(Json).map_err(|error| (StatusCode::BAD_GATEWAY, error.to_string()))
}

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    tracing_subscriber::fmt().with_env_filter(tracing_subscriber::EnvFilter::from_default_env()).init();
    let settings: Settings = toml::from_str(&std::fs::read_to_string(Arguments::parse().settings)?)?;
    let listener = tokio::net::TcpListener::bind(&settings.listen).await?;
    let routes = Router::new().route("/", get(relay)).layer(CompressionLayer::new()).layer(TraceLayer::new_for_http());
    Ok(axum::serve(listener, routes.with_state(settings)).await?)
}
