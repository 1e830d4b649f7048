//! Divides an optimized module into parts for instruction selection. The division depends on the module alone, and each
//! function gets the instructions that it would get in the whole.

use crate::llvm::{Linkage, Shelf, Unit, Value};
use inkwell::module::Module;
use std::collections::{HashMap, HashSet};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

/// About a second of work, beside which the cost of a part is small.
const INSTRUCTIONS_PER_PART: usize = 40_000;
/// Each part repeats the debug info of the functions inlined into it.
const MOST_PARTS: usize = 8;

pub struct Partition {
    pub parts: usize,
    /// The part that defines each symbol.
    homes: HashMap<Value, usize>,
}

impl Partition {
    /// Makes the local symbols that several parts need visible to them.
    pub fn of(module: &Module) -> Self {
        let unit = Unit::of(module);
        let defined = unit.functions().into_iter().filter(|function| !function.is_declaration());
        let functions: Vec<_> = defined.map(|function| (function, function.instructions().count())).collect();
        let total: usize = functions.iter().map(|(_, size)| size).sum();
        // Assembly can name local symbols and labels, which we cannot see.
        let parts = if unit.assembly().is_empty() { (total / INSTRUCTIONS_PER_PART).clamp(1, MOST_PARTS) } else { 1 };
        let mut partition = Self { parts, homes: HashMap::new() };
        if parts > 1 {
            partition.place(unit, &functions, total);
            // The name of rustc's module has the crate's unique id. Demanglers know this ending from thin LTO.
            let id = BuildHasherDefault::<DefaultHasher>::new().hash_one(module.get_source_file_name());
            partition.share(unit, &format!(".llvm.{id}"));
        }
        partition
    }

    fn place(&mut self, unit: Unit, functions: &[(Value, usize)], total: usize) {
        // Neighbours come from the same source module, and share most of their callees, data and debug info.
        let mut before = 0;
        for &(function, size) in functions {
            self.homes.insert(function, (before + size / 2) * self.parts / total);
            before += size;
        }
        // The first part has the lists of used symbols, and the debug info of all variables.
        for variable in unit.variables().into_iter().filter(|variable| !variable.is_declaration()) {
            if variable.linkage() == Linkage::LLVMAppendingLinkage {
                self.homes.extend(symbols_in(variable.operands()).into_iter().map(|used| (used, 0)));
            }
            if variable.linkage() != Linkage::LLVMPrivateLinkage || variable.has_metadata() {
                self.homes.insert(variable, 0);
            }
        }
        for alias in unit.aliases() {
            let home = symbols_in(alias.operands()).first().map_or(0, |target| *self.homes.entry(*target).or_default());
            self.homes.insert(alias, home);
        }
    }

    /// Puts each literal in the first part that uses it, and promotes whatever another part uses.
    fn share(&mut self, unit: Unit, ending: &str) {
        let placed = |object: Value| Some((object, *self.homes.get(&object)?));
        let mut users: Vec<_> = unit.objects().into_iter().filter_map(placed).rev().collect();
        let mut promoted = 0;
        while let Some((user, part)) = users.pop() {
            let body = user.is_function().then(|| user.instructions()).into_iter().flatten();
            for symbol in symbols_in(body.chain([user]).flat_map(Value::operands)) {
                if !symbol.is_local() {
                    // Its own part may have no use for it, and would then drop it.
                    match symbol.linkage() {
                        Linkage::LLVMLinkOnceODRLinkage => symbol.set_linkage(Linkage::LLVMWeakODRLinkage),
                        Linkage::LLVMLinkOnceAnyLinkage => symbol.set_linkage(Linkage::LLVMWeakAnyLinkage),
                        _ => {}
                    }
                    continue;
                }
                let home = *self.homes.entry(symbol).or_insert_with(|| {
                    users.push((symbol, part));
                    part
                });
                if home != part {
                    promoted += 1;
                    let is_private = symbol.linkage() == Linkage::LLVMPrivateLinkage;
                    symbol.rename(&(if is_private { format!("c{promoted}") } else { symbol.name() } + ending));
                    symbol.set_linkage(Linkage::LLVMExternalLinkage);
                    symbol.hide();
                }
            }
        }
    }

    /// Cuts the module down to one part. `shelf` has the bodies of all its functions.
    pub fn keep_only(&self, unit: Unit, shelf: &Shelf, part: usize) {
        let is_here = |symbol: &Value| *self.homes.get(symbol).unwrap_or(&0) == part;
        for symbol in unit.symbols().into_iter().filter(|symbol| shelf.has(*symbol) || !symbol.is_declaration()) {
            if is_here(&symbol) {
                shelf.put_back(symbol);
            } else if symbol.linkage() == Linkage::LLVMAppendingLinkage {
                symbol.delete_variable();
            } else if symbol.is_function() || (symbol.is_variable() && !is_plain_data(symbol)) {
                symbol.define_elsewhere();
            } else {
                // LLVM emits neither such an alias nor such data, but turns a small copy from the data into immediates.
                symbol.set_linkage(Linkage::LLVMAvailableExternallyLinkage);
            }
        }
        if part > 0 {
            unit.forget_variables_in_debug_info();
        }
    }
}

fn is_plain_data(variable: Value) -> bool {
    variable.is_constant_variable() && !variable.is_local() && symbols_in(variable.operands()).is_empty()
}

/// The functions, variables and aliases among `values` or inside constants among them, each once and in order.
fn symbols_in(values: impl IntoIterator<Item = Value>) -> Vec<Value> {
    fn visit(value: Value, seen: &mut HashSet<Value>, symbols: &mut Vec<Value>) {
        if value.is_symbol() {
            symbols.extend(seen.insert(value).then_some(value));
        } else if value.is_constant() {
            value.operands().into_iter().for_each(|part| visit(part, seen, symbols));
        }
    }
    let (mut seen, mut symbols) = (HashSet::new(), Vec::new());
    values.into_iter().for_each(|value| visit(value, &mut seen, &mut symbols));
    symbols
}
