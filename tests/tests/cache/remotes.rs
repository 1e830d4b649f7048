//! Sharing between machines. Each project has a store of its own, as a machine would.

use super::servers::{self, PASSWORD, Variables};
use super::*;
use std::process::Output;

fn with(variables: &Variables, name: &'static str, value: &str) -> Variables {
    [variables.clone(), vec![(name, value.into())]].concat()
}

fn writing(variables: &Variables) -> Variables {
    with(variables, "POLY_REMOTE_WRITE", "on")
}

fn build<'a>(project: &'a Project, variables: &Variables) -> Build<'a> {
    variables.iter().fold(afresh(project).env("NO_PROXY", "*"), |cargo, (name, value)| cargo.env(name, value)).build()
}

fn poly(project: &Project, arguments: &[&str], variables: &Variables) -> Output {
    project.poly(arguments).env("NO_PROXY", "*").envs(variables.iter().cloned()).output().unwrap()
}

fn printed(output: &Output) -> String {
    String::from_utf8_lossy(&[&output.stdout[..], &output.stderr].concat()).into()
}

#[track_caller]
fn flush(project: &Project, variables: &Variables) {
    let output = poly(project, &["cache", "flush"], variables);
    assert!(output.status.success(), "{}", printed(&output));
}

fn check_sharing(variables: &Variables) {
    let (writer, reader) = (two_crates(), two_crates());
    let built = poly(&writer, &["build", "--release"], &writing(variables));
    assert!(built.status.success() && !printed(&built).contains("warning"), "{}", printed(&built));
    assert_eq!(statistics(&writer)["remote"]["pending_uploads"], 0);

    let shared = build(&reader, variables);
    assert_eq!((hits(&shared).len(), shared.run("app").as_str()), (2, "42"), "{}", statistics(&reader));

    // A version that reads another file.
    for project in [&writer, &reader] {
        project.write("part/src/lib.rs", "mod a; pub use a::*;").write("part/src/a.rs", "pub fn answer() -> u8 { 7 }");
    }
    build(&writer, &writing(variables));
    flush(&writer, &writing(variables));
    let shared = build(&reader, variables);
    assert_eq!((hits(&shared).len(), shared.run("app").as_str()), (2, "7"));
    for project in [&writer, &reader] {
        assert_eq!(statistics(project)["remote"]["last_error"], serde_json::Value::Null);
        cache_command(project, &["stop"]);
        assert_eq!(files_under(&project.cache_dir()).iter().find(|file| holds(file, PASSWORD)), None);
    }
}

fn check_wrong_password(variables: &Variables) {
    let wrong = variables.iter().map(|(name, value)| (*name, value.replace(PASSWORD, &format!("{PASSWORD}-wrong"))));
    let (project, wrong) = (two_crates(), writing(&wrong.collect()));
    let mut everything = build(&project, &wrong).stderr;
    for command in [&["cache", "flush"][..], &["cache", "stats"], &["doctor"]] {
        let text = printed(&poly(&project, command, &wrong));
        assert_contains(&text, "refused the credentials");
        everything += &text;
    }
    assert!(!everything.contains(PASSWORD));
}

#[test]
#[ignore = "needs a server; `cargo xtask test` runs it"]
fn s3() {
    let (_server, variables) = servers::s3();
    let project = two_crates();
    build(project.write("src/main.rs", "fn main() {}").write("part/src/lib.rs", ""), &writing(&variables));
    servers::wait_until("the bucket", || poly(&project, &["cache", "flush"], &writing(&variables)).status.success());
    check_sharing(&variables);
    check_wrong_password(&variables);
}

#[test]
#[ignore = "needs a server; `cargo xtask test` runs it"]
fn redis() {
    let (_server, variables) = servers::redis();
    check_sharing(&variables);
    check_wrong_password(&variables);
}

#[test]
#[ignore = "needs a server; `cargo xtask test` runs it"]
fn webdav() {
    let (_server, variables) = servers::webdav();
    check_sharing(&variables);
    check_wrong_password(&variables);
}

