//! Each kind of crate.

use crate::fixture::{self, KERNEL, answer_line, check, forced, run_on_fast_path};
use polyrustc_tests::{Project, stdout_of};

#[test]
fn binary() {
    check(&forced(&fixture::program()).build());
}

#[test]
fn library_without_std() {
    let project = fixture::program_and_library("");
    project.write("sums/src/lib.rs", format!("#![no_std]\n{KERNEL}"));
    check(&forced(&project).build());
}

#[test]
fn rust_shared_library() {
    let project = fixture::program_and_library("[lib]\ncrate-type = [\"dylib\"]");
    let build = forced(&project).build();
    build.assert_optimized("column_sums");
    let std = stdout_of(project.command("rustc").arg("--print=target-libdir"));
    let folders = format!("{}:{}", build.artifact("deps").display(), std.trim());
    assert_eq!(run_on_fast_path(build.command("app").env("LD_LIBRARY_PATH", folders)), answer_line());
}

fn add_c_interface(project: &Project) {
    project.write(
        "sums/src/lib.rs",
        format!("{KERNEL}#[unsafe(no_mangle)] extern \"C\" fn c_answer() -> u64 {{ answer() }}"),
    );
    project.write(
        "main.c",
        "#include <stdio.h>\nunsigned long c_answer(void);\nint main(void) { printf(\"%lu\\n\", c_answer()); }",
    );
}

#[track_caller]
fn check_from_c(project: &Project, library: &std::path::Path) {
    stdout_of(project.command("cc").arg("main.c").arg(library).args(["-o", "from-c"]));
    assert_eq!(run_on_fast_path(&mut project.command(project.path("from-c"))), answer_line());
}

#[test]
fn libraries_for_c_beside_an_rlib() {
    let project = fixture::program_and_library("[lib]\ncrate-type = [\"cdylib\", \"rlib\", \"staticlib\"]");
    add_c_interface(&project);
    let build = forced(&project).run(&["build", "--release", "--workspace"]);
    check(&build);
    assert_eq!(build.entry("sums").record.optimized().filter(|nest| nest.function.ends_with("column_sums")).count(), 1);
    for library in ["libsums.so", "libsums.a"] {
        check_from_c(&project, &build.artifact(library));
    }
}

#[test]
fn a_static_library_under_lto_that_names_its_native_libraries() {
    let project = fixture::program_and_library("[lib]\ncrate-type = [\"staticlib\"]");
    add_c_interface(&project);
    let cargo = forced(&project).env("CARGO_PROFILE_RELEASE_LTO", "thin");
    let build = cargo.run(&["rustc", "--release", "-p", "sums", "--", "--print", "native-static-libs"]);
    fixture::assert_mentions(&build.stderr, &["native-static-libs:", "-lc"]);
    check_from_c(&project, &build.artifact("libsums.a"));
}

#[test]
fn tests_benches_and_examples() {
    let project = Project::empty();
    let test = format!("{KERNEL}#[test] fn right() {{ assert_eq!(answer(), {}) }}", crate::kernel::answer());
    project.package(".", "app", "").write("tests/a_test.rs", &test).write("benches/a_bench.rs", &test);
    project.write("examples/an_example.rs", format!("{KERNEL}fn main() {{ println!(\"{{}}\", answer()) }}"));
    let build = forced(&project).run(&["test", "--release", "--all-targets", "--no-run"]);
    for name in ["a_test", "a_bench"] {
        let line = build.stderr.lines().find(|line| line.contains("Executable") && line.contains(name)).unwrap();
        let program = project.path(line.split(['(', ')']).nth(1).unwrap());
        assert!(run_on_fast_path(&mut project.command(program)).contains("1 passed"));
    }
    let example = forced(&project).run(&["build", "--release", "--examples"]);
    assert_eq!(run_on_fast_path(&mut example.command("examples/an_example")), answer_line());
}

#[test]
fn optimized_build_script_with_bundled_c_and_a_proc_macro() {
    let project = fixture::program_and_library("[dependencies]\nseven.path = \"../seven\"");
    project.package("seven", "seven", "[lib]\nproc-macro = true").write(
        "seven/src/lib.rs",
        "#[proc_macro] pub fn seven(_: proc_macro::TokenStream) -> proc_macro::TokenStream { \"7\".parse().unwrap() }",
    );
    project.write("sums/seven.c", "int seven(void) { return 7; }").write(
        "sums/build.rs",
        r#"fn main() {
            let out = std::env::var("OUT_DIR").unwrap();
            let script = r"cc -fPIC -c seven.c -o $0/seven.o && ar crs $0/libseven.a $0/seven.o".replace("$0", "\"$0\"");
            assert!(std::process::Command::new("sh").args(["-c", &script, &out]).status().unwrap().success());
            println!("cargo::rustc-link-search={out}\ncargo::rustc-link-lib=static=seven");
        }"#,
    );
    project.write("sums/src/kernel.rs", KERNEL).write(
        "sums/src/lib.rs",
        "mod kernel; unsafe extern \"C\" { safe fn seven() -> i32; }
         pub fn answer() -> u64 { assert_eq!(seven(), seven::seven!()); kernel::answer() }",
    );
    let build = forced(&project).env("CARGO_PROFILE_RELEASE_BUILD_OVERRIDE_OPT_LEVEL", "3").build();
    check(&build);
    assert!(build.log.iter().all(|entry| entry.is_optimizing && entry.record.passed_through.is_none()));
}

