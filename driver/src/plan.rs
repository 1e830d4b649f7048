//! Whether our back end can stand in for rustc's. Every flag is honoured, or sends the crate to plain rustc.

use crate::invocation::Invocation;
use crate::settings::CrateSettings;
use polyrustc_optimizer::backend::job::{CodeModel, Level, Options, Output, Relocation};
use std::path::Path;

const TARGETS: &[&str] = &["x86_64-unknown-linux-gnu", "x86_64-unknown-linux-musl", "host-tuple"];

/// `-C` options that rustc deals with before or after its back end, or whose effect travels in the bitcode.
const LEFT_TO_RUSTC: &[&str] = &[
    "ar",
    "collapse-macro-debuginfo",
    "control-flow-guard",
    "debug-assertions",
    "debuginfo",
    "default-linker-libraries",
    "dlltool",
    "dwarf-version",
    "extra-filename",
    "force-frame-pointers",
    "force-unwind-tables",
    "incremental",
    "inline-threshold",
    "jump-tables",
    "link-arg",
    "link-args",
    "link-dead-code",
    "link-self-contained",
    "linker-features",
    "metadata",
    "no-redzone",
    "no-stack-check",
    "overflow-checks",
    "panic",
    "prefer-dynamic",
    "relro-level",
    "rpath",
    "strip",
    "symbol-mangling-version",
    "target-cpu",
    "target-feature",
    "unsafe-allow-abi-mismatch",
];

/// `-C` options that [`Plan::of`] reads.
const READ_HERE: &[&str] = &[
    "code-model",
    "codegen-units",
    "embed-bitcode",
    "linker",
    "linker-flavor",
    "linker-plugin-lto",
    "llvm-args",
    "lto",
    "no-vectorize-loops",
    "no-vectorize-slp",
    "opt-level",
    "relocation-model",
    "split-debuginfo",
];

/// `-Z` options that do not reach the back end.
const FRONT_END_UNSTABLE: &[&str] =
    &["allow-features", "macro-backtrace", "share-generics", "threads", "unstable-options"];

#[derive(Clone, Debug)]
pub struct Plan {
    pub options: Options,
    /// rustc is asked for LTO over the whole program.
    pub lto: bool,
    /// The program that rustc would link with.
    pub linker: String,
}

/// Whether the invocation makes optimized code. No other is affected by the optimizer's settings.
pub fn is_optimizing(invocation: &Invocation) -> bool {
    matches!(invocation.codegen("opt-level"), Some("2" | "3"))
        && invocation.emits().iter().any(|(kind, _)| !matches!(*kind, "dep-info" | "metadata"))
}

impl Plan {
    /// Fails with the reason for passing the crate through.
    pub fn of(invocation: &Invocation, settings: &CrateSettings) -> Result<Self, String> {
        check_flags(invocation)?;
        let name = invocation.crate_name();
        let package = std::env::var("CARGO_PKG_NAME").unwrap_or_default();
        if [&name, &package].into_iter().any(|name| !name.is_empty() && settings.optimizer.skips(name)) {
            return Err("the crate matches a `skip` pattern".into());
        }

        let types = invocation.crate_types();
        let (has_rlib, only_rlib) = (types.contains(&"rlib"), types == ["rlib"]);
        let lto = invocation.switch("lto") == Some(true) && !only_rlib;
        if lto && (has_rlib || types.len() > 1) {
            return Err("`-C lto` with several crate types".into());
        }
        let output = match invocation.switch("linker-plugin-lto") {
            Some(true) if only_rlib => Output::Bitcode,
            Some(true) => return Err("`-C linker-plugin-lto` leaves code generation to the linker".into()),
            _ if (has_rlib || types.is_empty()) && invocation.switch("embed-bitcode") != Some(false) => {
                Output::ObjectWithBitcode
            }
            _ => Output::Object,
        };

        let level = if invocation.codegen("opt-level") == Some("2") { Level::O2 } else { Level::O3 };
        let llvm_arguments = invocation.codegen_options().filter(|(key, _)| key == "llvm-args");
        let options = Options {
            level,
            relocation: match invocation.codegen("relocation-model") {
                None | Some("pic" | "pie") => Relocation::Pic,
                Some("static") => Relocation::Static,
                Some("dynamic-no-pic") => Relocation::DynamicNoPic,
                Some(other) => return Err(unsupported(&format!("-C relocation-model={other}"))),
            },
            code_model: match invocation.codegen("code-model") {
                None | Some("small") => CodeModel::Small,
                Some("kernel") => CodeModel::Kernel,
                Some("medium") => CodeModel::Medium,
                Some("large") => CodeModel::Large,
                Some(other) => return Err(unsupported(&format!("-C code-model={other}"))),
            },
            vectorize_loops: invocation.codegen("no-vectorize-loops").is_none(),
            vectorize_slp: level == Level::O3 && invocation.codegen("no-vectorize-slp").is_none(),
            llvm_arguments: llvm_arguments.flat_map(|(_, list)| list.split_whitespace()).map(String::from).collect(),
            strip_debug_info: settings.locate && !has_debug_info(invocation),
            keep_names: settings.locate || settings.optimizer.export,
            output,
        };
        // No cache key would cover the file.
        let names_file =
            |word: &&String| word.starts_with('@') || word.split('=').any(|part| Path::new(part).is_file());
        if let Some(argument) = options.llvm_arguments.iter().find(names_file) {
            return Err(unsupported(&format!("-C llvm-args={argument}")));
        }
        let linker = match (invocation.codegen("linker"), invocation.codegen("linker-flavor")) {
            (Some(linker), _) => linker,
            (None, None | Some("gcc")) => "cc",
            (None, Some(flavor)) => return Err(format!("`-C linker-flavor={flavor}` without `-C linker`")),
        };
        Ok(Self { options, lto, linker: linker.into() })
    }
}

