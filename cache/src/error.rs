use std::path::PathBuf;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The user's mistake, to be reported. Every other variant is a miss.
    #[error("{0}")]
    Setting(String),
    #[error("the cache folder {path} cannot be used: {cause}")]
    Folder { path: PathBuf, cause: std::io::Error },
    #[error("the process that owns the cache does not answer")]
    NoAnswer,
    #[error("{0}")]
    Owner(String),
    /// Never quotes the remote or its library, whose messages can hold credentials.
    #[error("the remote {0}")]
    Remote(String),
    #[error("this is not an archive of this version of the cache")]
    ForeignArchive,
    #[error("the data is damaged")]
    Damaged,
    #[error(transparent)]
    Io(#[from] std::io::Error),
    #[error("the index failed: {0}")]
    Index(#[from] sled::Error),
}

impl From<postcard::Error> for Error {
    fn from(_: postcard::Error) -> Self {
        Self::Damaged
    }
}
