//! Speed-ups as bars on a logarithmic scale.

use super::speed::Standings;
use crate::table::ratio;
use std::fmt::Write;

const COLOURS: [&str; 3] = ["#d9590b", "#a3adb8", "#3f6f9f"];
const WIDTH: f64 = 900.0;
const LEFT: f64 = 52.0;
const TOP: f64 = 64.0;
const BOTTOM: f64 = 290.0;

pub fn svg(standings: &Standings) -> String {
    let mut cases: Vec<_> = standings.cases.iter().collect();
    cases.sort_by(|a, b| b.speedups[0].total_cmp(&a.speedups[0]));
    let exponents = cases.iter().flat_map(|case| &case.speedups).map(|speedup| speedup.log2());
    let (low, high) = exponents.fold((-1.0f64, 1.0f64), |(low, high), e| (low.min(e.floor()), high.max(e.ceil())));
    let y = |speedup: f64| BOTTOM - (speedup.log2() - low) / (high - low) * (BOTTOM - TOP);

    let mut svg = format!(
        "<svg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 {WIDTH} 370' font-family='sans-serif' font-size='12' fill='#24292f'>\n\
         <rect width='{WIDTH}' height='370' rx='6' fill='white'/>\n\
         <text x='{LEFT}' y='24' font-size='15' font-weight='bold'>PolyBench in safe Rust: speed-up over rustc, on one thread</text>\n"
    );
    for exponent in low as i32..=high as i32 {
        let (speedup, colour) = (2f64.powi(exponent), if exponent == 0 { "#24292f" } else { "#e3e6ea" });
        let label = if exponent < 0 { format!("1/{}", 1.0 / speedup) } else { format!("{speedup}x") };
        _ = writeln!(svg, "<path d='M{LEFT} {:.1}H{}' stroke='{colour}'/>", y(speedup), WIDTH - 12.0);
        _ = writeln!(svg, "<text x='{}' y='{:.1}' text-anchor='end'>{label}</text>", LEFT - 6.0, y(speedup) + 4.0);
    }
    for (at, ((label, mean), colour)) in standings.labels.iter().zip(standings.means()).zip(COLOURS).enumerate() {
        let x = LEFT + 260.0 * at as f64;
        _ = writeln!(svg, "<rect x='{x}' y='37' width='11' height='11' fill='{colour}'/>");
        _ = writeln!(svg, "<text x='{}' y='47'>{label}: geometric mean {}</text>", x + 16.0, ratio(mean));
    }
    let slot = (WIDTH - LEFT - 12.0) / cases.len() as f64;
    let width = 0.78 * slot / standings.labels.len() as f64;
    for (at, case) in cases.iter().enumerate() {
        let start = LEFT + slot * (at as f64 + 0.11);
        for (series, (&speedup, colour)) in case.speedups.iter().zip(COLOURS).enumerate() {
            let (x, top, height) =
                (start + width * series as f64, y(speedup.max(1.0)), (y(speedup) - y(1.0)).abs().max(1.0));
            _ = writeln!(
                svg,
                "<rect x='{x:.1}' y='{top:.1}' width='{width:.1}' height='{height:.1}' fill='{colour}'/>"
            );
        }
        let (x, y) = (start + 0.5 * slot, BOTTOM + 12.0);
        _ = writeln!(svg, "<text transform='translate({x:.1} {y}) rotate(-45)' text-anchor='end'>{}</text>", case.name);
    }
    svg + "</svg>\n"
}
