//! The folders that may move between a store and a hit: the target folder, the checkout, and what the user remaps.

use crate::invocation::Invocation;
use anyhow::{Context, Result};
use polyrustc_cache::{Digest, KeyBuilder};
use std::path::Path;

/// Stands on both sides of a place's name. No argument, variable or path can hold it.
const MARK: char = '\0';

pub struct Places {
    /// Inner folders first.
    places: Vec<Place>,
    pub working_directory: String,
}

struct Place {
    placeholder: String,
    path: String,
    remapped: bool,
}

impl Places {
    pub fn of(invocation: &Invocation) -> Result<Self> {
        let working_directory = text(&std::env::current_dir()?)?;
        let mut places = Self { places: Vec::new(), working_directory };
        // A scope may leave the paths in the program's data as they are.
        if invocation.value("remap-path-scope").is_none() {
            let remaps = invocation.values("remap-path-prefix").filter_map(|remap| remap.rsplit_once('='));
            for (number, (from, _)) in remaps.enumerate() {
                places.add(&format!("remapped folder {number}"), from.trim_end_matches('/'), true);
            }
        }
        places.add("target", &text(target_folder(invocation))?, false);
        // Cargo names a workspace's own sources by relative paths, and so do their panic messages.
        if invocation.input.is_relative() {
            places.add("checkout", &places.working_directory.clone(), false);
        }
        places.places.sort_by_key(|place| std::cmp::Reverse(place.path.len()));
        Ok(places)
    }

    fn add(&mut self, name: &str, path: &str, remapped: bool) {
        // Paths are also replaced inside JSON, where these would be spelled differently.
        let plain = !path.contains(|letter: char| letter.is_control() || "\"\\".contains(letter));
        if plain && path.starts_with('/') && path != "/" && (remapped || !self.is_remapped(path)) {
            self.places.push(Place { placeholder: format!("{MARK}{name}{MARK}"), path: path.into(), remapped });
        }
    }

    pub fn is_remapped(&self, path: &str) -> bool {
        self.places.iter().any(|place| place.remapped && Path::new(path).starts_with(&place.path))
    }

    /// Replaces each place in `text` by its name.
    pub fn hide(&self, text: &str) -> String {
        self.places.iter().fold(text.to_owned(), |text, place| {
            let (mut hidden, mut copied) = (String::new(), 0);
            for start in occurrences(text.as_bytes(), &place.path) {
                hidden.extend([&text[copied..start], &place.placeholder]);
                copied = start + place.path.len();
            }
            hidden + &text[copied..]
        })
    }

    pub fn hide_path(&self, path: &Path) -> Result<String> {
        Ok(self.hide(&text(path)?))
    }

    pub fn reveal(&self, hidden: &str) -> String {
        self.places.iter().fold(hidden.to_owned(), |text, place| text.replace(&place.placeholder, &place.path))
    }

    pub fn is_mentioned_in(&self, text: impl AsRef<[u8]>) -> bool {
        self.places.iter().any(|place| occurrences(text.as_ref(), &place.path).next().is_some())
    }

    /// As [`Self::is_mentioned_in`], for data whose strings run together.
    pub fn is_embedded_in(&self, data: &[u8]) -> bool {
        self.places.iter().any(|place| memchr::memmem::find(data, place.path.as_bytes()).is_some())
    }

    /// Differs when any place does.
    pub fn digest(&self) -> Digest {
        KeyBuilder::new("places").value(&self.places.iter().map(|place| &place.path).collect::<Vec<_>>()).finish()
    }
}

/// A hidden path as people read it: `<target>/release/x`.
pub fn display(hidden: &str) -> String {
    hidden.replacen(MARK, "<", 1).replacen(MARK, ">", 1)
}

fn text(path: &Path) -> Result<String> {
    path.to_str().map(String::from).context("a path is not UTF-8")
}

/// Where `path` stands in `text` as a whole folder, and not as part of a longer name.
fn occurrences<'a>(text: &'a [u8], path: &'a str) -> impl Iterator<Item = usize> + 'a {
    let in_name = |byte: Option<&u8>| byte.is_some_and(|byte| byte.is_ascii_alphanumeric() || b"-_.\0".contains(byte));
    memchr::memmem::find_iter(text, path).filter(move |&start| {
        let before = &text[..start];
        // An option's value can follow its letter directly: `-L/path`.
        (!in_name(before.last()) || matches!(before, [.., b'-', b'A'..=b'Z'])) && !in_name(text.get(start + path.len()))
    })
}

/// Cargo locks the folder of a profile, which is in the target folder, or in a folder there named after `--target`.
fn target_folder(invocation: &Invocation) -> &Path {
    let out_dir = invocation.out_dir();
    let profile = out_dir.ancestors().take(5).find(|folder| folder.join(".cargo-lock").exists());
    let depth = 1 + usize::from(invocation.value("target").is_some());
    profile.and_then(|profile| profile.ancestors().nth(depth)).unwrap_or(out_dir)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn places(checkout: &str) -> Places {
        let mut places = Places { places: Vec::new(), working_directory: checkout.into() };
        places.add("target", &format!("{checkout}/target"), false);
        places.add("checkout", checkout, false);
        places
    }

    #[test]
    fn only_whole_folders_move() {
        let moved = |text| places("/b c").reveal(&places("/app").hide(text));
        assert_eq!(moved("x=/app/target/app/x -L/app \"/app/a.rs\""), "x=/b c/target/app/x -L/b c \"/b c/a.rs\"");
        assert_eq!(moved("/apple /usr/app/x /app-2"), "/apple /usr/app/x /app-2");
    }
}
