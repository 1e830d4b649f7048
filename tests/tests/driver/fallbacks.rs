//! The optimizer is never the reason that a build fails.

use crate::fixture::{self, answer_line, assert_mentions, write_script};
use polyrustc_tests::{Cargo, Project, Source, stdout_of, tool};

/// `app` depends on `middle`, which cargo starts while `sums` is still being compiled.
fn pipelined_project() -> Project {
    let project = fixture::program_and_library("");
    project.package(".", "app", "[dependencies]\nsums = { path = \"middle\", package = \"middle\" }\n[workspace]");
    project.package("middle", "middle", "[dependencies]\nsums.path = \"../sums\"");
    project.write("middle/src/lib.rs", "#[inline(never)] pub fn answer() -> u64 { sums::answer() }");
    project.write("sums/src/lib.rs", format!("{}fn unused_function() {{}}", fixture::KERNEL));
    project
}

/// Copies the tool into the project, without its back end.
fn install(project: &Project) {
    stdout_of(project.command("install").args(["-D", "-t", "tool"]).args([tool("polyrustc"), tool("cargo-poly")]));
}

/// While the file `deadly` exists, the back end is killed on each job that matches `condition`, once `middle` has
/// written its metadata.
fn install_with_dying_back_end(project: &Project, condition: &str) {
    install(project);
    let (root, real) = (project.path(""), tool("polyrustc-codegen"));
    let script = format!(
        r#"if [ -d "$1" ] && [ -e "{root}/deadly" ] && {condition}; then
            for _ in $(seq 600); do [ -e "{root}"/target/release/deps/libmiddle-*.rmeta ] && kill -9 $$; sleep 0.1; done
        fi
        exec "{real}" "$@""#,
        root = root.display(),
        real = real.display(),
    );
    write_script(project, "tool/polyrustc-codegen", &script);
    project.write("deadly", "");
}

fn with_installed(project: &Project) -> Cargo<'_> {
    let cargo = project.wrapped().env("RUSTC_WRAPPER", project.path("tool/polyrustc"));
    cargo.env("POLY_OPTIMIZE", "force").env("CARGO_BUILD_JOBS", "2")
}

#[test]
fn killing_the_optimizer_after_dependants_started_gives_a_right_program_and_caches_nothing() {
    let project = pipelined_project();
    install_with_dying_back_end(
        &project,
        r#"grep -q '"force"' "$1/request.json" && grep -q column_sums "$1/request-0""#,
    );
    let build = with_installed(&project).allow_fallback().build();
    assert_eq!(build.run("app"), answer_line());
    assert_mentions(build.entry("sums").record.fallback.as_ref().unwrap(), &["SIGKILL"]);
    assert_mentions(&stdout_of(&mut project.poly(&["explain"])), &["`sums` went on without", "SIGKILL"]);

    std::fs::remove_file(project.path("deadly")).unwrap();
    std::fs::remove_dir_all(project.path("target")).unwrap();
    let build = with_installed(&project).build();
    assert_eq!(build.entry("sums").served, Source::Compiled);
    build.assert_optimized("column_sums");
}

#[test]
fn a_back_end_that_always_dies_leaves_the_crates_to_rustc_and_warnings_come_once() {
    let project = pipelined_project();
    install_with_dying_back_end(&project, "true");
    let build = with_installed(&project).allow_fallback().build();
    assert_eq!(build.run("app"), answer_line());
    assert!(build.log.iter().all(|entry| entry.record.fallback.is_some()));
    assert_eq!(build.stderr.matches("`unused_function` is never used").count(), 1, "{}", build.stderr);
    assert!(!build.stderr.contains("error"), "{}", build.stderr);
}

#[test]
fn a_missing_back_end_is_reported_once_and_by_the_doctor() {
    let project = pipelined_project();
    install(&project);
    let build = with_installed(&project).build();
    assert_eq!(build.run("app"), answer_line());
    assert_eq!(build.stderr.matches("only caching").count(), 1, "{}", build.stderr);
    let doctor = project.command(project.path("tool/cargo-poly")).arg("doctor").output().unwrap();
    assert_eq!(doctor.status.code(), Some(101));
    assert_mentions(&String::from_utf8_lossy(&doctor.stdout), &["polyrustc-codegen is missing"]);
}

#[test]
fn an_unknown_llvm_is_cached_only() {
    let project = fixture::program();
    let body = r#"if [ "$1" = -vV ]; then rustc -vV | sed 's/^LLVM version: .*/LLVM version: 99.0.0/'; else exec rustc "$@"; fi"#;
    write_script(&project, "bin/rustc", body);
    let build = project.wrapped().env("RUSTC", project.path("bin/rustc")).build();
    assert_eq!(build.run("app"), answer_line());
    assert_mentions(&build.stderr, &["LLVM 99.0.0", "cargo poly doctor"]);
    let doctor = project.poly(&["doctor"]).env("RUSTC", project.path("bin/rustc")).output().unwrap();
    assert_mentions(&String::from_utf8_lossy(&doctor.stdout), &["LLVM 99.0.0", "rustup"]);
}

#[test]
fn bad_inline_assembly_gets_rustcs_diagnostic() {
    let project = fixture::program_and_library("");
    let bad = "pub fn answer() -> u64 {\n    unsafe { std::arch::asm!(\"frobnicate\") };\n    1\n}";
    project.write("sums/src/lib.rs", bad);
    assert_mentions(&project.wrapped().build_error(), &["invalid instruction mnemonic", "sums/src/lib.rs:2"]);
    project.write("sums/src/lib.rs", "").write("src/main.rs", format!("{bad} fn main() {{ answer(); }}"));
    let error = project.wrapped().build_error();
    assert_mentions(&error, &["invalid instruction mnemonic", "src/main.rs:2"]);
    assert!(!error.contains("linking with"), "{error}");
}
