//! What reaches a program without passing through rustc's front end.

use super::*;

const CALLER: &str = "unsafe extern \"C\" { pub safe fn number() -> i32; }";

fn write_archive(project: &Project, folder: &str, number: u32) {
    project.write(&format!("{folder}/number.c"), format!("int number(void) {{ return {number}; }}"));
    let script = "cc -c -fPIC number.c && rm -f libnumber.a && ar crs libnumber.a number.o";
    stdout_of(project.command("sh").args(["-c", script]).current_dir(project.path(folder)));
}

fn build_script(instructions: &[String]) -> String {
    let lines: String = instructions.iter().map(|line| format!("println!(\"cargo::{line}\");")).collect();
    format!("fn main() {{ {lines} }}")
}

#[test]
fn c_code_bundled_in_an_indirect_dependency_reaches_the_program() {
    for lto in ["false", "true"] {
        let project =
            program_and_library("fn main() { print!(\"{}\", part::get()) }", "pub fn get() -> i32 { x::number() }");
        project.package("part", "part", "[dependencies]\nx = { path = \"../x\" }");
        let search = format!("rustc-link-search=native={}", project.path("c").display());
        project.package("x", "x", "").write("x/src/lib.rs", CALLER);
        project.write("x/build.rs", build_script(&[search, "rustc-link-lib=static=number".into()]));
        let build = |number| {
            write_archive(&project, "c", number);
            afresh(&project).env("CARGO_PROFILE_RELEASE_LTO", lto).build()
        };
        build(1);
        let changed = build(2);
        assert_eq!((hits(&changed), changed.run("app").as_str()), (vec!["build_script_build", "part"], "2"));
        let back = build(1);
        assert_eq!((hits(&back).len(), back.run("app").as_str()), (4, "1"));
    }
}

#[test]
fn a_library_that_the_linker_finds_is_an_input_and_so_is_one_that_shadows_it() {
    for flags in ["", "-Clinker-features=-lld"] {
        let project = Project::program(&format!("{CALLER} fn main() {{ print!(\"{{}}\", number()) }}"));
        let search = |folder| format!("rustc-link-search=native={}", project.path(folder).display());
        project.write("build.rs", build_script(&[search("first"), search("second"), "rustc-link-lib=number".into()]));
        for (folder, number) in [("second", 1), ("second", 2), ("first", 3)] {
            write_archive(&project, folder, number);
            assert_eq!(afresh(&project).env("RUSTFLAGS", flags).build().run("app"), number.to_string());
        }
        assert_eq!(hits(&afresh(&project).env("RUSTFLAGS", flags).build()), ["app", "build_script_build"]);
    }
}

#[test]
fn a_linker_script_and_what_it_includes_are_inputs() {
    let main = "unsafe extern \"C\" { safe static PLACE: u8; } static AT: &u8 = &PLACE;
        fn main() { print!(\"{:p}\", *std::hint::black_box(&AT)) }";
    let project = Project::program(main);
    project.write("outer.ld", "INCLUDE inner.ld");
    let build = || afresh(&project).env("RUSTFLAGS", "-Clink-arg=outer.ld -Crelocation-model=static").build();
    for address in ["0x10", "0x20"] {
        project.write("inner.ld", format!("PLACE = {address};"));
        assert_eq!(build().run("app"), address);
    }
    assert_eq!(hits(&build()), ["app"]);
}

#[test]
fn a_linker_that_is_a_script_is_not_trusted() {
    use std::os::unix::fs::PermissionsExt;
    let project = two_crates();
    project.write("my-cc", "#!/bin/sh\nexec cc \"$@\"\n");
    fs::set_permissions(project.path("my-cc"), fs::Permissions::from_mode(0o755)).unwrap();
    let build = || afresh(&project).env("CARGO_TARGET_X86_64_UNKNOWN_LINUX_GNU_LINKER", project.path("my-cc")).build();
    build();
    assert_eq!(hits(&build()), ["part"]);
    assert_contains(&cache_command(&project, &["why"]), "is a script");
}