fn check_flags(invocation: &Invocation) -> Result<(), String> {
    let programs = invocation.program.iter().filter(|word| !word.as_encoded_bytes().starts_with(b"+"));
    if programs.count() > 1 {
        return Err(format!("rustc runs under `{}`", Path::new(&invocation.program[0]).display()));
    }
    if let Some(target) = invocation.value("target").filter(|target| !TARGETS.contains(target)) {
        return Err(format!("the target `{target}` is not Linux on x86-64"));
    }
    if let Some((kind, _)) =
        invocation.emits().iter().find(|(kind, _)| !["link", "metadata", "dep-info"].contains(kind))
    {
        return Err(unsupported(&format!("--emit={kind}")));
    }
    let is_known = |key: &str| LEFT_TO_RUSTC.contains(&key) || READ_HERE.contains(&key);
    if let Some((key, _)) = invocation.codegen_options().find(|(key, _)| !is_known(key)) {
        return Err(unsupported(&format!("-C {key}")));
    }
    let mut unstable = invocation.flags.iter().filter(|flag| flag.name == "Z").map(|flag| flag.key_and_value().0);
    if let Some(key) = unstable.find(|key| !FRONT_END_UNSTABLE.contains(&key.as_str())) {
        return Err(unsupported(&format!("-Z {key}")));
    }
    match invocation.codegen("split-debuginfo") {
        Some(kind) if kind != "off" && has_debug_info(invocation) => {
            Err(unsupported(&format!("-C split-debuginfo={kind}")))
        }
        _ => Ok(()),
    }
}

pub fn has_debug_info(invocation: &Invocation) -> bool {
    !matches!(invocation.codegen("debuginfo"), None | Some("0" | "none"))
}

fn unsupported(flag: &str) -> String {
    format!("`{flag}` needs rustc's own back end")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn plan(flags: &str) -> Result<Plan, String> {
        let words: Vec<_> = format!("rustc a.rs -O {flags}").split(' ').map(Into::into).collect();
        Plan::of(&Invocation::parse(&words).unwrap(), &CrateSettings::default())
    }

    #[test]
    fn what_cannot_be_honoured_is_named() {
        for (flags, named) in [
            ("--target=aarch64-unknown-linux-gnu", "aarch64"),
            ("-Zsanitizer=address", "-Z sanitizer"),
            ("-Cflag-of-the-future", "-C flag-of-the-future"),
            ("-Cprofile-use=x.profdata", "-C profile-use"),
            ("-Crelocation-model=ropi", "ropi"),
            ("-Clinker-flavor=ld.lld", "linker-flavor"),
            ("-Cllvm-args=-forceattrs-csv-path=Cargo.toml", "Cargo.toml"),
        ] {
            assert!(plan(flags).unwrap_err().contains(named), "{flags}");
        }
    }

    #[test]
    fn a_library_keeps_the_bitcode_that_lto_will_need() {
        let output = |flags| plan(flags).unwrap().options.output;
        assert_eq!(output("--crate-type=lib -Clinker-plugin-lto"), Output::Bitcode);
        assert_eq!(output("--crate-type=lib"), Output::ObjectWithBitcode);
        assert_eq!(output("--crate-type=lib -Cembed-bitcode=no"), Output::Object);
    }
}
