//! Figures as Markdown that also reads well in a terminal.

use serde::Serialize;
use std::fmt;

#[derive(Serialize)]
pub struct Table {
    /// Names the place in the docs where it is recorded.
    pub name: String,
    pub header: Vec<String>,
    pub rows: Vec<Vec<String>>,
    /// Sentences that follow it.
    pub notes: Vec<String>,
}

impl Table {
    pub fn new(name: &str, header: impl IntoIterator<Item = impl ToString>) -> Self {
        Self { name: name.into(), header: strings(header), rows: Vec::new(), notes: Vec::new() }
    }

    pub fn row(&mut self, label: impl ToString, cells: impl IntoIterator<Item = impl ToString>) {
        self.rows.push([vec![label.to_string()], strings(cells)].concat());
    }
}

fn strings(cells: impl IntoIterator<Item = impl ToString>) -> Vec<String> {
    cells.into_iter().map(|cell| cell.to_string()).collect()
}

impl fmt::Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let cells = |column: usize| self.rows.iter().filter_map(move |row| row.get(column));
        let width =
            |column| cells(column).chain([&self.header[column]]).map(|cell| cell.chars().count()).fold(3, usize::max);
        let numeric = |column| column > 0 && cells(column).any(|cell| cell.starts_with(|c: char| c.is_ascii_digit()));
        let columns: Vec<_> = (0..self.header.len()).map(|column| (width(column), numeric(column))).collect();
        let rule =
            columns.iter().map(|&(width, numeric)| "-".repeat(width - 1) + if numeric { ":" } else { "-" }).collect();
        for row in [&self.header, &rule].into_iter().chain(&self.rows) {
            for (at, &(width, numeric)) in columns.iter().enumerate() {
                let cell = row.get(at).map_or("", String::as_str);
                if numeric { write!(f, "| {cell:>width$} ")? } else { write!(f, "| {cell:width$} ")? }
            }
            writeln!(f, "|")?;
        }
        self.notes
            .iter()
            .enumerate()
            .try_for_each(|(at, note)| writeln!(f, "{}{note}", if at == 0 { "\n" } else { "" }))
    }
}

pub fn ratio(ratio: f64) -> String {
    if ratio < 9.995 { format!("{ratio:.2}x") } else { format!("{ratio:.1}x") }
}

pub fn percent(share: f64) -> String {
    format!("{:.*}%", usize::from(share < 0.1), 100.0 * share)
}

pub fn duration(seconds: f64) -> String {
    let units = [(1.0, "s"), (1e-3, "ms"), (1e-6, "µs")];
    let (scale, unit) = units.into_iter().find(|(scale, _)| seconds >= *scale).unwrap_or((1e-9, "ns"));
    let value = seconds / scale;
    format!("{value:.*} {unit}", usize::from(value < 100.0) + usize::from(value < 10.0))
}
