//! Variables and tables: what wins, what is rebuilt, and what a mistake says.

use crate::fixture::{self, KERNEL, assert_mentions};
use polyrustc_tests::{Build, Project};

/// The members `one` and `two` each have a kernel.
fn workspace(table: &str) -> Project {
    let project = Project::empty();
    project.write("Cargo.toml", format!("[workspace]\nresolver = \"3\"\nmembers = [\"one\", \"two\"]\n{table}"));
    for name in ["one", "two"] {
        project.package(name, name, "").write(&format!("{name}/src/lib.rs"), KERNEL);
    }
    project
}

const FORCE: &str = "[workspace.metadata.poly]\noptimize = \"force\"\n";

fn optimized_kernels<'a>(build: &'a Build) -> Vec<&'a str> {
    let mut crates: Vec<_> =
        build.optimized().iter().filter_map(|nest| nest.function.strip_suffix("::column_sums")).collect();
    crates.sort_unstable();
    crates
}

#[test]
fn a_package_wins_over_its_workspace_and_a_variable_over_both() {
    let project = workspace(FORCE);
    assert_eq!(optimized_kernels(&project.wrapped().build()), ["one", "two"]);

    project.package("two", "two", "[package.metadata.poly]\noptimize = \"off\"");
    let build = project.wrapped().build();
    assert_eq!((build.compiled(), optimized_kernels(&build)), (vec!["two"], vec![]));

    let forced = || project.wrapped().env("POLY_OPTIMIZE", "force").build();
    assert_eq!(optimized_kernels(&forced()), ["one", "two"]);
    assert!(forced().compiled().is_empty());
}

#[test]
fn a_variable_rebuilds_only_what_it_governs() {
    let project = workspace("[profile.release.package.one]\nopt-level = 1");
    project.wrapped().build();
    assert_eq!(project.wrapped().env("POLY_FLOAT", "fast").build().compiled(), ["two"]);
}

#[test]
fn the_wrapper_and_its_variables_can_be_kept_in_cargos_configuration() {
    let project = workspace("");
    let wrapper = polyrustc_tests::tool("polyrustc");
    let build = |float| {
        project.write(".cargo/config.toml", format!("build.rustc-wrapper = {wrapper:?}\nenv.POLY_FLOAT = {float:?}"));
        let output = project.command("cargo").args(["build", "--release"]).output().unwrap();
        String::from_utf8_lossy(&output.stderr).matches("Compiling").count()
    };
    assert_eq!(["fast", "fast", "exact"].map(build), [2, 0, 2]);
}

#[test]
fn skip_takes_crates_modules_and_functions() {
    let project = workspace(&format!("{FORCE}skip = [\"on*\", \"two::slow\", \"*::other::column_*\"]"));
    project.write("two/src/lib.rs", format!("{KERNEL}pub mod slow {{ {KERNEL} }} pub mod other {{ {KERNEL} }}"));
    let build = project.wrapped().build();
    assert_eq!(optimized_kernels(&build), ["two"]);
    assert_mentions(build.entry("one").record.passed_through.as_ref().unwrap(), &["skip"]);
}

#[test]
fn a_downloaded_crates_table_is_ignored() {
    let project = Project::program("fn main() { sums::answer(); }");
    project.package(".", "app", "[dependencies]\nsums = \"0.1\"");
    project.package("vendor/sums", "sums", "[package.metadata.poly]\noptimize = \"nonsense\"");
    project.write("vendor/sums/src/lib.rs", KERNEL).write("vendor/sums/.cargo-checksum.json", r#"{"files":{}}"#);
    project.write(".cargo/config.toml", "source.crates-io.replace-with = \"here\"\nsource.here.directory = \"vendor\"");
    assert!(project.wrapped().build().entry("sums").record.downloaded);
    project.wrapped().env("POLY_OPTIMIZE", "force").build().assert_optimized("sums::column_sums");
}

#[test]
fn a_mistake_names_the_key_and_the_choices() {
    let project = fixture::program();
    for (variable, value, expected) in [
        ("POLY_POSITION", "late", "`early`, `after-loopopt`, `before-vectorizer`"),
        ("POLY_PARALLEL", "1", "`off`, `on`"),
        ("POLY_CLEANUP", "instcombine,nonsense", "`default`, `none`, `full`"),
    ] {
        let error = project.wrapped().env(variable, value).build_error();
        assert_mentions(&error, &[variable, value, expected]);
        assert!(!error.contains("linking with"), "{error}");
    }
    assert_mentions(&project.wrapped().env("POLY_SCHEDULES", "nowhere").build_error(), &["schedules", "nowhere"]);
    for (line, expected) in [
        ("expand = \"most\"", ["`expand`", "`maximal`"]),
        ("positon = \"early\"", ["`positon`", "`position`"]),
        ("skip = [1]", ["`skip`", "a string"]),
    ] {
        project.package(".", "app", &format!("[package.metadata.poly]\r\n{line}\r\n"));
        let error = project.wrapped().build_error();
        assert_mentions(&error, &expected);
        assert_mentions(&error, &["[package.metadata.poly]", "Cargo.toml"]);
    }
}
