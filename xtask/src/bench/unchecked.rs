//! A copy of PolyBench as a C programmer would have written it, which is the code that Polly is made for.

use crate::checkout::examples;
use anyhow::Result;
use regex_lite::Regex;
use std::fs;
use std::path::{Path, PathBuf};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Sizes {
    RunTime,
    /// Constants, which LLVM carries into the kernels.
    Fixed,
}

const INDEX: &str = "
pub struct At(pub usize);
impl<T> std::ops::Index<At> for [T] {
    type Output = T;
    #[inline(always)]
    fn index(&self, at: At) -> &T { unsafe { &*self.as_ptr().add(at.0) } }
}
impl<T> std::ops::IndexMut<At> for [T] {
    #[inline(always)]
    fn index_mut(&mut self, at: At) -> &mut T { unsafe { &mut *self.as_mut_ptr().add(at.0) } }
}
";

/// Gives the copy's workspace.
pub fn copy(program: &str, sizes: Sizes, folder: &Path) -> Result<PathBuf> {
    let workspace = folder.join(format!("unchecked-{sizes:?}").to_lowercase());
    let (subscript, size) = (Regex::new(r"(\w)\[([^\]]+)\]")?, Regex::new(r"size\.(?:of|steps)\((\d+)\)")?);
    // LLVM's loop passes, and so Polly, do not see through an inclusive range's flag.
    let inclusive = Regex::new(r"\.\.=(\w+)")?;
    let edit = |file: &Path, text: String| match file.strip_prefix(program).ok().and_then(Path::to_str) {
        Some("src/main.rs") => text + INDEX,
        Some("src/cases.rs") if sizes == Sizes::Fixed => size.replace_all(&text, "{ _ = size; $1 }").into_owned(),
        Some(file) if file.starts_with("src/kernels/") => {
            subscript.replace_all(&inclusive.replace_all(&text, "..$1 + 1"), "$1[crate::At($2)]").into_owned()
        }
        _ => text,
    };
    let mut pending = vec![PathBuf::new()];
    while let Some(relative) = pending.pop() {
        let (from, to) = (examples().join(&relative), workspace.join(&relative));
        if from.is_file() {
            let text = edit(&relative, fs::read_to_string(from)?);
            // An unchanged file keeps its time, so cargo keeps its build.
            if fs::read_to_string(&to).ok().as_ref() != Some(&text) {
                fs::write(to, text)?;
            }
        } else if relative != Path::new("target") {
            fs::create_dir_all(to)?;
            for entry in fs::read_dir(from)? {
                pending.push(relative.join(entry?.file_name()));
            }
        }
    }
    Ok(workspace)
}
