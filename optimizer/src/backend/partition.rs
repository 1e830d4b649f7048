//! Divides an optimized module into parts for instruction selection. The division depends on the module alone, and each
//! function gets the instructions that it would get in the whole.

use super::llvm::{self, Kind, Value};
use crate::transform::Error;
use inkwell::GlobalVisibility;
use inkwell::module::{Linkage, Module};
use inkwell::values::{FunctionValue, GlobalValue};
use std::collections::{HashMap, HashSet};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

/// About a second of work, beside which the cost of a part is small.
const INSTRUCTIONS_PER_PART: usize = 40_000;
/// Each part repeats the debug info of the functions inlined into it.
const MOST_PARTS: usize = 8;

pub struct Partition<'ctx> {
    pub parts: usize,
    /// The part that defines each symbol.
    homes: HashMap<Value<'ctx>, usize>,
}

impl<'ctx> Partition<'ctx> {
    /// Makes the local symbols that several parts need visible to them.
    pub fn of(module: &Module<'ctx>) -> Self {
        let defined = module.get_functions().filter(|function| !function.as_global_value().is_declaration());
        let functions: Vec<_> = defined.map(|function| (function, llvm::instructions(function).count())).collect();
        let total: usize = functions.iter().map(|(_, size)| size).sum();
        // Assembly can name local symbols and labels, which we cannot see.
        let parts =
            if llvm::assembly(module).is_empty() { (total / INSTRUCTIONS_PER_PART).clamp(1, MOST_PARTS) } else { 1 };
        let mut partition = Self { parts, homes: HashMap::new() };
        if parts > 1 {
            partition.place(module, &functions, total);
            partition.share(module);
        }
        partition
    }

    fn place(&mut self, module: &Module<'ctx>, functions: &[(FunctionValue<'ctx>, usize)], total: usize) {
        // Neighbours come from the same source module, and share most of their callees, data and debug info.
        let mut before = 0;
        for &(function, size) in functions {
            self.homes.insert(Value::of(function), (before + size / 2) * self.parts / total);
            before += size;
        }
        // The first part has the lists of used symbols, and the debug info of all variables.
        for variable in module.get_globals().filter(|variable| !variable.is_declaration()) {
            if variable.get_linkage() == Linkage::Appending {
                self.homes.extend(symbols_in(Value::of(variable).operands()).into_iter().map(|used| (used, 0)));
            }
            if variable.get_linkage() != Linkage::Private || llvm::has_metadata(variable) {
                self.homes.insert(Value::of(variable), 0);
            }
        }
        for (alias, aliasee) in llvm::aliases(module) {
            let home = symbols_in([aliasee]).first().map_or(0, |target| *self.homes.entry(*target).or_default());
            self.homes.insert(Value::of(alias), home);
        }
    }

    /// Puts each literal in the first part that uses it, and promotes whatever another part uses.
    fn share(&mut self, module: &Module<'ctx>) {
        // The name of rustc's module has the crate's unique id. Demanglers know this ending from thin LTO.
        let ending =
            format!(".llvm.{}", BuildHasherDefault::<DefaultHasher>::new().hash_one(module.get_source_file_name()));
        let placed = |global: GlobalValue<'ctx>| Some((Value::of(global), *self.homes.get(&Value::of(global))?));
        let mut users: Vec<_> = llvm::globals(module).into_iter().filter_map(placed).rev().collect();
        let mut promoted = 0;
        while let Some((user, part)) = users.pop() {
            let used = match user.kind() {
                Kind::Function(function) => {
                    symbols_in(llvm::instructions(function).flat_map(Value::operands).chain(user.operands()))
                }
                _ => symbols_in(user.operands()),
            };
            for (symbol, global) in used.into_iter().filter_map(|symbol| Some((symbol, symbol.as_global()?))) {
                if !llvm::is_local(global) {
                    // Its own part may have no use for it, and would then drop it.
                    match global.get_linkage() {
                        Linkage::LinkOnceODR => global.set_linkage(Linkage::WeakODR),
                        Linkage::LinkOnceAny => global.set_linkage(Linkage::WeakAny),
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
                    let name = if global.get_linkage() == Linkage::Private {
                        format!("c{promoted}")
                    } else {
                        llvm::name(global)
                    };
                    global.set_name(&(name + &ending));
                    global.set_linkage(Linkage::External);
                    global.set_visibility(GlobalVisibility::Hidden);
                }
            }
        }
    }

    /// Cuts the module down to one part.
    pub fn keep_only(&self, module: &Module<'ctx>, part: usize) -> Result<(), Error> {
        let is_elsewhere = |global: GlobalValue<'ctx>| self.homes.get(&Value::of(global)).copied().unwrap_or(0) != part;
        for (alias, _) in llvm::aliases(module).into_iter().filter(|(alias, _)| is_elsewhere(*alias)) {
            llvm::replace_with_declaration(module, alias);
        }
        let mut constants = Vec::new();
        for global in
            llvm::globals(module).into_iter().filter(|global| !global.is_declaration() && is_elsewhere(*global))
        {
            if global.get_linkage() == Linkage::Appending {
                llvm::delete_unused(global);
                continue;
            }
            if let Kind::Variable(variable) = Value::of(global).kind()
                && variable.is_constant()
                && !llvm::is_local(variable)
                && symbols_in(Value::of(variable).operands()).is_empty()
            {
                constants.push(variable);
            }
            llvm::remove_comdat(global);
            global.set_linkage(Linkage::AvailableExternally);
        }
        if part > 0 {
            llvm::forget_variables_in_debug_info(module);
        }
        // Instruction selection turns a small copy from constant data into immediate stores, so that data stays in sight.
        constants.iter().for_each(|variable| variable.set_linkage(Linkage::External));
        llvm::run_passes(module, "elim-avail-extern,globaldce", None)?;
        constants.iter().for_each(|variable| variable.set_linkage(Linkage::AvailableExternally));
        Ok(())
    }
}

/// The functions, variables and aliases among `values` or inside constants among them, each once and in order.
fn symbols_in<'ctx>(values: impl IntoIterator<Item = Value<'ctx>>) -> Vec<Value<'ctx>> {
    fn visit<'ctx>(value: Value<'ctx>, seen: &mut HashSet<Value<'ctx>>, symbols: &mut Vec<Value<'ctx>>) {
        match value.kind() {
            Kind::Other => {}
            Kind::Constant => value.operands().for_each(|part| visit(part, seen, symbols)),
            _ => symbols.extend(seen.insert(value).then_some(value)),
        }
    }
    let (mut seen, mut symbols) = (HashSet::new(), Vec::new());
    values.into_iter().for_each(|value| visit(value, &mut seen, &mut symbols));
    symbols
}
