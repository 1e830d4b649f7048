//! Servers on loopback, each with the variables that lead to it.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};
use tempfile::TempDir;

pub const PASSWORD: &str = "canary-5c1e08";

pub type Variables = Vec<(&'static str, String)>;

pub struct Server {
    process: Child,
    _folder: TempDir,
}

impl Drop for Server {
    fn drop(&mut self) {
        _ = self.process.kill();
        _ = self.process.wait();
    }
}

pub fn listener() -> (TcpListener, u16) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    (listener, port)
}

fn free_ports<const N: usize>() -> [u16; N] {
    [(); N].map(|()| listener()).map(|(_, port)| port)
}

/// Runs `command_line` in a new folder that holds `configuration` as the file `config`, and waits for `port`.
fn start(command_line: &str, configuration: &str, port: u16) -> Server {
    let folder = TempDir::new().unwrap();
    std::fs::write(folder.path().join("config"), configuration).unwrap();
    let words: Vec<_> = command_line.split_whitespace().collect();
    let mut command = Command::new(words[0]);
    command.args(&words[1..]).current_dir(&folder).env_clear().env("PATH", std::env::var_os("PATH").unwrap());
    command.env("HOME", folder.path()).env("AWS_EC2_METADATA_DISABLED", "true");
    let process = command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).spawn();
    let process =
        process.unwrap_or_else(|error| panic!("cannot start {}; `cargo xtask test` installs it: {error}", words[0]));
    let mut server = Server { process, _folder: folder };
    wait_until(words[0], || {
        assert!(server.process.try_wait().unwrap().is_none(), "{} ended", words[0]);
        TcpStream::connect(("127.0.0.1", port)).is_ok()
    });
    server
}

pub fn wait_until(what: &str, mut is_ready: impl FnMut() -> bool) {
    let start = Instant::now();
    while !is_ready() {
        assert!(start.elapsed() < Duration::from_secs(120), "gave up waiting for {what}");
        std::thread::sleep(Duration::from_millis(50));
    }
}

pub fn redis() -> (Server, Variables) {
    let [port] = free_ports();
    let server = start("redis-server config", &format!("bind 127.0.0.1\nport {port}\nrequirepass {PASSWORD}\n"), port);
    (server, vec![("POLY_REMOTE", format!("redis://:{PASSWORD}@127.0.0.1:{port}/3"))])
}

pub fn webdav() -> (Server, Variables) {
    let [port] = free_ports();
    let server = start(
        &format!("rclone serve webdav . --config config --addr 127.0.0.1:{port} --user ci --pass {PASSWORD}"),
        "",
        port,
    );
    (
        server,
        vec![
            ("POLY_REMOTE", format!("http://ci@127.0.0.1:{port}/a%20team")),
            ("POLY_REMOTE_PASSWORD", PASSWORD.into()),
        ],
    )
}

/// SeaweedFS makes a bucket when an administrator first writes to it.
pub fn s3() -> (Server, Variables) {
    let ports: [u16; 8] = free_ports();
    let names = ["s3", "master", "volume", "filer"]
        .iter()
        .flat_map(|part| [format!("{part}.port"), format!("{part}.port.grpc")]);
    let options: String = names.zip(ports).map(|(name, port)| format!(" -{name}={port}")).collect();
    let command_line = format!(
        "weed server -dir=. -ip=127.0.0.1 -master.telemetry=false -master.peers=none -master.volumeSizeLimitMB=64 \
         -volume.max=50 -volume.minFreeSpace=0 -filer.localSocket=filer.socket -s3 -s3.config=config \
         -s3.localSocket=s3.socket -s3.port.iceberg=0 {options}"
    );
    let identity = serde_json::json!({ "identities": [{
        "name": "ci",
        "credentials": [{ "accessKey": "ci", "secretKey": PASSWORD }],
        "actions": ["Admin", "Read", "Write", "List"],
    }]});
    let variables = vec![
        ("POLY_REMOTE", "s3://builds/a/prefix".into()),
        ("AWS_ENDPOINT_URL_S3", format!("http://127.0.0.1:{}", ports[0])),
        ("AWS_ACCESS_KEY_ID", "ci".into()),
        ("AWS_SECRET_ACCESS_KEY", PASSWORD.into()),
        ("AWS_SESSION_TOKEN", String::new()),
        ("AWS_REGION", "us-east-1".into()),
    ];
    (start(&command_line, &identity.to_string(), ports[0]), variables)
}

/// A stand-in for GitHub's cache service, version 2: protobuf calls that hand out signed URLs, and write-once keys.
pub fn github() -> Variables {
    let (listener, port) = listener();
    std::thread::spawn(move || {
        let mut objects = HashMap::new();
        for mut stream in listener.incoming().flatten() {
            let Some((head, body)) = read_request(&stream) else { continue };
            let (status, body) = answer_as_github(&head, body, port, &mut objects);
            let head = format!("HTTP/1.1 {status} -\r\ncontent-length: {}\r\nconnection: close\r\n\r\n", body.len());
            _ = stream.write_all(&[head.as_bytes(), &body].concat());
        }
    });
    vec![
        ("POLY_REMOTE", "gha://".into()),
        ("GITHUB_SERVER_URL", "http://github.localhost".into()),
        ("ACTIONS_CACHE_SERVICE_V2", "true".into()),
        ("ACTIONS_RESULTS_URL", format!("http://127.0.0.1:{port}/")),
        ("ACTIONS_RUNTIME_TOKEN", PASSWORD.into()),
    ]
}

pub fn read_request(stream: &TcpStream) -> Option<(String, Vec<u8>)> {
    let (mut reader, mut head) = (BufReader::new(stream), String::new());
    while !head.ends_with("\r\n\r\n") {
        reader.read_line(&mut head).ok().filter(|&length| length > 0)?;
    }
    let length = head.lines().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
    let mut body = vec![0; length.unwrap_or(0)];
    reader.read_exact(&mut body).ok().map(|()| (head, body))
}

fn answer_as_github(head: &str, body: Vec<u8>, port: u16, objects: &mut HashMap<String, Vec<u8>>) -> (u16, Vec<u8>) {
    let path = head.split([' ', '?']).nth(1).unwrap();
    if let Some(name) = path.strip_prefix("/blobs/") {
        return match head.starts_with("PUT") {
            true => (201, objects.insert(name.into(), body).unwrap_or_default()),
            false => (200, objects[name].clone()),
        };
    }
    if !head.contains(&format!("Bearer {PASSWORD}\r\n")) {
        return (401, Vec::new());
    }
    // Every request starts with its key: a tag, a length and the text.
    let name = str::from_utf8(&body[2..][..body[1].into()]).unwrap().rsplit('/').next().unwrap();
    let url = format!("http://127.0.0.1:{port}/blobs/{name}?sig={PASSWORD}");
    let ok_with_url = [&[0x08, 1, 0x12, url.len() as u8], url.as_bytes()].concat();
    match (path.rsplit('/').next().unwrap(), objects.contains_key(name)) {
        ("GetCacheEntryDownloadURL", true) | ("CreateCacheEntry", false) => (200, ok_with_url),
        ("CreateCacheEntry", true) => (409, Vec::new()),
        _ => (200, Vec::new()),
    }
}
