//! Hits from another checkout.

use super::*;

const GENERATOR: &str = r#"fn main() {
    std::fs::copy("template", std::env::var("OUT_DIR").unwrap() + "/made.rs").unwrap();
}"#;
const INCLUDE: &str = "include!(concat!(env!(\"OUT_DIR\"), \"/made.rs\"));";

fn copy_of(original: &Project) -> Project {
    let copy = Project::empty();
    for file in files_under(&original.path("")) {
        let name = file.strip_prefix(original.path("")).unwrap().to_str().unwrap();
        if !name.starts_with("target") {
            copy.write(name, fs::read(&file).unwrap());
        }
    }
    copy
}

fn sharing<'a>(project: &'a Project, cache_of: &Project) -> Cargo<'a> {
    project.wrapped().env("POLY_CACHE_DIR", cache_of.cache_dir())
}

fn with_generated_library(main: &str, template: &str) -> Project {
    let project = program_and_library(main, INCLUDE);
    project.write("part/build.rs", GENERATOR).write("part/template", template);
    project
}

#[test]
fn another_checkout_hits_and_owes_nothing_to_the_first() {
    let declarations = "#[doc(hidden)]\n#[allow(unused)]\npub const N: u8 = 1;";
    let first = with_generated_library("fn main() { print!(\"{}\", part::N) }", declarations);
    let second = copy_of(&first);
    first.wrapped().env("CARGO_PROFILE_RELEASE_DEBUG", "true").build();
    fs::remove_dir_all(first.path("")).unwrap();

    let build = || sharing(&second, &first).env("CARGO_PROFILE_RELEASE_DEBUG", "true").build();
    let moved = build();
    assert_eq!((hits(&moved), moved.run("app").as_str()), (vec!["app", "build_script_build", "part"], "1"));
    let old_place = first.path("").display().to_string().replace("my project/", "");
    let dep_infos =
        files_under(&second.path("target")).into_iter().filter(|file| file.extension() == Some("d".as_ref()));
    assert_eq!(dep_infos.filter(|file| holds(file, &old_place)).collect::<Vec<_>>(), [""; 0].map(PathBuf::from));
    assert_eq!(build().compiled(), [""; 0]);
    second.write("part/template", "pub const N: u8 = 2;");
    assert_eq!(build().run("app"), "2");
}

#[test]
fn a_path_that_the_program_can_see_is_always_its_own() {
    let cases = [
        // Only in the library's metadata.
        program_and_library(
            "fn main() { print!(\"{}\", part::P) }",
            "pub const P: &str = env!(\"CARGO_MANIFEST_DIR\");",
        ),
        with_generated_library(
            "fn main() { print!(\"{}\", part::place()) }",
            "pub fn place() -> &'static str { file!() }",
        ),
        // Only in the dependant's instance of a generic function.
        with_generated_library(
            "fn main() { print!(\"{}\", part::place::<u8>()) }",
            "pub fn place<T>() -> &'static str { std::panic::Location::caller().file() }",
        ),
    ];
    for first in cases {
        let second = copy_of(&first);
        assert!(Path::new(&first.wrapped().build().run("app")).starts_with(first.path("")));
        assert!(Path::new(&sharing(&second, &first).build().run("app")).starts_with(second.path("")));
        assert_contains(&cache_command(&first, &["why", "rlib of part"]), "the build's path");
        assert!(hits(&afresh(&first).build()).contains(&"app"));
    }
}

#[test]
fn a_restored_library_hands_on_relative_locations() {
    let library = "pub fn place<T>() -> &'static str { std::panic::Location::caller().file() }";
    let first = program_and_library("fn main() {}", library);
    let second = copy_of(&first);
    first.wrapped().build();
    let build =
        sharing(second.write("src/main.rs", "fn main() { print!(\"{}\", part::place::<u8>()) }"), &first).build();
    assert_eq!((hits(&build), build.run("app").as_str()), (vec!["part"], "part/src/lib.rs"));
}

#[test]
fn a_remapped_path_hits_anywhere() {
    let main = "fn main() { print!(\"{}\", part::place()) }";
    let first = with_generated_library(main, "pub fn place() -> &'static str { file!() }");
    let second = copy_of(&first);
    let [_, build] = [&first, &second].map(|project| {
        let remap = format!("--remap-path-prefix={}=/source/", project.path("").display());
        sharing(project, &first).env("CARGO_ENCODED_RUSTFLAGS", remap).build()
    });
    assert_eq!(hits(&build), ["app", "build_script_build", "part"]);
    assert!(build.run("app").starts_with("/source/target/"));
}

#[test]
fn a_path_that_is_spelled_out_does_not_move() {
    let first = Project::empty();
    let main = format!("fn main() {{ print!(include_str!({:?})) }}", first.path("word"));
    first.package(".", "app", "").write("src/main.rs", main).write("word", "one");
    let second = copy_of(&first);
    first.wrapped().build();
    assert_eq!(sharing(&second, first.write("word", "two")).build().run("app"), "two");
}
