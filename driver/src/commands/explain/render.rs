//! Records in the style of rustc's diagnostics.

use crate::commands::shell::counted;
use crate::counts::Runs;
use crate::record::Record;
use annotate_snippets::{AnnotationKind, Element, Group, Level, Origin, Snippet};
use polyrustc_optimizer::report::{Location, NestReport, Outcome};
use std::collections::BTreeMap;
use std::ops::Range;
use std::path::Path;

pub struct Renderer<'a> {
    pub root: &'a Path,
    pub structure: bool,
    pub counts: Option<&'a BTreeMap<String, Runs>>,
}

impl Renderer<'_> {
    pub fn render(&self, record: &Record) -> String {
        let mut groups = Vec::new();
        if let Some(reason) = &record.passed_through {
            let title = Level::NOTE.primary_title(format!("`{}` was compiled by plain rustc", record.name));
            groups.push(title.element(Level::NOTE.with_name("because").message(reason)));
        }
        if let Some(cause) = &record.fallback {
            let title = Level::WARNING
                .primary_title(format!("a build of `{}` went on without the loop optimizer", record.name));
            let help = "the crate was built correctly; `cargo clean --release -p` with its package makes the next build try again";
            groups.push(title.elements([Level::NOTE.message(cause), Level::HELP.message(help)]));
        }
        for (nest, copies) in self.distinct(&record.nests) {
            let repeated =
                (copies > 1).then(|| Level::NOTE.message(format!("the same goes for all {copies} copies of it")));
            groups.push(self.nest(nest).elements(repeated));
        }
        groups.into_iter().map(|group| annotate_snippets::Renderer::styled().render(&[group]) + "\n\n").collect()
    }

    /// Generics and inlining copy a nest. Copies that would read the same are shown once, with their number.
    fn distinct<'a>(&self, nests: &'a [NestReport]) -> Vec<(&'a NestReport, usize)> {
        let look = |nest: &'a NestReport| {
            (&nest.function, &nest.outcome, self.counts.and_then(|counts| counts.get(&nest.name)))
        };
        let mut distinct: Vec<(&NestReport, usize)> = Vec::new();
        for at_one_place in nests.chunk_by(|a, b| a.location.is_some() && a.location == b.location) {
            let first = distinct.len();
            for nest in at_one_place {
                match distinct[first..].iter_mut().find(|(other, _)| look(other) == look(nest)) {
                    Some((_, copies)) => *copies += 1,
                    None => distinct.push((nest, 1)),
                }
            }
        }
        distinct
    }

    fn nest<'a>(&self, nest: &'a NestReport) -> Group<'a> {
        let subject = match nest.depth {
            0 | 1 => format!("loop in `{}`", nest.function),
            depth => format!("nest of {depth} loops in `{}`", nest.function),
        };
        let note = |name, text: String| Level::NOTE.with_name(name).message(text);
        match &nest.outcome {
            Outcome::Optimized { steps, guard, structure } => {
                let list = |name, items: &[String]| (!items.is_empty()).then(|| note(name, items.join("\n")));
                let runs = self.counts.map(|counts| describe(counts.get(&nest.name).copied().unwrap_or_default()));
                Group::with_title(Level::NOTE.with_name("optimized").primary_title(subject))
                    .elements(self.sources(nest.location.as_ref(), None))
                    .elements(list("done", steps))
                    .elements(list("guard", guard))
                    .elements(self.structure.then(|| note("loops", structure.trim_end().into())))
                    .elements(runs.map(|runs| note("runs", runs)))
            }
            Outcome::Refused { reason, help, location, .. } => {
                Group::with_title(Level::WARNING.with_name("not optimized").primary_title(subject))
                    .elements(self.sources(nest.location.as_ref(), location.as_ref()))
                    .element(note("because", reason.clone()))
                    .elements(help.iter().map(|help| Level::HELP.message(help)))
            }
        }
    }

    /// The nest's first line, and the construct that stopped us.
    fn sources<'a>(&self, nest: Option<&Location>, obstacle: Option<&Location>) -> Vec<Element<'a>> {
        let marks =
            [nest.map(|at| (at, None)), obstacle.filter(|at| Some(*at) != nest).map(|at| (at, Some("stopped here")))];
        let marks: Vec<_> = marks.into_iter().flatten().collect();
        let source = |marks: &[(&Location, Option<&'a str>)]| {
            let (first, _) = marks[0];
            let path = self.root.join(&first.file);
            let shown = path.strip_prefix(self.root).unwrap_or(&path).display().to_string();
            // rustc's positions do not count a byte order mark.
            let text = std::fs::read_to_string(&path).unwrap_or_default().trim_start_matches('\u{feff}').to_owned();
            let annotate = |(at, label): &(&Location, Option<&'a str>)| {
                let kind = if label.is_none() { AnnotationKind::Primary } else { AnnotationKind::Context };
                Some(kind.span(span(&text, at, label.is_none())?).label(*label))
            };
            match marks.iter().filter_map(annotate).collect::<Vec<_>>() {
                none if none.is_empty() => Origin::path(shown).line(first.line as usize).into(),
                annotations => Snippet::source(text).path(shown).annotations(annotations).into(),
            }
        };
        marks.chunk_by(|(a, _), (b, _)| a.file == b.file).map(source).collect()
    }
}

/// From the location, or from the start of its line, to the end of the line's code.
fn span(text: &str, at: &Location, whole_line: bool) -> Option<Range<usize>> {
    let mut lines = text.split_inclusive('\n');
    let start: usize = lines.by_ref().take((at.line as usize).checked_sub(1)?).map(str::len).sum();
    let line = lines.next()?.trim_end().trim_end_matches(['{', ';']).trim_end();
    let column =
        line.char_indices().nth((at.column as usize).saturating_sub(1)).filter(|_| !whole_line && at.column > 0);
    let offset = column.map_or(line.len() - line.trim_start().len(), |(offset, _)| offset);
    Some(start + offset..start + line.len())
}

fn describe(runs: Runs) -> String {
    match runs {
        Runs { fast: 0, original: 0 } => "never reached".into(),
        Runs { fast, original: 0 } => format!("{}, all on the fast path", counted(fast, "call")),
        Runs { fast, original } => format!(
            "{} on the fast path, {original} on the original loops (a small input, or the guard failed)",
            counted(fast, "call")
        ),
    }
}
