//! A rustc command line, taken apart.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

/// Options that take a value, as `(long, short)`.
const VALUED: &[(&str, Option<char>)] = &[
    ("allow", Some('A')),
    ("cap-lints", None),
    ("cfg", None),
    ("check-cfg", None),
    ("codegen", Some('C')),
    ("color", None),
    ("crate-name", None),
    ("crate-type", None),
    ("deny", Some('D')),
    ("diagnostic-width", None),
    ("edition", None),
    ("emit", None),
    ("error-format", None),
    ("extern", None),
    ("forbid", Some('F')),
    ("force-warn", None),
    ("json", None),
    ("l", Some('l')),
    ("L", Some('L')),
    ("o", Some('o')),
    ("out-dir", None),
    ("print", None),
    ("remap-path-prefix", None),
    ("remap-path-scope", None),
    ("sysroot", None),
    ("target", None),
    ("warn", Some('W')),
    ("Z", Some('Z')),
];

/// One option, under its long name where it has one: `-C x` is `codegen`, `-L x` is `L`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Flag {
    pub name: &'static str,
    /// Empty for `test` and `verbose`.
    pub value: String,
}

impl Flag {
    pub fn new(name: &'static str, value: impl Into<String>) -> Self {
        Self { name, value: value.into() }
    }

    /// Whether this is `-C` with one of these keys.
    pub fn is_codegen(&self, keys: &[&str]) -> bool {
        self.name == "codegen" && keys.contains(&self.key_and_value().0.as_str())
    }

    /// The key and value of a `-C` or `-Z` option. rustc reads `_` in a key as `-`.
    pub fn key_and_value(&self) -> (String, Option<&str>) {
        let (key, value) = self.value.split_once('=').map_or((&*self.value, None), |(key, value)| (key, Some(value)));
        (key.replace('_', "-"), value)
    }

    fn arguments(&self) -> Vec<String> {
        match self.name {
            "test" | "verbose" => vec![format!("--{}", self.name)],
            short if short.len() == 1 => vec![format!("-{short}"), self.value.clone()],
            long => vec![format!("--{long}={}", self.value)],
        }
    }
}

/// A command that compiles one source file. Probes and anything else that we cannot read have no such value.
#[derive(Clone, Debug)]
pub struct Invocation {
    /// What comes before the options: rustc, perhaps after a workspace wrapper or before a `+toolchain`.
    pub program: Vec<OsString>,
    /// The arguments as they were given.
    pub arguments: Vec<OsString>,
    /// The options in order, with `@file`s expanded, and `-O` and `-g` spelled as `-C` options.
    pub flags: Vec<Flag>,
    pub input: PathBuf,
}

impl Invocation {
    /// Reads the wrapper's own arguments, which start with the program to run.
    pub fn parse(command: &[OsString]) -> Option<Self> {
        let is_program = |word: &OsString| {
            word.as_encoded_bytes().starts_with(b"+") || Path::new(word).file_name().is_some_and(|name| name == "rustc")
        };
        let length = 1 + command.get(1..)?.iter().take_while(|word| is_program(word)).count();
        let (program, arguments) = command.split_at(length);

        let mut words = Vec::new();
        for argument in arguments {
            let argument = argument.to_str()?;
            match argument.strip_prefix('@') {
                Some(file) => words.extend(std::fs::read_to_string(file).ok()?.lines().map(String::from)),
                None => words.push(argument.to_owned()),
            }
        }

        let (mut flags, mut inputs) = (Vec::new(), Vec::new());
        let mut words = words.into_iter();
        while let Some(word) = words.next() {
            match word.as_str() {
                "-O" => flags.push(Flag::new("codegen", "opt-level=3")),
                "-g" => flags.push(Flag::new("codegen", "debuginfo=2")),
                "--test" => flags.push(Flag::new("test", "")),
                "-v" | "--verbose" => flags.push(Flag::new("verbose", "")),
                option if option.starts_with('-') => {
                    let (name, attached) = valued_option(option)?;
                    flags.push(Flag::new(name, attached.map(String::from).or_else(|| words.next())?));
                }
                _ => inputs.push(PathBuf::from(word)),
            }
        }
        let [input] = inputs.try_into().ok()?;
        let is_question = |flag: &Flag| match flag.name {
            "codegen" | "warn" | "Z" => flag.value == "help",
            // Builds that call a static library from C ask for this one while they compile it.
            "print" => flag.value != "native-static-libs",
            _ => false,
        };
        let compiles = !flags.iter().any(is_question);
        let invocation = Self { program: program.to_vec(), arguments: arguments.to_vec(), flags, input };
        (compiles && !invocation.writes_to_special_file()).then_some(invocation)
    }

