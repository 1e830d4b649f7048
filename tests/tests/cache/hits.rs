//! What hits, and what a hit leaves behind.

use super::*;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

#[test]
fn a_rebuild_hits_gives_the_same_bytes_and_is_then_fresh() {
    let project = two_crates();
    let program = fs::read(project.wrapped().build().artifact("app")).unwrap();
    // A restored file that is dated wrongly shows only now and then.
    for _ in 0..8 {
        let build = afresh(&project).build();
        assert_eq!(hits(&build), ["app", "part"]);
        assert!(fs::read(build.artifact("app")).unwrap() == program);
        assert_eq!(build.run("app"), "42");
        assert_eq!(project.wrapped().build().compiled(), [""; 0]);
    }
}

#[test]
fn tests_check_and_clippy_hit_and_replay_their_warnings() {
    let project = Project::program("fn unused() {} fn main() { let _ = 1 == 1; } #[test] fn it_runs() {}");
    for (command, message) in [
        (&["test"][..], "it_runs ... ok"),
        (&["check", "--all-targets"], "`unused` is never used"),
        (&["clippy", "--", "--warn=clippy::eq_op"], "equal expressions as operands"),
    ] {
        let run = || afresh(&project).env("CARGO_INCREMENTAL", "0").run(command);
        assert_eq!(hits(&run()), [""; 0]);
        let build = run();
        assert_eq!(hits(&build), build.compiled());
        assert_contains(&(build.stdout + &build.stderr), message);
    }
}

#[test]
fn a_build_script_is_restored_and_still_runs() {
    let project = Project::program("fn main() { print!(env!(\"WORD\")) }");
    let script = r#"fn main() { print!("cargo::rustc-env=WORD={}", std::fs::read_to_string("word").unwrap()) }"#;
    project.write("build.rs", script).write("word", "one").wrapped().build();
    let build = afresh(project.write("word", "two")).build();
    assert_eq!((hits(&build), build.run("app").as_str()), (vec!["build_script_build"], "two"));
}

#[test]
fn incremental_builds_stay_incremental() {
    let project = two_crates();
    project.wrapped().run(&["build"]);
    assert_eq!(hits(&afresh(&project).run(&["build"])), [""; 0]);
    assert!(!files_under(&project.path("target/debug/incremental")).is_empty());
    assert_contains(&cache_command(&project, &["why"]), "incrementally");
}

#[test]
fn versions_that_read_different_files_all_stay_cached() {
    let project = Project::program("");
    project.write("src/a.rs", "pub const N: u8 = 2;").write("src/b.rs", "pub const N: u8 = 3;");
    let versions = [("const N: u8 = 1;", "1"), ("mod a; use a::N;", "2"), ("mod b; use b::N;", "3")];
    for expected_hits in [0, 1] {
        for (definition, printed) in versions {
            project.write("src/main.rs", format!("{definition} fn main() {{ print!(\"{{N}}\") }}"));
            let build = afresh(&project).build();
            assert_eq!((hits(&build).len(), build.run("app").as_str()), (expected_hits, printed));
        }
    }
}

#[test]
fn changing_a_restored_file_leaves_the_store_whole() {
    let project = two_crates();
    project.wrapped().build();
    for _ in 0..2 {
        let build = afresh(&project).build();
        assert_eq!((hits(&build).len(), build.run("app").as_str()), (2, "42"));
        for file in files_under(&project.path("target/release/deps")) {
            fs::write(file, "overwritten in place").unwrap();
        }
    }
}

#[test]
fn bytes_that_are_not_utf8_give_what_bare_rustc_gives() {
    let project = Project::program("fn main() { print!(\"{:?}\", option_env!(\"ODD\")) }");
    let odd = OsStr::from_bytes(b"\xff");
    for expected_hits in [0, 1] {
        assert_eq!(hits(&afresh(&project).env("UNREAD", odd).build()).len(), expected_hits);
    }
    assert_contains(&afresh(&project).env("ODD", odd).build_error(), "not a valid Unicode string");

    let bare = project.command("rustc").args(["src/main.rs", "--cfg"]).arg(odd).output().unwrap();
    let mut wrapper = project.command(polyrustc_tests::tool("polyrustc"));
    assert_eq!(wrapper.args(["rustc", "src/main.rs", "--cfg"]).arg(odd).output().unwrap(), bare);
}

#[test]
fn the_owner_keeps_no_pipe_jobserver_or_variable_of_the_build() {
    let project = two_crates();
    // `cat` ends only when every copy of descriptors 1, 2 and 7 is closed.
    project.write("Makefile", "all:\n\t+cargo build --release 2>&1 7>&1 | cat\n");
    let mut make = project.command("timeout");
    make.args(["100", "make", "-j2"]).env("RUSTC_WRAPPER", polyrustc_tests::tool("polyrustc")).env("SECRET", "canary");
    assert_contains(&stdout_of(&mut make), "Finished");

    let owner = fs::read_to_string(project.cache_dir().join("v1/owner.lock")).unwrap();
    let owner = Path::new("/proc").join(owner.trim());
    let open: Vec<_> = fs::read_dir(owner.join("fd")).unwrap().flat_map(|fd| fs::read_link(fd?.path())).collect();
    assert!(!open.is_empty() && !open.iter().any(|file| file.to_string_lossy().starts_with("pipe:")), "{open:?}");
    assert!(!holds(&owner.join("environ"), "canary"));
}

#[test]
fn every_crate_type_hits_under_an_explicit_target() {
    let project = two_crates();
    project.package("part", "part", "[lib]\ncrate-type = [\"rlib\", \"cdylib\", \"staticlib\"]");
    let build = || afresh(&project).run(&["build", "--release", "--workspace", "--target=x86_64-unknown-linux-gnu"]);
    let outputs = |build: &Build| {
        let folder = build.target.join("x86_64-unknown-linux-gnu/release");
        ["app", "libpart.a", "libpart.rlib", "libpart.so"].map(|name| fs::read(folder.join(name)).unwrap())
    };
    let (compiled, restored) = (outputs(&build()), build());
    assert_eq!(hits(&restored), ["app", "part"], "{}", cache_command(&project, &["why"]));
    assert!(outputs(&restored) == compiled);
}
