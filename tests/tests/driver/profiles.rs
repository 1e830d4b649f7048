//! Each profile setting and codegen flag that our back end honours.

use crate::fixture::{self, KERNEL, answer_line, check, forced, run_on_fast_path};
use polyrustc_tests::{Project, stdout_of};

/// A kernel in a library and another in the program.
fn two_kernels() -> Project {
    let project = fixture::program_and_library("");
    let main =
        "mod kernel;\nfn main() { assert_eq!(sums::answer(), kernel::answer()); println!(\"{}\", sums::answer()) }";
    project.write("src/kernel.rs", KERNEL).write("src/main.rs", main);
    project
}

#[track_caller]
fn check_with(profile: &[(&str, &str)], flags: &str) {
    let project = two_kernels();
    let cargo = forced(&project).env("RUSTFLAGS", flags);
    let build = profile
        .iter()
        .fold(cargo, |cargo, (key, value)| cargo.env(&format!("CARGO_PROFILE_RELEASE_{key}"), value))
        .build();
    build.assert_optimized("sums::column_sums");
    build.assert_optimized("app::kernel::column_sums");
    check(&build);
}

#[test]
fn lto_off_at_level_two_with_overflow_checks() {
    check_with(&[("LTO", "off"), ("OPT_LEVEL", "2"), ("OVERFLOW_CHECKS", "true")], "");
}

#[test]
fn thin_lto_with_debug_info() {
    check_with(&[("LTO", "thin"), ("DEBUG", "2")], "");
}

#[test]
fn fat_lto_aborting_and_stripped() {
    check_with(&[("LTO", "fat"), ("PANIC", "abort"), ("STRIP", "symbols")], "");
}

#[test]
fn instances_of_one_generic_kernel_stay_apart_with_and_without_lto() {
    let project = fixture::program_and_library("");
    project.write(
        "sums/src/lib.rs",
        "use std::hint::black_box;
        #[inline(never)]
        fn column_sums<T: Copy + std::ops::AddAssign>(sums: &mut [T], table: &[T], n: usize) {
            for column in 0..n { for row in 0..n { sums[column] += table[row * n + column]; } }
        }
        pub fn total<T: Copy + std::ops::AddAssign>(each: T) -> T {
            let mut sums = [each; 20];
            column_sums(black_box(&mut sums), black_box(&[each; 400]), black_box(20));
            sums[19]
        }
        #[inline(never)]
        pub fn of_floats() -> f64 { total(0.5) }",
    );
    project.write("src/main.rs", "fn main() { print!(\"{} {}\", sums::of_floats(), sums::total(3u16)) }");
    for lto in ["false", "fat"] {
        let build = forced(&project).env("CARGO_PROFILE_RELEASE_LTO", lto).build();
        assert_eq!(build.optimized().len(), 2);
        assert_eq!(run_on_fast_path(&mut build.command("app")), "10.5 63");
    }
}

#[test]
fn rustcs_own_lto_takes_our_libraries() {
    let project = fixture::program_and_library("");
    for lto in ["thin", "fat"] {
        let cargo = forced(&project).env("POLY_SKIP", "app::*").env("CARGO_PROFILE_RELEASE_LTO", lto);
        assert_eq!(run_on_fast_path(&mut cargo.build().command("app")), answer_line());
    }
}

#[test]
fn incremental_with_v0_symbols_and_frame_pointers() {
    check_with(&[("INCREMENTAL", "true")], "-Csymbol-mangling-version=v0 -Cforce-frame-pointers");
}

#[test]
fn static_relocation_and_a_static_c_library() {
    check_with(&[], "-Crelocation-model=static -Ctarget-feature=+crt-static");
}

#[test]
fn large_code_model_with_a_target_feature() {
    check_with(&[], "-Ccode-model=large -Ctarget-feature=+sse4.2");
}

#[test]
fn medium_code_model_for_the_native_cpu() {
    check_with(&[], "-Ccode-model=medium -Ctarget-cpu=native -Clink-dead-code");
}

#[test]
fn explicit_target_and_the_users_linker() {
    let (project, target) = (two_kernels(), "x86_64-unknown-linux-gnu");
    fixture::write_script(&project, "bin/my-gcc", r#"echo "$@" > "$0.log"; exec cc "$@" -fuse-ld=bfd"#);
    let cargo = forced(&project).env("CARGO_TARGET_X86_64_UNKNOWN_LINUX_GNU_LINKER", project.path("bin/my-gcc"));
    let build = cargo.run(&["build", "--release", "--target", target]);
    assert_eq!(run_on_fast_path(&mut project.command(build.target.join(target).join("release/app"))), answer_line());
    assert!(!std::fs::read_to_string(project.path("bin/my-gcc.log")).unwrap().contains("plugin-opt"));
}

#[test]
fn a_backtrace_names_the_same_lines() {
    let project = fixture::program();
    project.write("src/main.rs", "mod kernel;\nfn main() {\n    let rows = std::hint::black_box(kernel::answer().min(9) as usize);\n    kernel::column_sums(&mut [0.0; 8], &[0.0; 64], rows, rows - 1);\n    println!();\n}");
    let [ours, rustcs] = [forced(&project), project.plain()].map(|cargo| {
        let build = cargo.env("CARGO_PROFILE_RELEASE_DEBUG", "2").build();
        let output = build.command("app").env("RUST_BACKTRACE", "1").output().unwrap();
        let trace = String::from_utf8(output.stderr).unwrap();
        let lines = trace.lines().filter_map(|line| line.trim().strip_prefix("at ./src/"));
        (build.optimized().is_empty(), lines.map(String::from).collect::<Vec<_>>())
    });
    assert!(!ours.0);
    assert!(ours.1.iter().any(|line| line.starts_with("kernel.rs:9")), "{ours:?}");
    assert_eq!(ours.1, rustcs.1);
}

#[test]
fn an_rlib_made_without_cargo_serves_links_with_and_without_lto() {
    let project = fixture::program_and_library("");
    let wrapped = || {
        let mut command = project.command(polyrustc_tests::tool("polyrustc"));
        command.args(["rustc", "-O", "--edition=2024"]).env("POLY_OPTIMIZE", "force").env("POLY_COUNT", "on");
        command
    };
    project.write("sums.rs", format!("#![crate_type = \"lib\"]\n{KERNEL}"));
    stdout_of(wrapped().arg("sums.rs"));
    for lto in ["-Clto=off", "-Clto=thin"] {
        stdout_of(project.command("rustc").args(["-O", lto, "src/main.rs", "--extern=sums=libsums.rlib"]));
        assert_eq!(run_on_fast_path(&mut project.command(project.path("main"))), answer_line());
    }
}