#[test]
fn github_actions() {
    let variables = servers::github();
    check_sharing(&variables);
    check_wrong_password(&variables);
}

fn folder_in(project: &Project) -> Variables {
    vec![("POLY_REMOTE", project.path("remote").display().to_string())]
}

#[test]
fn a_shared_folder() {
    check_sharing(&folder_in(&Project::empty()));
}

#[test]
fn plain_cargo_leaves_no_upload_behind_in_ci() {
    let (writer, reader) = (two_crates(), two_crates());
    let variables = folder_in(&writer);
    build(&writer, &with(&writing(&variables), "CI", "true"));
    signal_owner(&writer, "KILL");
    assert_eq!(hits(&build(&reader, &variables)), ["app", "part"]);
}

#[test]
fn nothing_is_written_unless_that_is_asked_for() {
    let project = two_crates();
    fs::create_dir(project.path("remote")).unwrap();
    assert!(poly(&project, &["build", "--release"], &folder_in(&project)).status.success());
    assert_eq!(fs::read_dir(project.path("remote")).unwrap().count(), 0);
}

#[test]
fn altered_or_misplaced_objects_are_refused() {
    let writer = two_crates();
    let variables = folder_in(&writer);
    build(&writer, &writing(&variables));
    flush(&writer, &writing(&variables));
    let paths = files_under(&writer.path("remote"));
    let objects: Vec<_> = paths.iter().map(|path| fs::read(path).unwrap()).collect();
    let altered = objects.iter().map(|object| {
        let mut plain = zstd::decode_all(&object[..]).unwrap();
        *plain.iter_mut().nth_back(20).unwrap() ^= 1;
        zstd::encode_all(&plain[..], 1).unwrap()
    });
    let misplaced = objects.iter().cycle().skip(1).take(objects.len()).cloned();
    for contents in [altered.collect::<Vec<_>>(), misplaced.collect()] {
        paths.iter().zip(contents).for_each(|(path, content)| fs::write(path, content).unwrap());
        let reader = two_crates();
        let build = build(&reader, &variables);
        assert_eq!((hits(&build).len(), build.run("app").as_str()), (0, "42"));
        let counts = &statistics(&reader)["remote"];
        assert!(counts["downloads"] == 0 && counts["errors"] != 0, "{counts}");
    }
}

#[test]
fn uploads_that_failed_outlast_the_owner() {
    let (writer, reader) = (two_crates(), two_crates());
    let variables = writing(&folder_in(&writer));
    writer.write("remote", "a file is in the way");
    build(&writer, &variables);
    assert_contains(&printed(&poly(&writer, &["cache", "flush"], &variables)), "entries are not uploaded");
    cache_command(&writer, &["stop"]);
    fs::remove_file(writer.path("remote")).unwrap();
    flush(&writer, &variables);
    assert_eq!(hits(&build(&reader, &variables)), ["app", "part"]);
}

#[test]
fn a_remote_that_never_answers_is_waited_for_once() {
    let (listener, port) = servers::listener();
    let project = two_crates();
    assert_eq!(build(&project, &vec![("POLY_REMOTE", format!("http://127.0.0.1:{port}"))]).run("app"), "42");
    // Each wait would have ended in an error of its own.
    let counts = &statistics(&project)["remote"];
    assert_eq!((&counts["errors"], &counts["last_error"]), (&1.into(), &"the remote did not answer in time".into()));
    drop(listener);
}

#[test]
fn a_remote_that_answers_slowly_is_given_up() {
    let (listener, port) = servers::listener();
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            std::thread::spawn(move || {
                servers::read_request(&stream);
                std::thread::sleep(std::time::Duration::from_millis(1600));
                std::io::Write::write_all(
                    &mut stream,
                    b"HTTP/1.1 404 -\r\ncontent-length: 0\r\nconnection: close\r\n\r\n",
                )
            });
        }
    });
    let project = two_crates();
    assert_eq!(build(&project, &vec![("POLY_REMOTE", format!("http://127.0.0.1:{port}"))]).run("app"), "42");
    assert_eq!(statistics(&project)["remote"]["errors"], 1);
}
