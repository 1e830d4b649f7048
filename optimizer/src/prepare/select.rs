//! Picks candidate functions from unoptimized IR, in time linear in the module.

use super::arithmetic::from_standard_library;
use super::inlining::{self, Item};
use super::obstacles;
use super::summary::{Contents, Hopeless, Summary, summarize};
use crate::llvm::{Linkage, Unit, Value};
use std::collections::{HashMap, HashSet};

/// Unoptimized instructions, with callees, above which a function is not inlined into a nest.
const INLINE_LIMIT: usize = 20_000;
/// A larger function is not given copies of other candidates, whose nests would then be optimized once more.
const SHARING_LIMIT: usize = 6_000;

pub struct Selection {
    pub candidates: Vec<Value>,
    /// The calls to inline, in candidates and in the callees that they bring in.
    pub inlined: HashSet<Value>,
    pub hopeless: Vec<Hopeless>,
}

#[derive(Default)]
struct Selector {
    summaries: HashMap<Value, Summary>,
    items: HashMap<Value, Vec<Item>>,
    roots: HashSet<Value>,
    hopeless: Vec<Hopeless>,
    /// The definitions that other crates offer, by name.
    offered: HashMap<String, Value>,
}

/// Looks into the `offered` functions of other modules as if they had been imported.
pub fn select(unit: Unit, offered: &[Value]) -> Selection {
    let offered = offered.iter().map(|function| (function.name(), *function)).collect();
    let mut selector = Selector { offered, ..Selector::default() };
    let ours =
        |function: &Value| !function.is_declaration() && function.linkage() != Linkage::LLVMAvailableExternallyLinkage;
    let functions: Vec<Value> = unit.functions().into_iter().filter(ours).collect();
    functions.iter().for_each(|function| _ = selector.summary(*function));
    let candidates: Vec<Value> = functions.into_iter().filter(|function| selector.roots.contains(function)).collect();
    selector.hopeless.retain(|nest| nest.function.unit() == unit && ours(&nest.function));
    Selection { inlined: inlining::choose(&candidates, &selector.items), candidates, hopeless: selector.hopeless }
}

impl Selector {
    fn summary(&mut self, function: Value) -> Summary {
        if let Some(known) = self.summaries.get(&function) {
            return known.clone();
        }
        // A recursive call finds this.
        let opaque = Summary::opaque(obstacles::call(function));
        self.summaries.insert(function, opaque.clone());
        let is_off_limits = || {
            function.has("optnone")
                || function.has("naked")
                || function.string_attribute(crate::transform::MARK).is_some()
        };
        let summary = if !function.is_declaration() {
            (!is_off_limits()).then(|| self.look_into(function)).flatten()
        } else if let Some(definition) = self.offered.get(&function.name()) {
            Some(self.summary(*definition))
        } else {
            let is_float = |one: &Value| one.ty().scalar().is_some_and(|ty| ty.is_float());
            let on_floats = !function.parameters().is_empty() && function.parameters().iter().all(is_float);
            let is_portable = function.is_intrinsic() && !function.name().starts_with(obstacles::OF_THE_CPU);
            (is_portable || on_floats).then(Summary::default)
        };
        self.summaries.entry(function).insert_entry(summary.unwrap_or(opaque)).get().clone()
    }

    /// `None` for a function that its callers are not to see through.
    fn look_into(&mut self, function: Value) -> Option<Summary> {
        let mut contents = summarize(function, &mut |callee| self.summary(callee));
        if contents.summary.holds_candidate && contents.summary.size > SHARING_LIMIT {
            contents = summarize(function, &mut |callee| match self.summary(callee) {
                Summary { holds_candidate: true, .. } => Summary::opaque(obstacles::call(callee)),
                summary => summary,
            });
        }
        let Contents { mut summary, items, hopeless } = contents;
        self.items.insert(function, items);
        self.hopeless.extend(hopeless);
        // The library's own nests sort and search.
        let is_of_interest = summary.is_numeric || !from_standard_library(function);
        let promising = summary.promising && is_of_interest && !function.has("minsize") && !function.has("cold");
        let is_root = promising && !belongs_to_callers(function, &summary);
        if is_root {
            self.roots.insert(function);
            // A candidate is still worth seeing from a loop that calls it, as a sweep is from the steps in time.
            (summary.promising, summary.holds_candidate) = (false, true);
        }
        let limit = if is_root { SHARING_LIMIT / 2 } else { INLINE_LIMIT };
        (!function.has("noinline") && summary.size <= limit).then_some(summary)
    }
}

/// Whether its nest is better seen from its caller, as that of a closure or of an instance of `fold` is.
fn belongs_to_callers(function: Value, summary: &Summary) -> bool {
    let only_called = function.users().iter().all(|user| user.callee() == Some(function));
    let is_closure = function.path().ends_with('}') && function.users().len() == 1;
    only_called
        && (is_closure || from_standard_library(function))
        && function.is_local()
        && !function.has("noinline")
        && summary.size <= INLINE_LIMIT
}
