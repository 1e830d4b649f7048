//! Which command lines have inputs and outputs that we can name.

use crate::invocation::Invocation;
use anyhow::{Result, bail, ensure};

/// Options that read no file beyond what the dep-info or the linker lists, and add no output.
const CODEGEN: &str = "code-model codegen-units collapse-macro-debuginfo control-flow-guard debug-assertions debuginfo \
    default-linker-libraries dwarf-version embed-bitcode extra-filename force-frame-pointers force-unwind-tables \
    instrument-coverage jump-tables link-arg link-args link-dead-code link-self-contained linker linker-features \
    linker-plugin-lto lto metadata no-prepopulate-passes no-redzone no-vectorize-loops no-vectorize-slp opt-level \
    overflow-checks panic passes prefer-dynamic profile-generate relocation-model relro-level rpath soft-float strip \
    symbol-mangling-version target-cpu target-feature";
const UNSTABLE: &str = "allow-features macro-backtrace share-generics threads unstable-options";

pub fn check(invocation: &Invocation) -> Result<()> {
    ensure!(invocation.codegen("incremental").is_none(), "it is compiled incrementally");
    ensure!(invocation.emits_kind("dep-info"), "it emits no dep-info, so its sources are unknown");
    ensure!(!invocation.crate_types().is_empty(), "it has no --crate-type");
    for (kind, path) in invocation.emits() {
        ensure!(["dep-info", "metadata", "link"].contains(&kind), "--emit={kind} is not cached");
        ensure!(path.is_none(), "--emit with a path is not cached");
    }
    for flag in &invocation.flags {
        let (key, value) = flag.key_and_value();
        let among = |known: &str| known.split(' ').any(|name| name == key);
        match flag.name {
            "o" => bail!("-o is not cached"),
            "sysroot" => bail!("--sysroot is not cached"),
            "codegen" if key == "split-debuginfo" => ensure!(value == Some("off"), "split debug info is not cached"),
            "codegen" => ensure!(among(CODEGEN), "-C {key} may read or write files that we cannot name"),
            "Z" => ensure!(among(UNSTABLE), "-Z {key} may read or write files that we cannot name"),
            _ => {}
        }
    }
    let target = invocation.value("target").unwrap_or("-linux-");
    ensure!(!target.ends_with(".json"), "custom targets are not cached");
    ensure!(!links(invocation) || target.contains("-linux-"), "links are cached for Linux targets only");
    Ok(())
}

/// Whether rustc runs the linker.
pub fn links(invocation: &Invocation) -> bool {
    builds(invocation, |kind| !["rlib", "staticlib"].contains(&kind))
}

/// Whether it writes a crate of such a type, and not only metadata.
pub fn builds(invocation: &Invocation, kind: impl Fn(&str) -> bool) -> bool {
    invocation.emits_kind("link") && invocation.crate_types().into_iter().any(kind)
}
