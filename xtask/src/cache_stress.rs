//! Concurrent builds on one store, while builds and the owner are killed, entries evicted and files damaged.

use crate::checkout::Tool;
use crate::command::{Run, cargo};
use crate::progress;
use anyhow::{Context, Result, bail, ensure};
use fastrand::Rng;
use std::collections::{BTreeMap, HashMap};
use std::fs;
use std::os::unix::fs::FileExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Mutex;
use std::thread;
use std::time::{Duration, Instant};

const BUILDS: usize = 3;
const LIBRARIES: [&str; 3] = ["low", "middle", "high"];
const HANG: Duration = Duration::from_secs(180);

#[derive(clap::Args)]
pub struct Options {
    #[arg(long, default_value_t = 200)]
    rounds: usize,
    /// Decides what happens in each round, though not how it interleaves
    #[arg(long, default_value_t = 0)]
    seed: u64,
    #[command(flatten)]
    tool: Tool,
}

/// The digit that each library contributes to the program's output.
type Version = [u8; LIBRARIES.len()];

struct Stress {
    wrapper: PathBuf,
    store: PathBuf,
    /// The first program that was built of each version. Every later one must be the same.
    programs: Mutex<HashMap<Version, Vec<u8>>>,
    tally: Mutex<BTreeMap<&'static str, usize>>,
}

pub fn run(options: &Options) -> Result<()> {
    let folder = tempfile::tempdir()?;
    let (wrapper, store) = (options.tool.wrapper()?, folder.path().join("store"));
    let stress = Stress { wrapper, store, programs: Mutex::default(), tally: Mutex::default() };
    let mut random = Rng::with_seed(options.seed);
    let bar = progress::bar(format!("{} rounds of {BUILDS} builds at once", options.rounds), options.rounds);
    for round in bar.wrap_iter(0..options.rounds) {
        thread::scope(|scope| {
            let builds: [_; BUILDS] = std::array::from_fn(|number| {
                let (stress, checkout, random) = (&stress, folder.path().join(number.to_string()), random.fork());
                scope.spawn(move || stress.build_and_check(&checkout, random))
            });
            for _ in 0..random.usize(0..3) {
                thread::sleep(Duration::from_millis(random.u64(0..150)));
                stress.disturb(&mut random);
            }
            builds.into_iter().try_for_each(|build| build.join().expect("a build's thread does not panic"))
        })
        .with_context(|| format!("in round {round}"))?;
    }
    _ = stress.cache_command("stop").read();
    let tally = stress.tally.into_inner()?;
    println!("No wrong artifact and no hang in {} rounds.", options.rounds);
    tally.iter().for_each(|(what, count)| println!("{count:>6} {what}"));
    ensure!(options.rounds < 10 || tally.contains_key("hits"), "nothing was ever restored");
    Ok(())
}

impl Stress {
    fn build_and_check(&self, checkout: &Path, mut random: Rng) -> Result<()> {
        let version: Version = std::array::from_fn(|_| random.u8(1..=2));
        write_project(checkout, version)?;
        let size = if random.u8(0..10) == 0 { "2MB" } else { "1GB" };
        if random.u8(0..4) == 0 {
            // The next build takes up what this one leaves.
            self.build(checkout, size, Some(Duration::from_millis(random.u64(0..250))))?;
        }
        self.build(checkout, size, None)?;

        let program = checkout.join("target/release/app");
        let (printed, expected) = (Command::new(&program).read()?, version.map(|digit| digit.to_string()).concat());
        ensure!(printed == expected, "the program printed {printed} and not {expected}");
        let bytes = fs::read(program)?;
        let mut programs = self.programs.lock().expect("no thread panics");
        ensure!(
            *programs.entry(version).or_insert_with(|| bytes.clone()) == bytes,
            "version {expected} has two programs"
        );
        for line in fs::read_to_string(checkout.join("log"))?.lines() {
            self.count(if line.contains("invocation-cache") { "hits" } else { "compiles" });
        }
        Ok(())
    }

