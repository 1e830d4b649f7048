//! What a link reads. The linker lists that itself.

use super::compiler::{find_program, is_machine_code};
use super::dep_info::rules_without_prerequisites;
use super::dependencies::search_paths;
use super::inputs::Input;
use super::places::Places;
use crate::invocation::{Flag, Invocation};
use anyhow::{Context, Result, ensure};
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use tempfile::NamedTempFile;

/// Linker options that write further files, hide arguments from us, or are meant to give a new result each time.
const UNCACHEABLE: &str = "-Map --Map -M --print-map --dependency-file --out-implib --reproduce --save-temps -save-temps \
    --why-extract --print-archive-stats --time-trace -o -plugin --plugin -wrapper uuid";

pub struct Linker {
    /// The C compiler, and what it starts.
    programs: Vec<String>,
    /// Files that the arguments name.
    named: Vec<PathBuf>,
    library_folders: BTreeSet<PathBuf>,
    listing: NamedTempFile,
}

impl Linker {
    pub fn of(invocation: &Invocation) -> Result<Self> {
        let driver = invocation.codegen("linker").unwrap_or("cc");
        let file = find_program(driver.as_ref()).with_context(|| format!("the linker {driver} was not found"))?;
        ensure!(is_machine_code(&file), "the linker {driver} is a script, which may read anything");

        let arguments = arguments(invocation);
        let words: Vec<_> = arguments.iter().flat_map(|argument| argument.split([',', '='])).collect();
        for word in &words {
            ensure!(!word.starts_with('@'), "a linker argument names a file of further arguments");
            ensure!(!UNCACHEABLE.split(' ').any(|known| known == *word), "the linker argument {word} is not cached");
        }

        let listing = NamedTempFile::new()?;
        ensure!(!listing.path().to_str().unwrap_or(",").contains(','), "the temporary folder's name has a comma");
        let choices = arguments.iter().filter(|argument| {
            ["-fuse-ld=", "--ld-path=", "-B", "--sysroot=", "--target="].iter().any(|start| argument.starts_with(start))
        });
        let ask = |question: &[&str]| -> Result<String> {
            let mut command = Command::new(&file);
            let output =
                command.args(choices.clone()).args(question).env("LC_ALL", "C").stdin(Stdio::null()).output()?;
            ensure!(output.status.success(), "the linker {driver} cannot list the files that it reads");
            Ok(String::from_utf8(output.stdout)?.trim_end().into())
        };
        ask(&[&listing_argument(listing.path()), "-Wl,--version"])?;

        let chosen = |option| arguments.iter().rev().find_map(|argument| argument.strip_prefix(option));
        let linker = match (chosen("--ld-path="), chosen("-fuse-ld=")) {
            (Some(path), _) => path.into(),
            (_, Some(path)) if path.contains('/') => path.into(),
            (_, Some(name)) => ask(&[&format!("-print-prog-name=ld.{name}")])?,
            (None, None) => ask(&["-print-prog-name=ld"])?,
        };
        let programs = vec![driver.into(), ask(&["-print-prog-name=collect2"])?, linker];

        let built_in = ask(&["-print-search-dirs"])?;
        let built_in = built_in.lines().find_map(|line| line.strip_prefix("libraries: =")).unwrap_or_default();
        let mut library_folders: BTreeSet<_> = built_in.split(':').flat_map(std::fs::canonicalize).collect();
        library_folders.extend(["/usr/local/lib", "."].map(PathBuf::from));
        library_folders.extend(search_paths(invocation, &["native", "all"]).map(PathBuf::from));
        let paths = words.iter().map(|word| word.strip_prefix("-L").or(word.strip_prefix("-T")).unwrap_or(word));
        library_folders.extend(paths.clone().map(PathBuf::from).filter(|path| path.is_dir()));
        let named = paths.map(PathBuf::from).filter(|path| path.is_file()).collect();
        Ok(Self { programs, named, library_folders, listing })
    }

    /// rustc leaves this flag out of the crate's hash, so the output is the same with it.
    pub fn listing_flag(&self) -> Flag {
        Flag::new("codegen", format!("link-arg={}", listing_argument(self.listing.path())))
    }

    /// After the link: every file that it read, but for the temporary ones, which are gone.
    pub fn files_read(&self) -> Result<Vec<PathBuf>> {
        let text = std::fs::read_to_string(self.listing.path())?;
        ensure!(!text.is_empty(), "the linker did not list the files that it read");
        // lld escapes names for make. GNU ld does not.
        let unescaped = |name: &str| name.replace("\\ ", " ").replace("\\#", "#").replace("$$", "$");
        let listed = rules_without_prerequisites(&text).flat_map(|name| [unescaped(name).into(), name.into()]);
        Ok(listed.filter(|path: &PathBuf| path.is_file()).chain(self.named.iter().cloned()).collect())
    }

    /// The linker's programs, and the files that would take the place of one of `files_read`.
    pub fn surroundings(&self, files_read: &[PathBuf], places: &Places) -> Result<Vec<Input>> {
        let mut inputs: Vec<_> = self.programs.iter().map(|name| Input::Program(places.hide(name))).collect();
        for name in files_read.iter().filter_map(|file| file.file_name()).map(Path::new) {
            let rivals = match name.extension().and_then(|extension| extension.to_str()) {
                Some("a" | "so") => vec![name.with_extension("a"), name.with_extension("so")],
                Some("rlib" | "o") => continue,
                _ => vec![name.into()],
            };
            for path in self.library_folders.iter().flat_map(|folder| rivals.iter().map(|rival| folder.join(rival))) {
                inputs.push(Input::Presence(places.hide_path(&path)?));
            }
        }
        Ok(inputs)
    }
}

fn listing_argument(listing: &Path) -> String {
    format!("-Wl,--dependency-file={}", listing.display())
}

/// The user's own arguments to the linker.
pub fn arguments(invocation: &Invocation) -> Vec<&str> {
    let words = invocation.codegen_options().flat_map(|(key, value)| match key.as_str() {
        "link-arg" => vec![value],
        "link-args" => value.split_whitespace().collect(),
        _ => Vec::new(),
    });
    words.collect()
}
