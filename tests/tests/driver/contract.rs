//! What cargo expects of a wrapper, and what a rebuild costs.

use crate::fixture::{self, answer_line, assert_mentions};
use polyrustc_tests::{Project, Record, Source, stdout_of, tool};
use std::fs;
use std::io::Write;

#[test]
fn turning_the_wrapper_on_rebuilds_once() {
    let project = fixture::program_and_library("");
    project.wrapped().env("RUSTC_WRAPPER", "").build();
    assert_eq!(project.wrapped().build().compiled(), ["app", "sums"]);
    assert!(project.wrapped().build().compiled().is_empty());
}

#[test]
fn a_rebuild_after_clean_runs_no_optimizer_and_gives_the_same_bytes() {
    let project = fixture::program_and_library("");
    let build = |cache| {
        project.wrapped().run(&["clean"]);
        let build = project.wrapped().env("POLY_OPTIMIZE", "force").env("POLY_CACHE", cache).build();
        build.assert_optimized("column_sums");
        let compiled = build.log.iter().filter(|entry| entry.served == Source::Compiled).count();
        (compiled, fs::read(build.artifact("app")).unwrap())
    };
    let [cold, warm, uncached] = ["on", "on", "off"].map(build);
    assert_eq!([cold.0, warm.0, uncached.0], [2, 0, 2]);
    assert!(cold.1 == warm.1 && cold.1 == uncached.1);
}

#[test]
fn the_bitcode_cache_serves_an_edited_comment_and_no_other_back_end_flag() {
    let main = "fn main() { println!(\"{}\", std::env::args().count()) }\n";
    let project = Project::program(main);
    let served = |flag: &str| {
        let log = tempfile::NamedTempFile::new().unwrap();
        let mut command = project.command(tool("polyrustc"));
        stdout_of(command.args(["rustc", "-O", "--edition=2024", "src/main.rs", flag]).env("POLY_LOG", log.path()));
        polyrustc_tests::LogEntry::read_all(log.path()).unwrap()[0].served
    };
    assert_eq!(served("-Awarnings"), Source::Compiled);
    project.write("src/main.rs", format!("{main}// A comment.\n"));
    assert_eq!(served("-Awarnings"), Source::BitcodeCache);
    for flag in ["-Cno-vectorize-loops", "-Cllvm-args=-unroll-runtime=false", "-Ctarget-cpu=x86-64-v2"] {
        assert_eq!(served(flag), Source::Compiled, "{flag}");
    }
}

/// `app` uses `sums`, which uses `texts`, whose bitcode is large enough to be worth putting off.
fn chain_of_three() -> Project {
    let project = fixture::program_and_library("[dependencies]\ntexts.path = \"../texts\"");
    let text = "polyhedra ".repeat(15_000);
    project.package("texts", "texts", "").write("texts/src/lib.rs", format!("pub static TEXT: &str = {text:?};"));
    project
}

#[test]
fn a_small_library_lets_its_dependants_go_first() {
    let project = chain_of_three();
    let build = fixture::forced(&project).env("CARGO_BUILD_JOBS", "1").build();
    fixture::check(&build);
    let finished: Vec<_> = build.log.iter().map(|entry| &entry.record.name).collect();
    assert_eq!(finished, ["sums", "texts", "app"]);
}

#[test]
fn a_library_that_has_given_way_ends_though_its_dependant_fails() {
    let project = chain_of_three();
    project.write("sums/src/lib.rs", "pub fn answer() -> u64 { missing() }");
    assert_mentions(&project.wrapped().env("CARGO_BUILD_JOBS", "1").build_error(), &["cannot find function `missing`"]);
}

#[test]
fn a_library_lends_its_token_while_it_waits_for_a_dependencys_accessors() {
    let project = Project::empty();
    project.write("inner.rs", "pub static ONE: u64 = 1;").write("outer.rs", "pub static ONE: &u64 = &inner::ONE;");
    let library = |source| {
        let mut command = project.command(tool("polyrustc"));
        command.args(["rustc", "-O", "--edition=2024", "--crate-type=rlib", source]);
        command
    };
    stdout_of(&mut library("inner.rs"));
    let accessors = fs::File::open(project.path("libinner.poly.bc")).unwrap();
    accessors.lock().unwrap();

    stdout_of(project.command("mkfifo").arg("tokens"));
    let mut tokens = fs::File::options().read(true).write(true).open(project.path("tokens")).unwrap();
    let mut outer = library("outer.rs");
    outer.arg("--extern=inner=libinner.rlib").env("CARGO_MAKEFLAGS", "--jobserver-auth=fifo:tokens");
    let mut outer = outer.spawn().unwrap();
    let lent = stdout_of(project.command("timeout").args(["60", "head", "--bytes=1", "tokens"]));
    assert_eq!(outer.try_wait().unwrap(), None);
    drop(accessors);
    tokens.write_all(lent.as_bytes()).unwrap();
    assert!(outer.wait().unwrap().success());
    assert_eq!(Record::read(&project.path("outer.poly.json")).unwrap().fallback, None);
}

#[test]
fn diagnostics_and_exit_codes_are_rustcs() {
    let project = Project::empty();
    for source in ["fn main() { let unused = 1; }", "fn main() { 1 }", "fn main( {"] {
        project.write("main.rs", source);
        let plain = project.command("rustc").args(["-O", "main.rs"]).output().unwrap();
        let wrapped = project.command(tool("polyrustc")).args(["rustc", "-O", "main.rs"]).output().unwrap();
        assert_eq!(wrapped, plain);
    }
}

#[test]
fn a_link_error_names_the_users_linker() {
    let project = Project::program("unsafe extern \"C\" { safe fn nowhere(); } fn main() { nowhere() }");
    assert_mentions(&project.wrapped().build_error(), &["linking with `cc` failed", "nowhere"]);
    let project = fixture::program();
    let error = project.wrapped().env("RUSTFLAGS", "-Clinker=no-such-gcc").build_error();
    assert_mentions(&error, &["linker `no-such-gcc` not found"]);
}

#[test]
fn command_lines_that_need_a_file_reach_rustc_and_the_linker() {
    let project = fixture::program();
    // One argument above the kernel's limit of 128 KiB makes rustc use a file for the linker.
    let long = format!("-Clink-arg=-Wl{}", ",-O1".repeat(40_000));
    project.write("arguments", ["-O", "--edition=2024", "src/main.rs", "--out-dir", "out dir", &long].join("\r\n"));
    fixture::write_script(&project, "bin/cc", r#"grep -v ,-O1, "${1#@}" > short; exec cc @short"#);
    stdout_of(project.command(tool("polyrustc")).args(["rustc", "@arguments", "-Clinker=bin/cc"]));
    assert_eq!(stdout_of(&mut project.command(project.path("out dir/main"))), answer_line());
    let record = Record::read(&project.path("out dir/main.poly.json")).unwrap();
    assert_eq!((record.passed_through, record.fallback), (None, None));
}
