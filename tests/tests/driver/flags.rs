//! What is left to plain rustc keeps working, and its record says why.

use crate::fixture::{self, answer_line, assert_mentions};
use polyrustc_tests::{Project, Record, stdout_of, tool};

/// Compiles the program, which must then work, and gives the reason for passing it through.
#[track_caller]
fn reason_with(project: &Project, flags: &[&str]) -> String {
    stdout_of(project.command(tool("polyrustc")).args(["rustc", "-O", "--edition=2024", "src/main.rs"]).args(flags));
    assert_eq!(stdout_of(&mut project.command(project.path("main"))), answer_line());
    Record::read(&project.path("main.poly.json")).unwrap().passed_through.expect("the crate was intercepted")
}

fn has_file(project: &Project, ending: &str) -> bool {
    project.path("").read_dir().unwrap().any(|file| file.unwrap().file_name().to_string_lossy().ends_with(ending))
}

#[test]
fn flags_with_outputs_of_their_own_still_give_them() {
    for (flag, output) in [
        ("-Cinstrument-coverage", ".profraw"),
        ("-Cprofile-generate=.", ".profraw"),
        ("-Csplit-debuginfo=packed", ".dwp"),
        ("-Csave-temps", ".bc"),
    ] {
        let project = fixture::program();
        assert_mentions(&reason_with(&project, &[flag, "-g"]), &[flag[2..].split('=').next().unwrap()]);
        assert!(has_file(&project, output), "{flag}");
    }
}

#[test]
fn assembly_output_is_optimized() {
    let project = fixture::program();
    assert_mentions(&reason_with(&project, &["--emit=link,asm"]), &["--emit=asm"]);
    assert!(!std::fs::read_to_string(project.path("main.s")).unwrap().contains("spec_next"));
}

#[test]
fn flags_that_change_the_pipeline_pass_through() {
    let project = fixture::program();
    for key in ["passes=dce", "no-prepopulate-passes", "remark=inline", "linker-plugin-lto"] {
        assert_mentions(&reason_with(&project, &["-C", key]), &[key.split('=').next().unwrap()]);
    }
}

#[test]
fn the_manual_places_every_codegen_flag() {
    let (help, manual) =
        (stdout_of(Project::empty().command("rustc").arg("-Chelp")), include_str!("../../../docs/guarantees.md"));
    let keys = help.lines().filter_map(|line| line.trim().strip_prefix("-C")?.trim().split_once("=val"));
    let missing: Vec<_> =
        keys.map(|(key, _)| key).filter(|key| *key != "help" && !manual.contains(&format!("`{key}`"))).collect();
    assert!(missing.is_empty(), "{missing:?}");
}

#[test]
fn debug_check_clippy_and_doc_builds_are_left_alone() {
    let project = fixture::program_and_library("");
    for command in [&["build"][..], &["check", "--release"], &["clippy", "--release"], &["doc", "--release"]] {
        let build = project.wrapped().env("POLY_OPTIMIZE", "force").run(command);
        assert!(build.log.iter().all(|entry| !entry.is_optimizing), "{command:?}");
    }
    assert_eq!(stdout_of(&mut project.command(project.path("target/debug/app"))), answer_line());
    project.write("sums/src/lib.rs", "pub fn answer() -> u64 { return 1; }");
    assert_mentions(&project.wrapped().run(&["clippy", "--release"]).stderr, &["needless_return"]);
}
