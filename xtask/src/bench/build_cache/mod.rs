//! The build cache beside sccache and kache. `docs/cache.md` describes the method.

mod projects;
mod store_size;
mod wrappers;

use super::Bench;
use crate::command::Run;
use crate::progress;
use crate::table::{self, Table};
use anyhow::Result;
use projects::{Checkout, Project};
use wrappers::Wrapper;

pub use projects::RIPGREP_VERSION;

/// A slow build is not repeated once it has taken this long in all.
const SECONDS_A_CASE: f64 = 8.0;
const TURNS_A_ROUND: usize = 3;

pub fn warm(bench: &Bench) -> Result<Vec<Table>> {
    let header = ["Warm build", "polyrustc", "with its start", "kache", "sccache", "÷ kache", "÷ sccache"];
    let mut table = Table::new("warm-builds", header);
    for project in Project::ALL.into_iter().filter(|project| bench.selects(project.name())) {
        let folder = bench.folder.join("caches").join(project.name());
        let ours = Wrapper::polyrustc(&bench.wrapper, &folder.join("polyrustc"))?;
        let (kache, sccache) = (Wrapper::kache(&folder.join("kache"))?, Wrapper::sccache(&folder.join("sccache"))?);
        let home = project.check_out()?;
        for wrapper in [&kache, &sccache, &ours] {
            progress::step(format!("Filling {}'s cache with {}", wrapper.name, project.name()));
            home.build(Some(wrapper))?;
        }
        for (place, moves) in [("same path", false), ("another path", true)] {
            progress::step(format!("Timing {}, {place}", project.name()));
            let build =
                |wrapper| if moves { project.check_out()?.build(Some(wrapper)) } else { home.build(Some(wrapper)) };
            let cases = [(&ours, false), (&ours, true), (&kache, false), (&sccache, false)];
            let [own, starting, kache, sccache] = medians(bench, cases, |&(wrapper, restart)| {
                if restart {
                    wrapper.stop()?;
                }
                Ok(build(wrapper)?.seconds)
            })?;
            let times = [own, starting, kache, sccache].map(table::duration);
            let ratios = [own / kache, own / sccache].map(|ratio| format!("{ratio:.3}"));
            table.row(format!("{}, {place}", project.name()), times.into_iter().chain(ratios));
        }
        table.notes.push(work_left(project, &home, &ours)?);
    }
    table.notes.push(format!("The peers are {} and {}.", wrappers::KACHE, wrappers::SCCACHE).replace('@', " "));
    Ok(vec![table, store_size::table(bench)?])
}

pub fn cold(bench: &Bench) -> Result<Vec<Table>> {
    let mut table = Table::new("cold-builds", ["Cold build", "plain", "`POLY_OPTIMIZE=off`", "÷ plain"]);
    for project in Project::ALL.into_iter().filter(|project| bench.selects(project.name())) {
        progress::step(format!("Timing cold builds of {}", project.name()));
        let checkout = project.check_out()?;
        let mut times = [Vec::new(), Vec::new()];
        for _ in 0..bench.rounds {
            let folder = tempfile::tempdir()?;
            let empty = Wrapper::polyrustc(&bench.wrapper, folder.path())?.with("POLY_OPTIMIZE", "off");
            times[0].push(checkout.build(None)?.seconds);
            times[1].push(checkout.build(Some(&empty))?.seconds);
        }
        let [plain, cached] = times.map(median);
        table.row(project.name(), [table::duration(plain), table::duration(cached), table::ratio(cached / plain)]);
    }
    Ok(vec![table])
}

/// The cases take turns, so that a drift in the machine's speed meets them all.
fn medians<T, const N: usize>(bench: &Bench, cases: [T; N], time: impl Fn(&T) -> Result<f64>) -> Result<[f64; N]> {
    let mut times = [const { Vec::new() }; N];
    for _ in 0..bench.rounds as usize * TURNS_A_ROUND {
        for (case, times) in cases.iter().zip(&mut times) {
            if times.iter().sum::<f64>() < SECONDS_A_CASE {
                times.push(time(case)?);
            }
        }
    }
    Ok(times.map(median))
}

pub fn median(mut times: Vec<f64>) -> f64 {
    times.sort_by(f64::total_cmp);
    times[times.len() / 2]
}

/// What a warm build still does.
fn work_left(project: Project, checkout: &Checkout, ours: &Wrapper) -> Result<String> {
    ours.control().args(["stats", "--reset"]).read()?;
    checkout.build(Some(ours))?;
    let statistics: serde_json::Value = serde_json::from_str(&ours.control().args(["stats", "--json"]).read()?)?;
    let count = |outcome| statistics["invocation"][outcome].as_u64().unwrap_or_default();
    let (hits, all) = (count("hits"), count("hits") + count("misses") + count("uncacheable"));
    let (name, scripts) = (project.name(), checkout.build_scripts_run()?);
    Ok(format!("For {name}, polyrustc restores {hits} of {all} invocations, and cargo runs {scripts} build scripts."))
}
