//! Nests that reach their data through another crate's functions.

use crate::fixture::forced;
use polyrustc_tests::{Project, stdout_of, tool};

const GRID: &str = "
pub struct Grid { pub cells: Vec<f64>, pub width: usize }
static READS: std::sync::atomic::AtomicUsize = std::sync::atomic::AtomicUsize::new(0);
impl Grid {
    pub fn get(&self, row: usize, column: usize) -> f64 {
        assert!(column < self.width, \"no such column\");
        self.cells[row * self.width + column]
    }
    pub fn get_counted(&self, row: usize, column: usize) -> f64 {
        READS.store(reads() + 1, std::sync::atomic::Ordering::Relaxed);
        self.get(row, column)
    }
}
#[inline(never)]
pub fn reads() -> usize { READS.load(std::sync::atomic::Ordering::Relaxed) }
";

const MAIN: &str = "
use {facade::*, std::hint::black_box};
#[inline(never)]
fn column_sums(sums: &mut [f64], grid: &Grid, rows: usize) {
    for column in 0..sums.len() { for row in 0..rows { sums[column] += grid.get(row, column); } }
}
#[inline(never)]
fn counted_sums(sums: &mut [f64], grid: &Grid, rows: usize) {
    for column in 0..sums.len() { for row in 0..rows { sums[column] += grid.get_counted(row, column); } }
}
fn main() {
    let grid = black_box(Grid { cells: (1..=400).map(|n| 1.0 / n as f64).collect(), width: 20 });
    std::panic::set_hook(Box::new(|panic| println!(\"{panic}\")));
    for (rows, columns) in [(20, 20), (20, 21), (21, 20)] {
        let mut sums = vec![0.0; black_box(columns)];
        _ = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| column_sums(&mut sums, &grid, black_box(rows))));
        println!(\"{sums:?}\");
    }
    counted_sums(black_box(&mut [0.0; 20]), &grid, black_box(20));
    println!(\"{} reads\", reads());
}";

/// `app` sees `grid` only through `facade`.
fn project() -> Project {
    let project = Project::program(MAIN);
    project.package(".", "app", "[dependencies]\nfacade.path = \"facade\"\n[workspace]");
    project
        .package("facade", "facade", "[dependencies]\ngrid.path = \"../grid\"")
        .write("facade/src/lib.rs", "pub use grid::*;");
    project.package("grid", "grid", "").write("grid/src/lib.rs", GRID);
    project
}

#[test]
fn an_accessor_is_seen_through_with_its_panics_and_follows_edits() {
    let project = project();
    for source in [GRID.to_owned(), GRID.replace("+ column]", "+ column] * 2.0")] {
        project.write("grid/src/lib.rs", source);
        let build = forced(&project).build();
        let (printed, counts) = build.run_counting("app");
        let runs = counts[&build.assert_optimized("column_sums").name];
        assert_eq!((runs.fast, runs.original), (1, 2));
        assert_eq!(printed, project.plain().build().run("app"));
        crate::fixture::assert_mentions(&printed, &["grid/src/lib.rs:6:9", "no such column", "400 reads"]);
    }
}

#[test]
fn accessors_are_not_taken_from_beside_a_library_that_plain_rustc_has_replaced() {
    let project = project();
    let library = ["-O", "--edition=2024", "--crate-type=lib", "--crate-name=facade", "grid/src/lib.rs"];
    let program = ["-O", "--edition=2024", "src/main.rs", "--extern=facade=libfacade.rlib"];
    let wrapped = |arguments: &[&str]| {
        stdout_of(project.command(tool("polyrustc")).arg("rustc").args(arguments).env("POLY_OPTIMIZE", "force"))
    };
    wrapped(&library);
    project.write("grid/src/lib.rs", GRID.replace("+ column]", "+ column] * 2.0"));
    stdout_of(project.command("rustc").args(library));
    wrapped(&program);
    stdout_of(project.command("rustc").args(program).arg("-oplain"));
    let [ours, rustcs] = ["main", "plain"].map(|name| stdout_of(&mut project.command(project.path(name))));
    assert_eq!(ours, rustcs);
}
