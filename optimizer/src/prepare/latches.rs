//! Gives each loop one back edge. LLVM would otherwise read a `continue` as a second loop within the first.

use super::Flow;
use crate::llvm::{Block, Builder, Unit, Value};

pub fn merge(unit: Unit, function: Value) {
    let flow = Flow::of(function);
    for found in &flow.loops {
        let header = flow.blocks[found.header];
        let latches: Vec<Block> = flow.predecessors[found.header]
            .iter()
            .filter(|from| found.blocks.contains(from))
            .map(|from| flow.blocks[*from])
            .collect();
        if latches.len() < 2 || header.is_landing_pad() {
            continue;
        }
        let latch = Builder::at_end(unit, header).new_block();
        let builder = Builder::at_end(unit, latch);
        for phi in header.phis() {
            let (back, mut others): (Vec<_>, Vec<_>) =
                phi.incoming().into_iter().partition(|(_, from)| latches.contains(from));
            others.push((builder.phi_of(&back), latch));
            phi.set_incoming(unit, &others);
        }
        builder.jump(header);
        latches.iter().for_each(|from| from.redirect(header, latch));
    }
}
