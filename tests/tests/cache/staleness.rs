//! Inputs that a cache can overlook.

use super::*;

/// `app` prints what the macro `reader` finds in the file `word`, and reaches it only through `part`.
fn project_with_macro(name: &str) -> Project {
    let project = program_and_library("fn main() { print!(part::word!()) }", &format!("pub use {name}::word;"));
    let definition = r#"
        #[proc_macro]
        pub fn word(_: proc_macro::TokenStream) -> proc_macro::TokenStream {
            let word = std::env::var("WORD").or(std::fs::read_to_string("word")).unwrap();
            format!("{word:?}").parse().unwrap()
        }"#;
    project.package("part", "part", &format!("[dependencies]\n{name} = {{ path = \"../reader\" }}"));
    project.package("reader", name, "[lib]\nproc-macro = true").write("reader/src/lib.rs", definition);
    project.write("word", "one");
    project
}

#[test]
fn a_macro_that_reads_a_file_or_a_variable_runs_again() {
    // A well-known name does not make a local crate pure.
    let project = project_with_macro("serde_derive");
    assert_eq!(project.wrapped().build().run("app"), "one");
    assert_eq!(afresh(project.write("word", "two")).build().run("app"), "two");
    assert_eq!(afresh(&project).env("WORD", "three").build().run("app"), "three");

    let build = afresh(&project).build();
    assert_eq!(hits(&build), ["serde_derive"]);
    assert!(matches!(build.entry("app").served, Source::BitcodeCache));
    assert_contains(&cache_command(&project, &["why", "app"]), "not known to be pure: serde_derive");
}

#[test]
fn an_audit_catches_a_macro_that_was_wrongly_called_pure() {
    let project = project_with_macro("reader");
    let vouching = || afresh(&project).env("POLY_PURE_MACROS", "other,reader");
    vouching().build();
    assert_eq!(hits(&vouching().build()), ["app", "part", "reader"], "{}", cache_command(&project, &["why"]));

    project.write("word", "two");
    assert_eq!(afresh(&project).build().run("app"), "two", "the entry is not for those who do not vouch");
    let audit = vouching().env("POLY_CACHE_AUDIT", "on").build();
    assert_eq!(audit.run("app"), "two");
    assert_contains(&audit.stderr, "cache held another app-");
    let counts = &statistics(&project)["invocation"];
    assert_eq!((&counts["audited"], &counts["audit_failures"]), (&3.into(), &1.into()));
    assert_eq!(vouching().build().run("app"), "two");
}

#[test]
fn a_file_that_would_have_been_read_is_noticed() {
    for (first, second) in [("src/foo.rs", "src/foo/mod.rs"), ("src/foo/mod.rs", "src/foo.rs")] {
        let project = Project::program("mod foo; fn main() {}");
        project.write(first, "").wrapped().build();
        assert_contains(&afresh(project.write(second, "")).build_error(), "E0761");
    }
}

#[test]
fn a_cached_success_hides_no_new_error() {
    let project = Project::program("#![feature(never_type)] #[cfg(odd)] fn a() {} fn unused() {} fn main() {}");
    let build = |bootstrap: &str, lints: &str| {
        project.package(".", "app", &format!("[lints.rust]\n{lints}"));
        afresh(&project).env("RUSTC_BOOTSTRAP", bootstrap)
    };
    let declared = "unexpected_cfgs = { level = \"deny\", check-cfg = [\"cfg(odd)\"] }";
    build("1", declared).build();
    assert_eq!(hits(&build("1", declared).build()), ["app"]);
    assert_contains(&build("-1", declared).build_error(), "E0554");
    assert_contains(&build("1", &format!("{declared}\ndead_code = \"deny\"")).build_error(), "never used");
    assert_contains(&build("1", "unexpected_cfgs = \"deny\"").build_error(), "unexpected `cfg`");
}

#[test]
fn a_new_clippy_configuration_is_noticed() {
    let project = Project::program("fn main() { let word = 1; print!(\"{word}\") }");
    let clippy = || afresh(&project).env("CARGO_INCREMENTAL", "0").run(&["clippy"]).stderr;
    assert!(!clippy().contains("disallowed"));
    project.write("clippy.toml", "disallowed-names = [\"word\"]");
    assert_contains(&clippy(), "disallowed");
}

