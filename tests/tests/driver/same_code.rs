//! A crate with nothing to transform gets the instructions that rustc gives it at one codegen unit.

use object::read::archive::ArchiveFile;
use object::{Object, ObjectSection, SectionKind};
use polyrustc_tests::{Build, Project, Record, stdout_of, tool};
use std::path::{Path, PathBuf};

/// The machine code of each function, sorted.
fn functions(rlib: &Path) -> Vec<Vec<u8>> {
    let bytes = std::fs::read(rlib).unwrap();
    let mut functions = Vec::new();
    for member in ArchiveFile::parse(&*bytes).unwrap().members() {
        let object = object::File::parse(member.unwrap().data(&*bytes).unwrap()).unwrap();
        let code = object.sections().filter(|section| section.kind() == SectionKind::Text && section.size() > 0);
        functions.extend(code.map(|section| section.data().unwrap().to_vec()));
    }
    assert!(!functions.is_empty());
    functions.sort();
    functions
}

pub fn of_library(build: &Build, name: &str) -> Vec<Vec<u8>> {
    functions(&rlib(build, name))
}

fn rlib(build: &Build, name: &str) -> PathBuf {
    let mut files = build.artifact("deps").read_dir().unwrap().map(|file| file.unwrap().path());
    let is_it = |path: &PathBuf| {
        path.to_str().unwrap().contains(&format!("/lib{name}-")) && path.extension().unwrap() == "rlib"
    };
    files.find(is_it).unwrap()
}

/// The source of a crate that is full of loops, none of them numeric.
fn regex_lite() -> PathBuf {
    let mut command = cargo_metadata::MetadataCommand::new();
    let options = ["--offline", "--filter-platform=x86_64-unknown-linux-gnu"].map(String::from);
    let metadata = command.current_dir(env!("CARGO_MANIFEST_DIR")).other_options(options).exec().unwrap();
    let package = metadata.packages.into_iter().find(|package| package.name == "regex-lite").unwrap();
    package.manifest_path.with_file_name("src/lib.rs").into()
}

#[track_caller]
fn check(flags: &str, variables: &[(&str, &str)]) {
    let (project, source) = (Project::empty(), regex_lite());
    let common =
        "--crate-type=lib --crate-name=it --edition=2021 --cfg=feature=\"std\" --cap-lints=allow -Cembed-bitcode=no";
    let arguments: Vec<_> = common.split(' ').chain(flags.split(' ')).chain([source.to_str().unwrap()]).collect();
    stdout_of(project.command("rustc").args(&arguments).args(["-Ccodegen-units=1", "-olibplain.rlib"]));
    stdout_of(project.command(tool("polyrustc")).arg("rustc").args(&arguments).envs(variables.iter().copied()));

    let record = Record::read(&project.path("it.poly.json")).unwrap();
    assert_eq!((&record.passed_through, &record.fallback, record.optimized().count()), (&None, &None, 0));
    let [ours, rustcs] = ["libit.rlib", "libplain.rlib"].map(|name| functions(&project.path(name)));
    let differing = ours.iter().filter(|function| !rustcs.contains(function)).count();
    assert!(ours == rustcs, "{differing} of {} functions differ; rustc has {}", ours.len(), rustcs.len());
}

#[test]
fn at_level_three_while_explaining() {
    check("-Copt-level=3 -Ctarget-cpu=x86-64-v3", &[("POLY_EXPLAIN", "all")]);
}

#[test]
fn at_level_two_with_debug_info_and_a_late_position() {
    check("-Copt-level=2 -g", &[("POLY_POSITION", "before-vectorizer")]);
}

#[test]
fn with_the_flags_that_do_not_travel_in_bitcode() {
    let flags = "-O -Cno-vectorize-loops -Cno-vectorize-slp -Cllvm-args=-inline-threshold=50 -Crelocation-model=static";
    check(flags, &[]);
}

#[test]
fn explaining_does_not_change_a_transformed_crate() {
    let project = crate::fixture::program_and_library("");
    let [explained, built] = ["on", "off"].map(|explain| {
        let build = project.wrapped().env("POLY_OPTIMIZE", "force").env("POLY_EXPLAIN", explain).build();
        assert_eq!(build.assert_optimized("column_sums").location.is_some(), explain == "on");
        of_library(&build, "sums")
    });
    assert!(explained == built);
}

