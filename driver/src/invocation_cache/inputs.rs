//! What a compile read, named so that it can be looked at again without compiling.

use super::Request;
use super::compiler::{files_in, find_program};
use super::places::{Places, display};
use anyhow::{Result, ensure};
use polyrustc_cache::{Digest, KeyBuilder, Moment, Stamp};
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::{fmt, fs};

/// Paths have their places hidden.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Input {
    /// Its bytes, or that it does not exist.
    File(String),
    /// Only whether it exists: it would have been read, or would have made an error.
    Presence(String),
    /// The static libraries in a folder.
    Archives(String),
    /// The bytes of what `PATH` gives for the name.
    Program(String),
    Variable(String),
    /// The outputs hold a path, so they are right only where they were built.
    Places,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Inputs(pub BTreeSet<Input>);

impl Inputs {
    /// The present value of each input, in order.
    pub fn values(&self, request: &Request) -> Result<Vec<Digest>> {
        let places = &request.places;
        let files: Vec<_> = self.0.iter().map(|input| input.files(places)).collect();
        let mut digests = request.store.file_digests(&files.concat()).into_iter();
        let value = |(input, files): (&Input, &Vec<PathBuf>)| {
            let mut value = KeyBuilder::new("");
            for (file, digest) in files.iter().zip(&mut digests) {
                match digest {
                    Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => continue,
                    digest => value.bytes(digest?).bytes(file.file_name().unwrap_or_default().as_encoded_bytes()),
                };
            }
            match input {
                Input::Presence(path) => value.value(&Path::new(&places.reveal(path)).exists()),
                Input::Variable(name) => value.value(&std::env::var_os(name).map(|text| match text.into_string() {
                    Ok(text) => places.hide(&text).into_bytes(),
                    Err(bytes) => bytes.into_encoded_bytes(),
                })),
                Input::Places => value.bytes(places.digest()),
                Input::File(_) | Input::Archives(_) | Input::Program(_) => &value,
            };
            Ok(value.finish())
        };
        self.0.iter().zip(&files).map(value).collect()
    }

    /// Fails unless what is on disk now is what the compiler saw.
    pub fn ensure_unchanged(&self, places: &Places, started: Moment) -> Result<()> {
        let mut folders = BTreeSet::new();
        for input in &self.0 {
            let mut files = input.files(places);
            if let Input::Presence(path) = input {
                files.extend(Some(PathBuf::from(places.reveal(path))).filter(|path| path.exists()));
            }
            for file in files {
                let old =
                    |file: std::io::Result<fs::Metadata>| file.is_ok_and(|file| Stamp::of(&file).predates(started));
                ensure!(
                    old(fs::metadata(&file)) && old(fs::symlink_metadata(&file)),
                    "{input} changed during the compile"
                );
                folders.extend(file.ancestors().skip(1).map(Path::to_path_buf));
            }
        }
        // Swapping a folder, or a link to one, changes what a path means and leaves the files' times alone.
        for folder in folders {
            let Ok(metadata) = fs::symlink_metadata(&folder) else { continue };
            let stamp = Stamp::of(&metadata);
            let swapped =
                metadata.is_symlink() && !stamp.predates(started) || stamp.changed_without_write_since(started);
            ensure!(!swapped, "the folder {} changed during the compile", folder.display());
        }
        Ok(())
    }
}

impl Input {
    fn files(&self, places: &Places) -> Vec<PathBuf> {
        match self {
            Self::File(path) => vec![places.reveal(path).into()],
            Self::Archives(folder) => archives_in(places.reveal(folder).as_ref()),
            Self::Program(name) => find_program(places.reveal(name).as_ref()).into_iter().collect(),
            Self::Presence(_) | Self::Variable(_) | Self::Places => Vec::new(),
        }
    }
}

pub fn archives_in(folder: &Path) -> Vec<PathBuf> {
    files_in(folder, |name| name.ends_with(".a") || name.ends_with(".lib"))
}

impl fmt::Display for Input {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::File(path) => write!(formatter, "{}", display(path)),
            Self::Presence(path) => write!(formatter, "the presence of {}", display(path)),
            Self::Archives(folder) => write!(formatter, "a static library in {}", display(folder)),
            Self::Program(name) => write!(formatter, "the program {}", display(name)),
            Self::Variable(name) => write!(formatter, "the variable {name}"),
            Self::Places => write!(formatter, "the build's path, which the output holds"),
        }
    }
}
