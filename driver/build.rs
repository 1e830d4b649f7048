//! Link flags. They are here and not in a cargo configuration, which `cargo install --git` would ignore.

fn main() {
    // The build ids tell one build of this tool from another in cache keys.
    println!("cargo::rustc-link-arg-bins=-Wl,--build-id=sha1");
    // LLVM's symbols come at run time, from the library that the wrapped rustc itself loads.
    println!("cargo::rustc-link-arg-bin=polyrustc-codegen=-Wl,--unresolved-symbols=ignore-all");
    println!("cargo::rerun-if-changed=build.rs");
}