    /// We read outputs back, rename over them and leave files beside them. None of that may happen to a device or a pipe.
    fn writes_to_special_file(&self) -> bool {
        let mut outputs = self.emits().into_iter().filter_map(|(_, path)| path).chain(self.values("o").map(Path::new));
        outputs.any(|path| path.metadata().is_ok_and(|file| !file.is_file()))
    }

    /// The same invocation with further options.
    pub fn with(&self, flags: &[Flag]) -> Self {
        let mut extended = self.clone();
        extended.arguments.extend(flags.iter().flat_map(Flag::arguments).map(OsString::from));
        extended.flags.extend_from_slice(flags);
        extended
    }

    /// The program, without arguments.
    pub fn bare_command(&self) -> Command {
        let mut command = Command::new(&self.program[0]);
        command.args(&self.program[1..]);
        command
    }

    /// The command as it was given.
    pub fn command(&self) -> Command {
        let mut command = self.bare_command();
        command.args(&self.arguments);
        command
    }

    /// Compiles the same input with other options. If ours came in a file, these go into one in `scratch`.
    pub fn command_with(&self, flags: &[Flag], scratch: &Path) -> std::io::Result<Command> {
        let arguments: Vec<_> =
            flags.iter().flat_map(Flag::arguments).chain([self.input.display().to_string()]).collect();
        let mut command = self.bare_command();
        if self.arguments.iter().any(|argument| argument.as_encoded_bytes().starts_with(b"@")) {
            let file = scratch.join("rustc-arguments");
            std::fs::write(&file, arguments.join("\n"))?;
            command.arg(format!("@{}", file.display()));
        } else {
            command.args(arguments);
        }
        Ok(command)
    }

    pub fn values(&self, name: &'static str) -> impl DoubleEndedIterator<Item = &str> {
        self.flags.iter().filter(move |flag| flag.name == name).map(|flag| flag.value.as_str())
    }

    pub fn value(&self, name: &'static str) -> Option<&str> {
        self.values(name).next_back()
    }

    /// Each `-C` option as a key and a value. A key alone has the empty value.
    pub fn codegen_options(&self) -> impl DoubleEndedIterator<Item = (String, &str)> {
        let options = self.flags.iter().filter(|flag| flag.name == "codegen").map(Flag::key_and_value);
        options.map(|(key, value)| (key, value.unwrap_or_default()))
    }

    /// The value of `-C key`. The last one wins.
    pub fn codegen(&self, key: &str) -> Option<&str> {
        self.codegen_options().rfind(|(name, _)| name == key).map(|(_, value)| value)
    }

    /// A `-C key` that is a switch. Any value but a negative one turns it on.
    pub fn switch(&self, key: &str) -> Option<bool> {
        self.codegen(key).map(|value| !matches!(value, "n" | "no" | "off" | "false"))
    }

    /// Each kind of output, with its path where one is given.
    pub fn emits(&self) -> Vec<(&str, Option<&Path>)> {
        let kinds = self.values("emit").flat_map(|list| list.split(','));
        let emits: Vec<_> = kinds
            .map(|kind| kind.split_once('=').map_or((kind, None), |(kind, to)| (kind, Some(Path::new(to)))))
            .collect();
        if emits.is_empty() { vec![("link", None)] } else { emits }
    }

    pub fn emits_kind(&self, kind: &str) -> bool {
        self.emits().iter().any(|(emitted, _)| *emitted == kind)
    }

    /// The types on the command line, with `lib` as `rlib`. Empty when the source decides.
    pub fn crate_types(&self) -> Vec<&str> {
        if self.value("test").is_some() {
            return vec!["bin"];
        }
        let types = self.values("crate-type").flat_map(|list| list.split(','));
        types.map(|kind| if kind == "lib" { "rlib" } else { kind }).collect()
    }