#[test]
fn the_linker_can_drop_unused_functions_and_data() {
    let project = Project::program("fn main() { println!(\"{}\", texts::used()) }");
    project.package(".", "app", "[dependencies]\ntexts.path = \"texts\"").package("texts", "texts", "").write(
        "texts/src/lib.rs",
        "#[inline(never)] pub fn used() -> &'static str { \"text-in-use\" }
         #[inline(never)] pub fn unused() -> &'static [&'static str] { &[\"text-of-no-use\"] }
         pub static UNUSED: [u8; 16] = *b\"static-of-no-use\";",
    );
    let program = std::fs::read(project.wrapped().build().artifact("app")).unwrap();
    let program = String::from_utf8_lossy(&program);
    assert!(program.contains("text-in-use") && !program.contains("-of-no-use"));
}

/// Enough code for several parts, which share private functions, merged functions, literals, vtables and statics.
fn large_library() -> String {
    let mut source = String::from(
        "use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
        static CALLS: AtomicU64 = AtomicU64::new(0);
        #[inline(never)] fn show(value: &dyn std::fmt::Debug) -> u64 { format!(\"{value:?}\").len() as u64 }
        #[inline(never)] pub fn twin(x: u64) -> u64 { x.rotate_left(9) ^ 77 }
        #[inline(never)] pub fn other_twin(x: u64) -> u64 { x.rotate_left(9) ^ 77 }",
    );
    for index in 0..FUNCTIONS {
        let steps: String = (0..120)
            .map(|step| format!("x = (x ^ x >> 29).wrapping_mul({});", 1001 + index * 999 + step * 2))
            .collect();
        source += &format!(
            "#[inline(never)] fn f{index}(mut x: u64) -> u64 {{
                {steps} CALLS.fetch_add(1, Relaxed) ^ show(&(x, String::from(\"a shared text\"))) ^ twin(x) ^ other_twin(!x)
            }}"
        );
    }
    let calls: String = (0..FUNCTIONS).map(|index| format!("x = f{index}(x);")).collect();
    source + &format!("pub fn answer() -> u64 {{ let mut x = std::hint::black_box(1); {calls} x }}")
}

const FUNCTIONS: usize = 220;

#[test]
fn a_large_crate_is_compiled_in_parts_whatever_the_number_of_jobs() {
    let project = crate::fixture::program_and_library("");
    project.write("sums/src/lib.rs", large_library());
    let plain = project.plain().env("CARGO_PROFILE_RELEASE_DEBUG", "2").build();
    let [serial, parallel] = ["1", "3"].map(|jobs| {
        project.wrapped().run(&["clean"]);
        let cargo = project.wrapped().env("POLY_CACHE", "off").env("CARGO_BUILD_JOBS", jobs);
        let build = cargo.env("CARGO_PROFILE_RELEASE_DEBUG", "2").build();
        assert_eq!(build.run("app"), plain.run("app"));
        assert!(of_library(&build, "sums") == of_library(&plain, "sums"));
        let members = stdout_of(project.command("ar").arg("t").arg(rlib(&build, "sums")));
        assert!(members.matches(".rcgu.o").count() > 1, "{members}");
        std::fs::read(build.artifact("app")).unwrap()
    });
    assert!(serial == parallel);
}

#[test]
fn the_parts_of_a_large_program_share_its_thread_locals_and_debugger_scripts() {
    let source =
        large_library().replace("CALLS.fetch_add(1, Relaxed)", "LAST.replace(x) ^ CALLS.fetch_add(1, Relaxed)");
    let project = Project::program(&format!(
        "{source} thread_local!(static LAST: std::cell::Cell<u64> = const {{ std::cell::Cell::new(0) }});
        fn main() {{ println!(\"{{}}\", answer()) }}"
    ));
    let build = project.wrapped().env("CARGO_PROFILE_RELEASE_DEBUG", "1").build();
    assert_eq!(build.run("app"), project.plain().env("CARGO_PROFILE_RELEASE_OPT_LEVEL", "0").build().run("app"));
}
