//! An invocation's files and messages, into an entry and out of it.

use super::dep_info::DepInfo;
use super::{Request, Run};
use anyhow::{Context, Result, ensure};
use polyrustc_cache::{Artifact, Content, Digest, Entry};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::io::Write;
use std::path::{Path, PathBuf};

const RECORD: &str = "record";
/// Comes before the name of a file in the output folder.
const FILE: &str = "file:";

/// Paths have their places hidden.
#[derive(Serialize, Deserialize)]
pub struct Record {
    dep_info: DepInfo,
    pub messages: Messages,
    /// Tells whether the entry was built here.
    pub places: Digest,
}

#[derive(PartialEq, Serialize, Deserialize)]
pub struct Messages {
    stdout: String,
    stderr: String,
}

/// Copies the outputs into the store. The entry is not committed.
pub fn store(request: &Request, dep_info: &DepInfo, run: &Run) -> Result<Entry> {
    let Request { invocation, places, store, .. } = request;
    let hide = |bytes| str::from_utf8(bytes).map(|text| places.hide(text)).context("its messages are not UTF-8");
    let messages = Messages { stdout: hide(&run.finished.stdout)?, stderr: hide(&run.stderr)? };
    let record = Record { dep_info: dep_info.map_paths(|path| places.hide(path)), messages, places: places.digest() };
    let mut artifacts = BTreeMap::from([(RECORD.into(), store.write(Content::Bytes(&serde_json::to_vec(&record)?))?)]);

    let listed = dep_info.outputs.iter().map(PathBuf::from).filter(|path| Some(path) != invocation.dep_info().as_ref());
    for path in listed.chain(request.compilation.extra_outputs().into_iter().filter(|path| path.exists())) {
        let name = path.file_name().and_then(|name| name.to_str()).context("an output has no name")?;
        let artifact = store.write(Content::File(&destination(request, name)?));
        artifacts.insert(format!("{FILE}{name}"), artifact.context("an output could not be stored")?);
    }
    Ok(Entry { artifacts, cost: run.cost })
}

/// Writes every file, and gives the messages that announce them. After an error the crate must be compiled.
pub fn restore(request: &Request, entry: &Entry) -> Result<Messages> {
    let Request { invocation, places, store, .. } = request;
    let Record { dep_info, messages, .. } = Record::of(request, entry)?;
    let mut restored = Vec::new();
    for (name, artifact) in files(entry) {
        match destination(request, name).and_then(|path| Ok(store.restore(artifact, &path)?)) {
            Ok(stamp) => restored.push((stamp, artifact.digest)),
            Err(error) => {
                // A dependant takes a sidecar's presence to mean that the compile has come that far.
                request.compilation.extra_outputs().iter().for_each(|path| _ = std::fs::remove_file(path));
                return Err(error);
            }
        }
    }
    let dep_info = dep_info.map_paths(|path| places.reveal(path));
    std::fs::write(invocation.dep_info().context("there is no dep-info")?, dep_info.render())?;
    store.remember(restored);
    Ok(Messages { stdout: places.reveal(&messages.stdout), stderr: places.reveal(&messages.stderr) })
}

pub fn files(entry: &Entry) -> impl Iterator<Item = (&str, &Artifact)> {
    entry.artifacts.iter().filter_map(|(name, artifact)| Some((name.strip_prefix(FILE)?, artifact)))
}

/// An entry may come from another machine, and can only write this crate's files.
fn destination(request: &Request, name: &str) -> Result<PathBuf> {
    let is_ours = Path::new(name).file_name() == Some(name.as_ref()) && name.contains(&request.invocation.file_stem());
    ensure!(is_ours, "{name} is not an output of this crate");
    Ok(request.invocation.out_dir().join(name))
}

impl Record {
    pub fn of(request: &Request, entry: &Entry) -> Result<Self> {
        let record = entry.artifacts.get(RECORD).context("the entry has no record")?;
        Ok(serde_json::from_slice(&request.store.read(record)?)?)
    }
}

impl Messages {
    pub fn replay(&self) -> Result<()> {
        std::io::stdout().write_all(self.stdout.as_bytes())?;
        Ok(std::io::stderr().write_all(self.stderr.as_bytes())?)
    }
}
