//! From a URL and its variables to an OpenDAL operator. Credentials come from these alone: no file and no cloud
//! metadata service is consulted.

use super::transport::describe;
use super::{RemoteConfig, Service, TIMEOUT};
use crate::{Error, Result};
use opendal::services::{Fs, Ghac, Redis, S3, Webdav};
use opendal::{HttpTransporter, OperationContext, Operator};
use opendal_http_transport_reqwest::ReqwestTransport;
use std::path::PathBuf;
use url::{Position, Url};

pub(super) fn operator(config: &RemoteConfig) -> Result<Operator> {
    #[allow(deprecated, reason = "ring has no post-quantum key exchange, but builds far sooner than aws-lc")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let url = match config.url.starts_with('/') {
        true => Url::from_file_path(&config.url).ok(),
        false => Url::parse(&config.url).ok(),
    };
    let url = url.ok_or_else(|| unusable("POLY_REMOTE is not a URL"))?;
    let variable =
        |names: &[&str]| names.iter().find_map(|name| config.variables.get(*name)).map_or("", String::as_str);
    let (user, path) = (decode(url.username()), decode(url.path()));
    let password = url.password().map_or_else(|| variable(&["POLY_REMOTE_PASSWORD"]).into(), decode);
    let server = format!("{}://{}", url.scheme(), &url[Position::BeforeHost..Position::AfterPort]);

    // The builders take an empty value as none.
    let operator = match config.service {
        Service::S3 => {
            let region = Some(variable(&["AWS_REGION", "AWS_DEFAULT_REGION"])).filter(|region| !region.is_empty());
            let bucket = S3::default()
                .disable_config_load()
                .disable_ec2_metadata()
                .bucket(url.host_str().unwrap_or_default())
                .root(&path)
                .region(region.unwrap_or("us-east-1"))
                .endpoint(variable(&["AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL"]))
                .session_token(variable(&["AWS_SESSION_TOKEN"]));
            Operator::new(match (variable(&["AWS_ACCESS_KEY_ID"]), variable(&["AWS_SECRET_ACCESS_KEY"])) {
                ("", "") => bucket.skip_signature(),
                ("", _) | (_, "") => return Err(unusable("it needs both AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY")),
                (id, secret) => bucket.access_key_id(id).secret_access_key(secret),
            })
        }
        Service::Redis => {
            let database = Some(path.trim_matches('/')).filter(|number| !number.is_empty()).unwrap_or("0");
            let database = database.parse().map_err(|_| unusable("its URL's path is not a database number"))?;
            log_in_to_redis(&server, &user, &password)?;
            Operator::new(Redis::default().endpoint(&server).username(&user).password(&password).db(database))
        }
        Service::WebDav => {
            let share = Webdav::default().endpoint(&server).root(&path).username(&user).password(&password);
            Operator::new(share.token(variable(&["POLY_REMOTE_TOKEN"])))
        }
        Service::GitHub => {
            let endpoint = match std::env::var_os("ACTIONS_CACHE_SERVICE_V2") {
                Some(_) => variable(&["ACTIONS_RESULTS_URL"]),
                None => variable(&["ACTIONS_CACHE_URL", "ACTIONS_RESULTS_URL"]),
            };
            let token = variable(&["ACTIONS_RUNTIME_TOKEN"]);
            if endpoint.is_empty() || token.is_empty() {
                return Err(unusable("it needs ACTIONS_RESULTS_URL and ACTIONS_RUNTIME_TOKEN"));
            }
            let root = format!("{}{path}", url.host_str().unwrap_or_default());
            Operator::new(Ghac::default().endpoint(endpoint).runtime_token(token).root(&root).version("polyrustc"))
        }
        Service::Folder => {
            let root: PathBuf = url.to_file_path().map_err(|()| unusable("its URL names another host"))?;
            if !config.writable && !root.is_dir() {
                return Err(unusable("its folder does not exist"));
            }
            let incoming = if config.writable { format!("{path}/incoming") } else { String::new() };
            Operator::new(Fs::default().root(&path).atomic_write_dir(&incoming))
        }
    };
    let operator = operator.map_err(describe)?;
    if matches!(config.service, Service::Redis | Service::Folder) {
        return Ok(operator);
    }
    let client = reqwest::Client::builder().build().map_err(|_| unusable("no TLS certificates could be loaded"))?;
    let transport = HttpTransporter::new(ReqwestTransport::new(client));
    Ok(operator.with_context(OperationContext::new().with_http_transport(transport)))
}

/// OpenDAL keeps trying when the server refuses, which would look like silence.
fn log_in_to_redis(server: &str, user: &str, password: &str) -> Result<()> {
    let greet = || {
        let mut connection = redis::Client::open(server)?.get_connection_with_timeout(TIMEOUT)?;
        connection.set_read_timeout(Some(TIMEOUT))?;
        let credentials: Vec<_> = [user, password].into_iter().filter(|word| !word.is_empty()).collect();
        redis::cmd(if credentials.is_empty() { "PING" } else { "AUTH" }).arg(credentials).exec(&mut connection)
    };
    greet().map_err(|error| describe(opendal::Error::new(opendal::ErrorKind::Unexpected, "").set_source(error)))
}

fn unusable(reason: &str) -> Error {
    Error::Remote(format!("cannot be used: {reason}"))
}

fn decode(text: &str) -> String {
    percent_encoding::percent_decode_str(text).decode_utf8_lossy().into()
}
