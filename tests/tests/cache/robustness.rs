//! Whatever happens to the store, the worst outcome is a miss.

use super::*;
use std::os::unix::fs::PermissionsExt;

#[track_caller]
fn assert_builds_and_recovers(project: &Project) {
    assert_eq!(afresh(project).build().run("app"), "42");
    assert_eq!(hits(&afresh(project).build()), ["app", "part"]);
}

fn flip_bytes(file: &Path) {
    let mut bytes = fs::read(file).unwrap();
    let step = (bytes.len() / 50).max(1);
    bytes.iter_mut().step_by(step).for_each(|byte| *byte ^= 0x55);
    fs::write(file, bytes).unwrap();
}

#[test]
fn a_damaged_or_vanished_blob_is_a_miss() {
    let project = two_crates();
    project.wrapped().build();
    let damages: [fn(&Path); 3] =
        [flip_bytes, |file| fs::write(file, "").unwrap(), |file| fs::remove_file(file).unwrap()];
    for damage in damages {
        // Only outputs: their entries are found, and fail half-way.
        let large = blobs(&project).into_iter().filter(|blob| holds(blob, "\x7fELF"));
        large.for_each(|blob| damage(&blob));
        assert_builds_and_recovers(&project);
    }
    blobs(&project).iter().for_each(|blob| flip_bytes(blob));
    assert_builds_and_recovers(&project);
}

#[test]
fn a_damaged_index_or_a_killed_owner_is_replaced() {
    let project = two_crates();
    project.wrapped().build();
    signal_owner(&project, "KILL");
    assert_builds_and_recovers(&project);
    for name in ["db", "conf"] {
        cache_command(&project, &["stop"]);
        flip_bytes(&project.cache_dir().join("v1/index").join(name));
        assert_builds_and_recovers(&project);
    }
}

#[test]
fn an_owner_that_does_not_answer_is_given_up() {
    let project = two_crates();
    project.wrapped().build();
    signal_owner(&project, "STOP");
    let build = std::panic::catch_unwind(|| afresh(&project).build());
    signal_owner(&project, "KILL");
    let build = build.unwrap();
    assert_eq!((hits(&build).len(), build.run("app").as_str()), (0, "42"));
    assert_builds_and_recovers(&project);
}

#[test]
fn a_folder_that_cannot_be_made_does_not_fail_the_build() {
    let project = two_crates();
    let under_a_file = project.path("Cargo.toml/cache");
    assert_eq!(project.wrapped().env("POLY_CACHE_DIR", &under_a_file).build().run("app"), "42");
    let stats = project.poly(&["cache", "stats"]).env("POLY_CACHE_DIR", under_a_file).output().unwrap();
    assert_contains(&String::from_utf8_lossy(&stats.stderr), "Cargo.toml/cache cannot be used");
}

/// Permissions do not stop root, so this uses a small file system in a namespace of its own.
#[test]
#[ignore = "needs user namespaces; `cargo xtask test` runs it"]
fn a_full_or_read_only_disk_does_not_fail_the_build() {
    let script = r#"
        set -e
        build() { rm -rf target; cargo run --quiet --release; }
        mkdir "$POLY_CACHE_DIR"
        mount -t tmpfs -o size=200k store "$POLY_CACHE_DIR"
        build; build
        cat /dev/zero > "$POLY_CACHE_DIR/ballast" || build
        mount -o remount,size=100m "$POLY_CACHE_DIR"
        build; "$0" cache stats --reset >&2; build; "$0" cache why; "$0" cache stop
        mount -o remount,ro "$POLY_CACHE_DIR"
        build"#;
    let project = two_crates();
    let mut shell = project.command("unshare");
    shell.args(["--map-root-user", "--mount", "sh", "-c", script]).arg(polyrustc_tests::tool("cargo-poly"));
    assert_eq!(stdout_of(shell.env("RUSTC_WRAPPER", polyrustc_tests::tool("polyrustc"))), "4242424242no misses\n42");
}

#[test]
fn builds_that_race_each_other_and_eviction_are_right() {
    let project = two_crates();
    project.plain().build();
    std::thread::scope(|scope| {
        for (number, size) in ["1MB", "600KB", "1GB"].into_iter().enumerate() {
            let project = &project;
            scope.spawn(move || {
                let target = project.path(format!("target-{number}"));
                for _ in 0..3 {
                    _ = fs::remove_dir_all(&target);
                    project.wrapped().env("CARGO_TARGET_DIR", &target).env("POLY_CACHE_SIZE", size).build();
                    assert_eq!(stdout_of(&mut project.command(target.join("release/app"))), "42");
                }
            });
        }
    });
}

#[test]
fn an_entry_cannot_write_outside_its_crate() {
    let project = two_crates();
    project.wrapped().build();
    let store = super::store::open(&project, u64::MAX);
    for (key, mut entry) in store.entries().unwrap() {
        if let Some((name, artifact)) = entry.artifacts.clone().into_iter().find(|(name, _)| name.starts_with("file:"))
        {
            entry.artifacts.insert(name.replace("file:", "file:../escaped-"), artifact);
            store.commit(&key, &entry).unwrap();
        }
    }
    let build = afresh(&project).build();
    assert_eq!((hits(&build).len(), build.run("app").as_str()), (0, "42"));
    assert!(!files_under(&project.path("")).iter().any(|file| file.to_string_lossy().contains("escaped")));
}

#[test]
fn only_its_user_can_enter_the_store() {
    let project = two_crates();
    let store = project.cache_dir().join("v1");
    fs::create_dir_all(&store).unwrap();
    fs::set_permissions(&store, fs::Permissions::from_mode(0o755)).unwrap();
    project.wrapped().build();
    assert_eq!(fs::metadata(store).unwrap().permissions().mode() & 0o777, 0o700);
}
