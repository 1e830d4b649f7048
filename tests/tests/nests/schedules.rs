//! Edited JSCoP files: what is legal gets compiled, and the rest stops the build.

use crate::program::{Built, EXPORT, FORCE, Program, assert_has, assert_lacks, program};
use polyrustc_tests::{Project, Source};
use std::sync::LazyLock;

static PROGRAM: Program = program!("schedules");
static EXPORTED: LazyLock<Built> = LazyLock::new(|| PROGRAM.build(&[FORCE, EXPORT]));

const WRITTEN: &str = "[0, i0, 0, i1, 0]";
const INTERCHANGED: &str = "[i1, i0]";
const TILED: &str = "[floor(i0 / 8), floor(i1 / 24), i0, i1]";
/// Clears all sums first, and then goes along the rows, even columns first.
const SPLIT: [(&str, &str); 2] =
    [("[0, i0, 1, i1, 1]", "[1, i1, i0 mod 2, i0, 1]"), ("[0, i0, 1, i1, 2]", "[1, i1, i0 mod 2, i0, 2]")];

fn file_name(function: &str) -> String {
    format!("schedules-bin.{}.jscop", EXPORTED.nest(function).name)
}

#[track_caller]
fn edited(function: &str, edits: &[(&str, &str)]) -> String {
    edits.iter().fold(EXPORTED.export(function, "jscop").to_owned(), |text, (old, new)| {
        assert_has(&text, old);
        text.replace(old, new)
    })
}

fn build(project: &Project, function: &str, text: &str) -> Built {
    project.write(&format!("schedules/{}", file_name(function)), text);
    let built = PROGRAM.build_in(project, &[EXPORT, ("POLY_SCHEDULES", "schedules")]);
    assert_has(&built.description(function), "followed `");
    built.fast(&format!("{function}@5 {function}@67"));
    built
}

/// The build fails, with the file's name and these words.
#[track_caller]
fn rejected(function: &str, text: &str, words: &[&str]) {
    let project = PROGRAM.project();
    project.write(&format!("schedules/{}", file_name(function)), text);
    let error = project.wrapped().env("POLY_SCHEDULES", "schedules").build_error();
    [file_name(function).as_str()].iter().chain(words).for_each(|part| assert_has(&error, part));
}

/// The headers of the new loops, outermost first.
fn loops(built: &Built, function: &str) -> Vec<String> {
    let description = built.description(function);
    description.lines().filter_map(|line| line.trim().strip_prefix("for ")).map(str::to_owned).collect()
}

#[test]
fn the_edit_is_what_gets_compiled_and_is_in_the_cache_key() {
    let project = PROGRAM.project();
    let [interchanged, tiled, again] = [INTERCHANGED, TILED, INTERCHANGED]
        .map(|order| build(&project, "transpose", &edited("transpose", &[(WRITTEN, order)])));
    assert!(
        matches!(&loops(&interchanged, "transpose")[..], [outer, inner] if outer.starts_with("i1") && inner.starts_with("i0")),
        "{}",
        interchanged.description("transpose")
    );
    assert_eq!(loops(&tiled, "transpose").len(), 4);
    assert_has(tiled.export("transpose", "generated.ll"), ", 24");
    assert_lacks(interchanged.export("transpose", "generated.ll"), ", 24");
    assert_eq!(tiled.served, Some(Source::Compiled));
    assert!(again.served.is_some_and(|source| source != Source::Compiled));
    assert_eq!(again.description("transpose"), interchanged.description("transpose"));
}

#[test]
fn a_skew_makes_the_interchange_legal_in_a_file_with_bom_and_crlf() {
    let text = edited("diagonal", &[(WRITTEN, "[i0 + i1, i0]"), ("\n", "\r\n")]);
    let built = build(&PROGRAM.project(), "diagonal", &format!("\u{feff}{text}"));
    assert_has(&loops(&built, "diagonal")[0], "i0 + i1");
}

#[test]
fn an_illegal_interchange_names_the_dependence() {
    rejected("diagonal", &edited("diagonal", &[(WRITTEN, INTERCHANGED)]), &["breaks", "S0 -> S0"]);
}

#[test]
fn a_stale_file_names_the_field() {
    let text = edited("transpose", &[("0 <= i1", "1 <= i1")]);
    rejected("transpose", &text, &["`statements[0].domain`", "export the nest again"]);
}

#[test]
fn a_malformed_file_names_the_place() {
    rejected("transpose", &edited("transpose", &[("\"context\":", "\"context\"")]), &["not a JSCoP file", "line 3"]);
    rejected("transpose", &edited("transpose", &[(WRITTEN, "[i0 * i1]")]), &["`statements[0].schedule`"]);
}

#[test]
fn a_temporary_may_move_to_other_elements() {
    let project = PROGRAM.project();
    let moved = build(&project, "prefix_sums", &edited("prefix_sums", &[("Temporary2[i0]", "Temporary2[0]")]));
    // The columns now share one sum, so they can no longer run side by side.
    assert_has(EXPORTED.export("prefix_sums", "cleaned.ll"), " x double>");
    assert_lacks(moved.export("prefix_sums", "cleaned.ll"), "fadd <");
}

#[test]
fn scratch_beyond_a_gibibyte_runs_the_original() {
    let spread = edited("prefix_sums", &[("Temporary2[i0]", "Temporary2[1000000 * i0]"), SPLIT[0], SPLIT[1]]);
    build(&PROGRAM.project(), "prefix_sums", &spread).original("prefix_sums@150");
}

#[test]
fn a_read_may_not_get_another_value() {
    let text = edited("prefix_sums", &[("S0[i0] -> Temporary2[i0]", "S0[i0] -> Temporary2[i0 + 1]")]);
    rejected("prefix_sums", &text, &["S0 -> S1", "`Temporary2`"]);
}

#[test]
fn the_programs_own_memory_may_not_move() {
    let text = edited("transpose", &[("Memory0[i1, i0]", "Memory0[i0, i1]")]);
    rejected("transpose", &text, &["`statements[0].accesses[1].relation`", "changes the result"]);
}

#[test]
fn the_graph_shows_each_dependence_with_its_distance() {
    assert_has(EXPORTED.export("diagonal", "dot"), "S0 -> S0 [label=\"flow ");
    assert_has(EXPORTED.export("diagonal", "dot"), "(1, -1)");
    assert_lacks(EXPORTED.export("transpose", "dot"), "->");
}
