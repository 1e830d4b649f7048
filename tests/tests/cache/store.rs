//! The store, through its own interface.

use super::*;
use polyrustc_cache::{Config, Content, Digest, Store};
use std::time::Duration;

pub fn open(project: &Project, size_limit: u64) -> Store {
    let owner = vec![polyrustc_tests::tool("cargo-poly").into(), "cache".into(), "serve".into()];
    Store::open(Config { directory: project.cache_dir(), size_limit, remote: None, owner }).unwrap()
}

fn put(store: &Store, name: &str, content: &[u8]) {
    store.put(&Digest::of(name), &[("data", Content::Bytes(content))], Duration::ZERO).unwrap();
}

fn get(store: &Store, name: &str) -> Option<Vec<u8>> {
    store.read(&store.get(&Digest::of(name))?.artifacts["data"]).ok()
}

#[test]
fn the_least_recently_used_entry_goes_first_even_across_owners() {
    let project = Project::empty();
    let store = open(&project, 350_000);
    for (name, byte) in [("a", 1), ("b", 2), ("c", 3)] {
        put(&store, name, &[byte; 100_000]);
    }
    get(&store, "a");
    store.stop().unwrap();
    put(&store, "d", &[4; 100_000]);
    put(&store, "too large", &[5; 400_000]);
    let present = ["a", "b", "c", "d", "too large"].map(|name| get(&store, name).is_some());
    assert_eq!((present, blobs(&project).len()), ([true, false, true, true, false], 3));
}

#[test]
fn a_blob_lasts_as_long_as_any_entry_names_it() {
    let project = Project::empty();
    let store = open(&project, u64::MAX);
    put(&store, "a", b"shared");
    put(&store, "b", b"shared");
    put(&store, "b", b"shared");
    put(&store, "a", b"other");
    assert_eq!(get(&store, "b").unwrap(), b"shared");
    put(&store, "b", b"other");
    assert_eq!(blobs(&project).len(), 1);
    store.collect(0).unwrap();
    let statistics = store.statistics().unwrap();
    assert_eq!((statistics.entries, statistics.bytes, blobs(&project).len()), (0, 0, 0));
}

#[test]
fn an_entry_that_is_evicted_after_it_was_found_restores_nothing() {
    let project = Project::empty();
    let store = open(&project, u64::MAX);
    put(&store, "a", b"content");
    let entry = store.get(&Digest::of("a")).unwrap();
    store.collect(0).unwrap();
    assert!(store.restore(&entry.artifacts["data"], &project.path("output")).is_err());
    assert!(files_under(&project.path("")).is_empty());
}

#[test]
fn what_a_killed_owner_left_is_swept_by_the_next() {
    let project = Project::empty();
    let store = open(&project, u64::MAX);
    put(&store, "a", b"kept");
    store.stop().unwrap();
    assert!(get(&store, "a").is_some());
    store.write(Content::Bytes(b"never committed")).unwrap();
    signal_owner(&project, "KILL");
    assert_eq!(get(&store, "a").unwrap(), b"kept");
    store.stop().unwrap();
    assert_eq!(blobs(&project).len(), 1);
}
