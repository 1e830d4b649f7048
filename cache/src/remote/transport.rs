//! Reading and writing objects through OpenDAL, against the clock.

use super::{Download, RemoteConfig, TIMEOUT, Transport, services};
use crate::folder::FORMAT;
use crate::{Error, Key, Result};
use futures_util::TryStreamExt;
use opendal::{ErrorKind, Operator};
use std::sync::OnceLock;
use std::time::Duration;
use tokio::runtime::Runtime;
use tokio::time::{Instant, sleep, timeout, timeout_at};

/// In bytes a second. Below this, compiling is quicker than downloading.
const SLOWEST_DOWNLOAD: f64 = 250e3;
/// Nothing waits for an upload.
const SLOWEST_UPLOAD: f64 = 50e3;
const UPLOAD_TIMEOUT: Duration = Duration::from_secs(10);
const UPLOAD_PAUSES: [Duration; 2] = [Duration::from_millis(200), Duration::from_secs(1)];

pub(super) struct Client {
    config: RemoteConfig,
    runtime: Runtime,
    operator: OnceLock<Operator>,
}

impl Client {
    pub fn new(config: RemoteConfig) -> Result<Self> {
        let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(2).enable_all().build()?;
        Ok(Self { config, runtime, operator: OnceLock::new() })
    }

    async fn operator(&self) -> Result<&Operator> {
        if let Some(operator) = self.operator.get() {
            return Ok(operator);
        }
        // Opening a shared folder can block.
        let config = self.config.clone();
        let opened = timeout(TIMEOUT, tokio::task::spawn_blocking(move || services::operator(&config))).await;
        let operator = opened.map_err(too_slow)?.map_err(std::io::Error::other)??;
        Ok(self.operator.get_or_init(|| operator))
    }
}

impl Transport for Client {
    fn read(&self, key: &Key) -> Result<Download> {
        self.runtime.block_on(async {
            let operator = self.operator().await?;
            let start = Instant::now();
            let open = async { operator.reader(&path(key)).await?.into_bytes_stream(..).await };
            let chunks = futures_util::stream::once(open).map_ok(|chunks| chunks.map_err(from_io)).try_flatten();
            let mut chunks = std::pin::pin!(chunks);
            let (mut object, mut latency) = (Vec::new(), None);
            loop {
                let allowed = TIMEOUT + Duration::from_secs_f64(object.len() as f64 / SLOWEST_DOWNLOAD);
                let deadline = (start + allowed).min(Instant::now() + TIMEOUT);
                let chunk = timeout_at(deadline, chunks.try_next()).await.map_err(too_slow)?;
                let latency = *latency.get_or_insert(start.elapsed());
                match chunk {
                    Ok(Some(chunk)) => object.extend_from_slice(&chunk),
                    Ok(None) => return Ok(Download { object: Some(object), latency }),
                    Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Download { object: None, latency }),
                    Err(error) => return Err(describe(error)),
                }
            }
        })
    }

    fn write(&self, key: &Key, object: Vec<u8>) -> Result<()> {
        let allowed = UPLOAD_TIMEOUT + Duration::from_secs_f64(object.len() as f64 / SLOWEST_UPLOAD);
        let object = opendal::Buffer::from(object);
        self.runtime.block_on(async {
            let operator = self.operator().await?;
            let mut pauses = UPLOAD_PAUSES.into_iter();
            loop {
                match (
                    timeout(allowed, operator.write(&path(key), object.clone())).await.map_err(too_slow)?,
                    pauses.next(),
                ) {
                    (Ok(_), _) => return Ok(()),
                    (Err(error), _) if error.kind() == ErrorKind::AlreadyExists => return Ok(()),
                    (Err(error), Some(pause)) if error.is_temporary() => sleep(pause).await,
                    (Err(error), _) => return Err(describe(error)),
                }
            }
        })
    }
}

fn path(key: &Key) -> String {
    let name = key.to_string();
    format!("polyrustc-{FORMAT}/{}/{name}", &name[..2])
}

fn from_io(error: std::io::Error) -> opendal::Error {
    error.downcast().unwrap_or_else(|error| opendal::Error::new(ErrorKind::Unexpected, "").set_source(error))
}

fn too_slow<T>(_: T) -> Error {
    Error::Remote("did not answer in time".into())
}

/// In our own words only: OpenDAL's quote signed URLs and whole responses.
pub(super) fn describe(error: opendal::Error) -> Error {
    let mut causes = std::iter::successors(Some(&error as &dyn std::error::Error), |error| error.source());
    let system = causes.find_map(|cause| cause.downcast_ref::<std::io::Error>()).map(std::io::Error::kind);
    let details = format!("{error:?}").to_lowercase();
    let unauthorized =
        ["status: 401", "authentication", "noauth", "wrongpass"].iter().any(|sign| details.contains(sign));
    Error::Remote(match (error.kind(), system) {
        (kind, _) if unauthorized || kind == ErrorKind::PermissionDenied => "refused the credentials".into(),
        (ErrorKind::RateLimited, _) => "limits the rate of requests".into(),
        (ErrorKind::ConfigInvalid, _) => "cannot be used: its address or bucket is wrong".into(),
        (_, Some(kind)) => format!("cannot be reached: {kind}"),
        (_, None) if details.contains("connection refused") => "cannot be reached: connection refused".into(),
        (kind, None) => format!("failed ({kind})"),
    })
}
