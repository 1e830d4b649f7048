//! The naive matrix product beside OpenBLAS, and the speed of memory.

use super::Bench;
use super::build::{Build, FAST_FLOAT};
use super::race::Contender;
use crate::command::Run;
use crate::packages::{self, Package};
use crate::table::{Table, percent};
use crate::{machine, progress};
use anyhow::{Context, Result, ensure};

const SIDES: [u32; 7] = [64, 200, 500, 1000, 1023, 1024, 2000];

/// rustc's code needs several seconds beyond this.
const LARGEST_FOR_RUSTC: u32 = 1000;

pub fn tables(bench: &Bench) -> Result<Vec<Table>> {
    let elements: Vec<_> =
        ["f64", "f32"].into_iter().filter(|element| bench.selects(&format!("product_{element}"))).collect();
    if elements.is_empty() {
        return Ok(Vec::new());
    }
    packages::ensure(&[Package {
        name: "libopenblas0",
        probe: &["sh", "-c", "/sbin/ldconfig -p | grep -q libopenblas.so.0"],
    }])?;
    let [rustc, ours, fast] = [Build::Baseline, Build::Native, FAST_FLOAT].map(|build| bench.build(build, "limits"));
    let (rustc, ours, fast) = (rustc?, ours?, fast?);
    let openblas = Contender { label: "OpenBLAS".into(), ..rustc.clone() };

    let header = ["Product", "OpenBLAS, GFLOP/s", "polyrustc", &fast.label, "rustc"];
    let mut products = Table::new("products", header);
    products
        .notes
        .push(format!("The last three columns are shares of the speed of {}, on one thread.", kernel(&openblas)?));
    let sides = bench.size.map_or(SIDES.to_vec(), |side| vec![side]);
    let bar = progress::bar("Timing products", elements.len() * sides.len());
    for (element, &n) in bar.wrap_iter(elements.iter().flat_map(|element| sides.iter().map(move |n| (element, n)))) {
        let (library, loops) = (format!("openblas_{element}@{n}"), format!("loops_{element}@{n}"));
        let entries = [(&openblas, &*library), (&ours, &loops), (&fast, &loops), (&rustc, &loops)];
        let times = bench.race_entries(&entries[..if n <= LARGEST_FOR_RUSTC { 4 } else { 3 }])?;
        let speed = format!("{:.1}", 2e-9 * f64::from(n).powi(3) / times[0]);
        let shares = times[1..].iter().map(|seconds| percent(times[0] / seconds));
        products.row(format!("{element}, n = {n}"), [speed].into_iter().chain(shares));
    }

    let mut bandwidth = Table::new("bandwidth", ["Data", "Read by one core, GB/s"]);
    for mib in [8, 32, 512] {
        let seconds = bench.race(std::slice::from_ref(&rustc), &format!("read@{mib}"))?[0];
        bandwidth.row(format!("{mib} MiB"), [format!("{:.0}", f64::from(mib << 20) / seconds / 1e9)]);
    }
    Ok(vec![products, bandwidth])
}

/// An OpenBLAS that does not know the CPU takes a kernel with narrow vectors, and would flatter us.
fn kernel(openblas: &Contender) -> Result<String> {
    let configuration = openblas.command().arg("--openblas").read()?;
    let words: Vec<_> = configuration.split_whitespace().filter(|word| !word.contains('=')).collect();
    let (version, kernel) = words.get(1).zip(words.last()).context("OpenBLAS did not name its kernel")?;
    let suitable: &[&str] = match (machine::has_feature("avx512f")?, machine::has_feature("avx2")?) {
        (true, _) => &["SkylakeX", "Cooperlake", "SapphireRapids"],
        (_, true) => &["Haswell", "Zen"],
        _ => &[kernel],
    };
    ensure!(
        suitable.contains(kernel),
        "OpenBLAS {version} chose its {kernel} kernel, which wastes this CPU; install a newer one"
    );
    Ok(format!("OpenBLAS {version} ({kernel} kernel)"))
}