    fn build(&self, checkout: &Path, size: &str, kill_after: Option<Duration>) -> Result<()> {
        let mut command = cargo(checkout);
        command.args(["build", "--release", "--quiet", "--target-dir=target"]).env("RUSTC_WRAPPER", &self.wrapper);
        self.isolate(&mut command).env("POLY_CACHE_SIZE", size).env("POLY_LOG", checkout.join("log"));
        let (mut build, start) = (command.stdin(Stdio::null()).process_group(0).spawn()?, Instant::now());
        while start.elapsed() < kill_after.unwrap_or(HANG) {
            match build.try_wait()? {
                Some(status) if status.success() => return Ok(()),
                Some(status) => bail!("the build failed with {status}"),
                None => thread::sleep(Duration::from_millis(5)),
            }
        }
        kill(-(build.id() as i32));
        build.wait()?;
        ensure!(kill_after.is_some(), "the build hung");
        self.count("builds killed");
        Ok(())
    }

    fn disturb(&self, random: &mut Rng) {
        let folder = self.store.join("v1");
        let (what, happened) = match random.u8(0..20) {
            0..6 => ("owners killed", self.kill_owner(&folder)),
            6..15 => ("blobs damaged", pick(&folder.join("blobs"), random).and_then(|blob| damage(&blob, random))),
            15..17 => {
                ("index files damaged", pick(&folder.join("index"), random).and_then(|file| damage(&file, random)))
            }
            17..19 => ("collections", self.cache_command("gc").env("POLY_CACHE_SIZE", "3MB").read().map(drop).ok()),
            _ => ("clearings", self.cache_command("clear").read().map(drop).ok()),
        };
        happened.inspect(|()| self.count(what));
    }

    fn kill_owner(&self, folder: &Path) -> Option<()> {
        let id: i32 = fs::read_to_string(folder.join("owner.lock")).ok()?.trim().parse().ok()?;
        // The owner may have ended, and its number gone to a stranger.
        let command_line = fs::read_to_string(format!("/proc/{id}/cmdline")).ok()?;
        command_line.contains(self.store.to_str()?).then(|| kill(id))
    }

    fn cache_command(&self, name: &str) -> Command {
        let mut command = Command::new(self.wrapper.with_file_name("cargo-poly"));
        self.isolate(&mut command).args(["cache", name]);
        command
    }

    fn isolate<'a>(&self, command: &'a mut Command) -> &'a mut Command {
        command.env("POLY_CACHE_DIR", &self.store).env("POLY_CACHE", "on").env_remove("POLY_REMOTE")
    }

    fn count(&self, what: &'static str) {
        *self.tally.lock().expect("no thread panics").entry(what).or_default() += 1;
    }
}

/// A chain of libraries under a program, with nothing built.
fn write_project(checkout: &Path, version: Version) -> Result<()> {
    _ = fs::remove_dir_all(checkout);
    let package = |folder: &Path, name: &str, rest: &str, file: &str, source: String| {
        fs::create_dir_all(folder.join("src"))?;
        let manifest = format!("[package]\nname = \"{name}\"\nedition = \"2024\"\n[dependencies]\n{rest}");
        fs::write(folder.join("Cargo.toml"), manifest).and_then(|()| fs::write(folder.join("src").join(file), source))
    };
    let (mut dependency, mut digits) = (String::new(), "String::new()".to_owned());
    for (name, digit) in LIBRARIES.into_iter().zip(version) {
        let source = format!("#[inline(never)] pub fn digits() -> String {{ {digits} + \"{digit}\" }}");
        package(&checkout.join(name), name, &dependency, "lib.rs", source)?;
        (dependency, digits) = (format!("{name} = {{ path = \"../{name}\" }}\n"), format!("{name}::digits()"));
    }
    let rest = dependency.replace("../", "") + "[workspace]";
    Ok(package(checkout, "app", &rest, "main.rs", format!("fn main() {{ print!(\"{{}}\", {digits}) }}"))?)
}

/// A file somewhere under `path`.
fn pick(path: &Path, random: &mut Rng) -> Option<PathBuf> {
    let Ok(entries) = fs::read_dir(path) else { return Some(path.into()) };
    let mut entries: Vec<_> = entries.flatten().map(|entry| entry.path()).collect();
    random.shuffle(&mut entries);
    entries.iter().find_map(|entry| pick(entry, random))
}

fn damage(path: &Path, random: &mut Rng) -> Option<()> {
    let file = fs::File::options().write(true).open(path).ok()?;
    let place = random.u64(0..=file.metadata().ok()?.len());
    match random.u8(0..4) {
        0 => fs::remove_file(path),
        1 => file.set_len(place),
        _ => file.write_all_at(&random.u64(..).to_le_bytes(), place),
    }
    .ok()
}

fn kill(id: i32) {
    // SAFETY: the call touches no memory.
    unsafe { libc::kill(id, libc::SIGKILL) };
}