#[test]
fn assembly_thread_locals_constructors_and_an_allocator() {
    let project = fixture::program_and_library("");
    project.write("sums/src/kernel.rs", KERNEL).write(
        "sums/src/lib.rs",
        r#"mod kernel;
        use std::alloc::{GlobalAlloc, Layout, System};
        use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

        std::arch::global_asm!(".globl five", "five:", "mov eax, 5", "ret");
        unsafe extern "C" { safe fn five() -> u32; }
        thread_local!(static LOCAL: std::cell::Cell<u32> = const { std::cell::Cell::new(1) });

        static STARTS: AtomicUsize = AtomicUsize::new(0);
        extern "C" fn start() { STARTS.fetch_add(1, Relaxed); }
        #[used] #[unsafe(link_section = ".init_array")] static START: extern "C" fn() = start;

        struct Counting(AtomicUsize);
        #[global_allocator] static ALLOCATOR: Counting = Counting(AtomicUsize::new(0));
        unsafe impl GlobalAlloc for Counting {
            unsafe fn alloc(&self, layout: Layout) -> *mut u8 { self.0.fetch_add(1, Relaxed); unsafe { System.alloc(layout) } }
            unsafe fn dealloc(&self, block: *mut u8, layout: Layout) { unsafe { System.dealloc(block, layout) } }
        }

        pub fn answer() -> u64 {
            let mut six = five();
            unsafe { std::arch::asm!("inc {0:e}", inout(reg) six) };
            LOCAL.set(six);
            assert_eq!((std::thread::spawn(|| LOCAL.get()).join().unwrap(), LOCAL.get(), STARTS.load(Relaxed)), (1, 6, 1));
            assert!(ALLOCATOR.0.load(Relaxed) > 0);
            kernel::answer()
        }"#,
    );
    check(&forced(&project).build());
}

#[test]
fn a_library_without_builtins_is_optimized_by_rustc() {
    let project = fixture::program_and_library("");
    project.write("sums/src/lib.rs", format!("#![no_builtins]\n{KERNEL}"));
    let (build, plain) = (project.wrapped().build(), project.plain().build());
    assert!(build.entry("sums").record.passed_through.as_ref().unwrap().contains("no_builtins"));
    assert_eq!(build.run("app"), answer_line());
    let [ours, rustcs] = [build, plain].map(|build| crate::same_code::of_library(&build, "sums"));
    assert_eq!(ours, rustcs);
}

#[test]
fn threads_are_linked_for_a_dependant_that_did_not_ask_for_them() {
    let project = fixture::program_and_library("[package.metadata.poly]\nparallel = true");
    let product = "#[inline(never)] pub fn product(c: &mut [f64], a: &[f64], n: usize) {
        for i in 0..n { for j in 0..n { for k in 0..n { c[i * n + j] += a[i * n + k] * a[k * n + j]; } } }
    }";
    project.write("sums/src/lib.rs", format!("{KERNEL}{product}")).write(
        "src/main.rs",
        "fn main() {
            let mut c = vec![0.0; 200 * 200];
            sums::product(&mut c, &vec![2.0; 200 * 200], 200);
            assert!(c.iter().all(|sum| *sum == 800.0));
            println!(\"{}\", sums::answer());
        }",
    );
    let build = forced(&project).build();
    check(&build);
    assert!(stdout_of(project.command("ldd").arg(build.artifact("app"))).contains("libgomp"));
}

#[test]
fn threads_without_their_runtime_are_an_error() {
    let project = fixture::program();
    fixture::write_script(
        &project,
        "bin/cc",
        r#"case $1 in -print-file-name=*) echo "${1#*=}";; *) exec cc "$@";; esac"#,
    );
    let cargo = project.wrapped().env("CARGO_TARGET_X86_64_UNKNOWN_LINUX_GNU_LINKER", project.path("bin/cc"));
    fixture::assert_mentions(&cargo.env("POLY_PARALLEL", "on").build_error(), &["libgomp.so.1", "install"]);
}
