//! `cargo poly cache`, and the cache's settings.

use super::*;

#[track_caller]
fn error_of(project: &Project, arguments: &[&str]) -> String {
    let output = project.poly(&["cache"]).args(arguments).output().unwrap();
    assert!(!output.status.success());
    String::from_utf8(output.stderr).unwrap()
}

#[test]
fn stats_count_by_level_and_why_names_the_input() {
    let project = two_crates();
    project.wrapped().build();
    afresh(&project).build();
    assert_eq!(cache_command(&project, &["why"]), "no misses\n");
    let counts = &statistics(&project)["invocation"];
    assert_eq!((&counts["hits"], &counts["misses"]), (&2.into(), &2.into()));
    assert!(counts["seconds_saved"].as_f64().unwrap() > 0.0);

    afresh(project.write("part/src/lib.rs", "pub fn answer() -> u32 { 43 }")).build();
    let why = cache_command(&project, &["why"]);
    assert_contains(&why, "part (rlib of part 0.1.0): miss: changed: part/src/lib.rs\n");
    assert_contains(&why, "app (bin of app 0.1.0): miss: changed: the dependency libpart-");

    afresh(&project).env("CARGO_PROFILE_RELEASE_OPT_LEVEL", "1").build();
    let why: serde_json::Value = serde_json::from_str(&cache_command(&project, &["why", "--json", "rlib"])).unwrap();
    assert!(why[0]["reason"].as_str().unwrap().starts_with("changed: -C opt-level"), "{why}");

    cache_command(&project, &["clear"]);
    assert_eq!((&statistics(&project)["entries"], blobs(&project).len()), (&0.into(), 0));
}

#[test]
fn gc_shrinks_the_store_to_its_limit() {
    let project = two_crates();
    project.wrapped().build();
    assert!(statistics(&project)["bytes"].as_u64().unwrap() > 100_000);
    stdout_of(project.poly(&["cache", "gc"]).env("POLY_CACHE_SIZE", "100KB"));
    assert!(blobs(&project).iter().map(|blob| fs::metadata(blob).unwrap().len()).sum::<u64>() <= 100_000);
}

#[test]
fn an_archive_carries_the_cache_to_another_machine() {
    let (first, second) = (two_crates(), two_crates());
    first.wrapped().build();
    cache_command(&first, &["export", "my cache.zst"]);
    let archive = fs::read(first.path("my cache.zst")).unwrap();

    second.write("cut", &archive[..archive.len() / 2]).write("whole", archive);
    assert_contains(&error_of(&second, &["import", "Cargo.toml"]), "not an archive");
    assert_contains(&error_of(&second, &["import", "cut"]), "cannot import cut");
    assert_contains(&error_of(&second, &["import", "absent"]), "No such file");
    cache_command(&second, &["import", "whole"]);
    let build = second.wrapped().build();
    assert_eq!((hits(&build).len(), build.run("app").as_str()), (2, "42"));
}

#[test]
fn an_export_follows_a_link_and_spares_a_pipe() {
    let project = Project::empty();
    stdout_of(project.write("saved", "old").command("sh").args(["-c", "ln -s saved link && mkfifo pipe"]));
    assert_contains(&error_of(&project, &["export", "pipe"]), "not a regular file");
    cache_command(&project, &["export", "link"]);
    assert!(project.path("link").is_symlink());
    assert_eq!(cache_command(&project, &["import", "saved"]), "imported 0 entries\n");
}

#[test]
fn a_bad_setting_is_named_and_can_be_put_right() {
    let project = two_crates();
    for (name, value) in [
        ("POLY_CACHE", "maybe"),
        ("POLY_CACHE_AUDIT", "1"),
        ("POLY_CACHE_DIR", "relative"),
        ("POLY_CACHE_SIZE", "large"),
        ("POLY_REMOTE", "ftp://user:canary@127.0.0.1"),
        ("POLY_REMOTE_WRITE", "yes"),
    ] {
        let error = project.wrapped().env(name, value).build_error();
        assert_contains(&error, name);
        assert!(!error.contains("canary"));
    }
    assert_eq!(project.wrapped().build().run("app"), "42");
}

#[test]
fn nothing_is_stored_when_the_cache_is_off() {
    let project = two_crates();
    assert_eq!(project.wrapped().env("POLY_CACHE", "off").build().run("app"), "42");
    assert!(!project.cache_dir().exists());
}
