//! Stores on other machines. Clients only name one; the owner talks to it.

#[cfg(feature = "remotes")]
mod services;
#[cfg(feature = "remotes")]
mod transport;

use crate::config::variable;
use crate::{Config, Digest, Error, Key, KeyBuilder, Result};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::fmt;
use std::time::Duration;

/// How long a build waits for a remote that does not answer.
pub(crate) const TIMEOUT: Duration = Duration::from_secs(3);

#[derive(Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct RemoteConfig {
    service: Service,
    url: String,
    /// The service's endpoint and credentials. They reach the owner through its socket, and are never stored.
    variables: BTreeMap<String, String>,
    pub writable: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
enum Service {
    S3,
    Redis,
    WebDav,
    GitHub,
    Folder,
}

/// A remote's objects, by key.
pub(crate) trait Transport: Send + Sync {
    fn read(&self, key: &Key) -> Result<Download>;
    fn write(&self, key: &Key, object: Vec<u8>) -> Result<()>;
}

pub(crate) struct Download {
    pub object: Option<Vec<u8>>,
    /// Until the first sign of an answer.
    pub latency: Duration,
}

impl RemoteConfig {
    pub(crate) fn from_env() -> Result<Option<Self>> {
        let writable = Config::switch("POLY_REMOTE_WRITE", false)?;
        let text = |name: &str| variable(name)?.into_string().ok();
        variable("POLY_REMOTE").map(|url| Self::new(url.to_str().unwrap_or_default(), writable, text)).transpose()
    }

    /// `variable` gives the service's variables, as the environment would. No error quotes the URL.
    pub fn new(url: &str, writable: bool, variable: impl Fn(&str) -> Option<String>) -> Result<Self> {
        let (service, names) = match url.split_once("://").map(|(scheme, _)| scheme) {
            Some("s3") => (
                Service::S3,
                "AWS_ACCESS_KEY_ID AWS_SECRET_ACCESS_KEY AWS_SESSION_TOKEN AWS_REGION AWS_DEFAULT_REGION \
                 AWS_ENDPOINT_URL_S3 AWS_ENDPOINT_URL",
            ),
            Some("redis" | "rediss") => (Service::Redis, "POLY_REMOTE_PASSWORD"),
            Some("http" | "https") => (Service::WebDav, "POLY_REMOTE_PASSWORD POLY_REMOTE_TOKEN"),
            Some("gha") => (Service::GitHub, "ACTIONS_RESULTS_URL ACTIONS_CACHE_URL ACTIONS_RUNTIME_TOKEN"),
            Some("file") => (Service::Folder, ""),
            None if url.starts_with('/') => (Service::Folder, ""),
            _ => {
                let choices = "s3://, redis://, rediss://, http://, https://, gha://, file:// and an absolute path";
                return Err(Error::Setting(format!("POLY_REMOTE is not valid: the choices are {choices}")));
            }
        };
        let variables = names.split_whitespace().filter_map(|name| Some((name.into(), variable(name)?))).collect();
        Ok(Self { service, url: url.into(), variables, writable })
    }

    /// The same for the same place, whatever the credentials in its variables.
    pub(crate) fn identity(&self) -> Digest {
        let endpoints: Vec<_> = self.variables.iter().filter(|(name, _)| name.contains("ENDPOINT")).collect();
        KeyBuilder::new("remote").bytes(&self.url).value(&endpoints).finish()
    }

    /// Does no I/O: that comes with the first request.
    pub(crate) fn transport(&self) -> Result<Box<dyn Transport>> {
        cfg_select! {
            feature = "remotes" => Ok(Box::new(transport::Client::new(self.clone())?)),
            _ => Err(Error::Remote("cannot be used: polyrustc was built without the `remotes` feature".into())),
        }
    }
}

/// Shows the service alone, since a URL may hold a password.
impl fmt::Debug for RemoteConfig {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let service = match self.service {
            Service::S3 => "S3",
            Service::Redis => "Redis",
            Service::WebDav => "WebDAV",
            Service::GitHub => "GitHub Actions' cache",
            Service::Folder => "a shared folder",
        };
        write!(formatter, "{service}, {}", if self.writable { "read and written" } else { "read only" })
    }
}