#[test]
fn an_input_that_keeps_its_size_and_time_is_noticed() {
    let project = Project::program("fn main() { print!(\"{}\", &include_str!(\"data\")[..1]) }");
    // Large enough for its hash to be remembered.
    for letter in ["a", "b", "c"] {
        project.write("src/data", letter.repeat(100_000));
        fs::File::open(project.path("src/data")).unwrap().set_modified(std::time::UNIX_EPOCH).unwrap();
        assert_eq!(afresh(&project).build().run("app"), letter);
    }
}

#[test]
fn an_input_that_changes_during_the_compile_makes_no_entry() {
    // The macro runs after rustc has read the module.
    let project = project_with_macro("reader");
    let changes = r#"
        #[proc_macro]
        pub fn word(_: proc_macro::TokenStream) -> proc_macro::TokenStream {
            match std::env::var("CHANGE").as_deref() {
                Ok("edit") => std::fs::copy("next/data.rs", "src/inner/data.rs").map(drop).unwrap(),
                Ok("swap") => std::fs::rename("src/inner", "old").and(std::fs::rename("next", "src/inner")).unwrap(),
                _ => {}
            }
            "()".parse().unwrap()
        }"#;
    let main = "#[path = \"inner/data.rs\"] mod data; fn main() { part::word!(); print!(\"{}\", data::N) }";
    project.write("reader/src/lib.rs", changes).write("src/main.rs", main);
    for (change, before, after) in [("edit", "1", "2"), ("swap", "3", "4")] {
        project.write("src/inner/data.rs", format!("pub const N: u8 = {before};"));
        project.write("next/data.rs", format!("pub const N: u8 = {after};"));
        let build = || afresh(&project).env("POLY_PURE_MACROS", "reader");
        assert_eq!(build().env("CHANGE", change).build().run("app"), before);
        assert_contains(&cache_command(&project, &["why", "app"]), "changed during the compile");
        assert_eq!(build().build().run("app"), after);
    }
}

#[test]
fn a_file_that_only_the_assembler_reads_is_not_overlooked() {
    let main = r#"
        std::arch::global_asm!(".section .rodata", ".globl LETTER", "LETTER: .incbin \"letter\"", ".text");
        unsafe extern "C" { safe static LETTER: u8; }
        fn main() { print!("{}", LETTER as char) }"#;
    let project = Project::program(main);
    for letter in ["a", "b"] {
        assert_eq!(afresh(project.write("letter", letter)).build().run("app"), letter);
    }
}

#[test]
fn a_variable_is_an_input_and_its_value_is_stored_nowhere() {
    const CANARY: &str = "canary-7f3a91";
    let project = Project::program("const N: usize = env!(\"TOKEN\").len(); fn main() { print!(\"{N}\") }");
    let remote = project.path("remote");
    let build = |token: &str| {
        let cargo = afresh(&project).env("POLY_REMOTE", &remote).env("POLY_REMOTE_WRITE", "on");
        cargo.env("TOKEN", token).env("RUSTFLAGS", format!("--cfg=x=\"{CANARY}\"")).build()
    };
    assert_eq!(build("short").run("app"), "5");
    let miss = build(CANARY);
    let why = cache_command(&project, &["why"]);
    assert_contains(&why, "changed: the variable TOKEN");
    let hit = build(CANARY);
    assert_eq!((hits(&hit), hit.run("app").as_str()), (vec!["app"], "13"));
    let dep_infos = files_under(&project.path("target/release/deps"));
    assert!(dep_infos.iter().any(|file| holds(file, &format!("# env-dep:TOKEN={CANARY}\n"))));

    stdout_of(project.poly(&["cache", "flush"]).env("POLY_REMOTE", &remote).env("POLY_REMOTE_WRITE", "on"));
    cache_command(&project, &["stop"]);
    assert!(![why, miss.stderr, hit.stderr].concat().contains(CANARY));
    assert_eq!(files_under(&project.cache_dir()).iter().find(|file| holds(file, CANARY)), None);
    assert!(!files_under(&remote).is_empty());
    for object in files_under(&remote) {
        let bytes = zstd::decode_all(fs::File::open(object).unwrap()).unwrap();
        assert!(!String::from_utf8_lossy(&bytes).contains(CANARY));
    }
}
