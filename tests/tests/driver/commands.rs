//! `cargo poly`.

use crate::fixture::{self, KERNEL, answer_line, assert_mentions};
use polyrustc_tests::{Project, stdout_of};
use std::fs;
use std::process::Command;

fn forced(project: &Project, arguments: &[&str]) -> Command {
    let mut command = project.poly(arguments);
    command.env("POLY_OPTIMIZE", "force");
    command
}

/// The exit code and the standard error.
fn outcome(command: &mut Command) -> (i32, String) {
    let output = command.output().unwrap();
    (output.status.code().unwrap(), String::from_utf8(output.stderr).unwrap())
}

#[test]
fn run_passes_on_arguments_and_the_exit_code_and_ends_with_a_summary() {
    let project = fixture::program();
    project.write(
        "src/main.rs",
        "mod kernel;\nfn main() { kernel::answer(); std::process::exit(std::env::args().count() as i32) }",
    );
    let (code, messages) = outcome(&mut forced(&project, &["run", "--release", "--", "--help", "b"]));
    let summary = messages.lines().last().unwrap().trim();
    assert_eq!(code, 3);
    assert!(summary.starts_with("Optimized ") && !summary.starts_with("Optimized 0"), "{messages}");
    assert!(summary.ends_with("0 of 1 crate from the cache"), "{messages}");

    project.wrapped().run(&["clean"]);
    assert_mentions(&outcome(&mut forced(&project, &["build", "--release"])).1, &["1 of 1 crate from the cache"]);
    assert_eq!(outcome(&mut forced(&project, &["build", "--release", "-q"])), (0, String::new()));
    assert_eq!(outcome(&mut project.poly(&["frobnicate"])).0, 1);
}

#[test]
fn explain_shows_each_nest_at_its_line_with_its_counts() {
    let project = fixture::program_and_library("");
    let noisy = "pub fn noisy(n: usize) {\r\n    for é in 0..n {\r\n        for j in 0..n {\r\n            println!(\"{}\", é * j);\r\n        }\r\n    }\r\n}";
    project
        .write("sums/src/noisy.rs", format!("\u{feff}{noisy}"))
        .write("sums/src/lib.rs", format!("{KERNEL}pub mod noisy;"));
    let build = fixture::forced(&project).build();
    stdout_of(build.command("app").env("POLY_COUNTS", project.path("counts")));

    let text = stdout_of(&mut forced(&project, &["explain", "--counts", "counts", "--structure"]));
    let optimized =
        ["optimized: nest of 2 loops in `sums::column_sums`", "--> sums/src/lib.rs:7", "for column in 0..columns"];
    assert_mentions(&text, &optimized);
    assert_mentions(&text, &["guard:", "loops:", "1 call, all on the fast path"]);
    assert_mentions(&text, &["not optimized", "sums::noisy::noisy", "--> sums/src/noisy.rs:", "because:"]);

    let json = stdout_of(&mut forced(&project, &["explain", "--json", "column_sums", "--counts", "counts"]));
    let json: serde_json::Value = serde_json::from_str(&json).unwrap();
    let ([record], nests) = (&json.as_array().unwrap()[..], &json[0]["nests"]) else { panic!("{json}") };
    assert_eq!(record["name"], "sums");
    assert_eq!((&nests[0]["outcome"]["result"], &nests[0]["runs"]["fast"]), (&"optimized".into(), &1.into()));
    assert!(fixture::forced(&project).build().compiled().is_empty());
}

#[test]
fn explain_offers_the_ir_and_the_dependence_graph() {
    let project = fixture::program();
    assert_mentions(&stdout_of(&mut forced(&project, &["explain", "column_sums", "--dot"])), &["digraph", "->"]);
    let stages = stdout_of(&mut forced(&project, &["explain", "column_sums", "--ir"]));
    assert!(stages.lines().count() > 1, "{stages}");
    for stage in stages.lines() {
        assert_mentions(&stdout_of(&mut forced(&project, &["explain", "column_sums", "--ir", stage])), &["define "]);
    }
    let (code, error) = outcome(&mut forced(&project, &["explain", "--ir", "nonsense"]));
    assert_eq!(code, 101);
    assert_mentions(&error, &["`nonsense`", stages.lines().next().unwrap()]);
}

#[test]
fn explain_says_why_a_crate_was_left_to_rustc() {
    let project = fixture::program_and_library("[package.metadata.poly]\noptimize = \"off\"");
    let text = stdout_of(project.poly(&["explain"]).env("RUSTFLAGS", "-Cremark=none"));
    assert_mentions(&text, &["`app` was compiled by plain rustc", "`-C remark`", "`optimize` is `off`"]);
}

#[test]
fn exported_schedules_are_checked_used_and_never_overwritten() {
    let project = fixture::program();
    stdout_of(&mut forced(&project, &["schedule", "export", "column_sums"]));
    let file = project.path("schedules").read_dir().unwrap().next().unwrap().unwrap().path();
    let (name, text) = (file.file_name().unwrap().to_str().unwrap(), fs::read_to_string(&file).unwrap());

    fs::write(&file, format!("\u{feff}{}", text.replace('\n', "\r\n"))).unwrap();
    let (code, messages) = outcome(&mut forced(&project, &["schedule", "check"]));
    assert!(code == 0 && messages.contains(&format!("Legal schedules/{name}")), "{messages}");
    let with_schedules = || project.wrapped().env("POLY_SCHEDULES", "schedules");
    let build = with_schedules().build();
    build.assert_optimized("column_sums");
    assert_eq!(build.run("app"), answer_line());
    assert!(with_schedules().build().compiled().is_empty());

    fs::write(&file, "{").unwrap();
    assert_mentions(&with_schedules().build_error(), &[name]);
    assert_mentions(&outcome(&mut forced(&project, &["schedule", "export", "column_sums"])).1, &["kept", "--force"]);
    assert_eq!(fs::read_to_string(&file).unwrap(), "{");

    fs::write(&file, &text).unwrap();
    project.write("src/kernel.rs", KERNEL.replace("column_sums", "renamed"));
    let (code, error) = outcome(&mut forced(&project, &["schedule", "check"]));
    assert_eq!(code, 101);
    assert_mentions(&error, &[name, "stale"]);
}

#[test]
fn the_doctor_passes_a_sound_set_up_and_finds_a_bad_table() {
    let project = fixture::program();
    assert_mentions(&stdout_of(&mut project.poly(&["doctor"])), &["LLVM", "linker", "trial build"]);
    project.package(".", "app", "[package.metadata.poly]\nfloat = \"sloppy\"");
    let output = project.poly(&["doctor"]).output().unwrap();
    assert_eq!(output.status.code(), Some(101));
    assert_mentions(&String::from_utf8_lossy(&output.stdout), &["sloppy", "`exact`"]);
}