    /// The name on the command line, or else the one that follows from the file's.
    pub fn crate_name(&self) -> String {
        let from_file = || self.input.file_stem().unwrap_or_default().to_string_lossy().replace('-', "_");
        self.value("crate-name").map_or_else(from_file, String::from)
    }

    /// The crate's name and `-C extra-filename`, from which rustc forms the names of its outputs.
    pub fn file_stem(&self) -> String {
        self.crate_name() + self.codegen("extra-filename").unwrap_or_default()
    }

    pub fn out_dir(&self) -> &Path {
        let beside_output = self.value("o").and_then(|file| Path::new(file).parent());
        let folder = beside_output.or(self.value("out-dir").map(Path::new));
        folder.filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
    }

    /// Where the `.d` file goes, if there is one.
    pub fn dep_info(&self) -> Option<PathBuf> {
        let emits = self.emits();
        let (_, path) = emits.iter().find(|(kind, _)| *kind == "dep-info")?;
        Some(match (path, self.value("o")) {
            (Some(path), _) => path.to_path_buf(),
            (None, Some(output)) if emits.len() == 1 => output.into(),
            (None, Some(output)) => {
                let stem = Path::new(output).file_stem()?.display();
                self.out_dir().join(format!("{stem}{}.d", self.codegen("extra-filename").unwrap_or_default()))
            }
            (None, None) => self.out_dir().join(self.file_stem() + ".d"),
        })
    }

    /// The files of the direct dependencies.
    pub fn extern_paths(&self) -> impl Iterator<Item = &Path> {
        self.values("extern").filter_map(|value| value.split_once('=')).map(|(_, path)| Path::new(path))
    }

    /// Cargo caps the lints of the crates that it downloaded, and marks them in no other way.
    pub fn is_downloaded(&self) -> bool {
        self.value("cap-lints").is_some()
    }
}

/// The long name of an option that takes a value, and the value if it is part of the same word.
fn valued_option(word: &str) -> Option<(&'static str, Option<&str>)> {
    if let Some(long) = word.strip_prefix("--") {
        let (name, attached) = long.split_once('=').map_or((long, None), |(name, value)| (name, Some(value)));
        return VALUED.iter().find(|(known, _)| *known == name).map(|(known, _)| (*known, attached));
    }
    let letter = word[1..].chars().next()?;
    let (name, _) = VALUED.iter().find(|(_, short)| *short == Some(letter))?;
    Some((name, Some(&word[2..]).filter(|attached| !attached.is_empty())))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(line: &str) -> Option<Invocation> {
        Invocation::parse(&line.split(' ').map(OsString::from).collect::<Vec<_>>())
    }

    #[test]
    fn every_spelling_of_an_option_is_read() {
        let invocation = parse("rustc -Copt_level=2 a-b.rs --codegen lto -O --emit=dep-info,link --out-dir o").unwrap();
        assert_eq!(invocation.codegen("opt-level"), Some("3"));
        assert_eq!(invocation.switch("lto"), Some(true));
        assert_eq!(invocation.dep_info(), Some("o/a_b.d".into()));
    }

    #[test]
    fn a_workspace_wrapper_and_a_toolchain_belong_to_the_program() {
        assert_eq!(parse("clippy-driver /bin/rustc a.rs").unwrap().program.len(), 2);
        assert_eq!(parse("rustc +nightly a.rs").unwrap().program.len(), 2);
    }

    #[test]
    fn an_output_that_is_no_regular_file_is_left_to_rustc() {
        let folder = tempfile::tempdir().unwrap();
        let socket = folder.path().join("socket");
        std::os::unix::net::UnixListener::bind(&socket).unwrap();
        for option in ["-o", "--emit=link=", "--emit=link,dep-info="] {
            let with = |path: &Path| {
                Invocation::parse(&["rustc", "a.rs", &format!("{option}{}", path.display())].map(Into::into))
            };
            assert!(with(&socket).is_none() && with(&folder.path().join("new")).is_some(), "{option}");
        }
    }

    #[test]
    fn probes_are_not_compilations() {
        for line in ["rustc -vV", "rustc - --crate-name x", "rustc a.rs --print=cfg", "rustc a.rs -C help", "rustc"] {
            assert!(parse(line).is_none(), "{line}");
        }
    }
}
