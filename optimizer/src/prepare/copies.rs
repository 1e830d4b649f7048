//! A scratch module of candidate functions, inlined and simplified. Only those that are transformed go back.

use super::select::Selection;
use crate::llvm::{self, Linkage, Unit, Value};
use crate::settings::Position;
use inkwell::module::Module;
use inkwell::targets::TargetMachine;
use std::collections::{HashMap, HashSet};

const COMBINE: &str = "instcombine<no-verify-fixpoint>";
/// Loops of a few known iterations are struct fields and colour channels, not dimensions.
const UNROLL: &str =
    "loop-unroll<O2;no-partial;no-peeling;no-runtime;no-upperbound;no-profile-peeling;full-unroll-max=8>";

pub struct Copies<'ctx> {
    module: Module<'ctx>,
    pub home: Unit,
    /// The user's globals by the names that their copies bear.
    originals: HashMap<String, Value>,
    /// Each candidate, and its copy.
    pub functions: Vec<(Value, Value)>,
}

impl<'ctx> Copies<'ctx> {
    pub fn new(home: &Module<'ctx>, selection: &Selection) -> Copies<'ctx> {
        let callees: HashSet<Value> = selection.inlined.iter().filter_map(|call| call.callee()).collect();
        let candidates: HashSet<Value> = selection.candidates.iter().copied().collect();
        let is_needed = |function: Value| candidates.contains(&function) || callees.contains(&function);
        let (module, home) = (llvm::copy_with_bodies(home, is_needed), Unit::of(home));
        let (mut originals, mut functions) = (HashMap::new(), Vec::new());
        for (at, (original, copy)) in home.symbols().into_iter().zip(Unit::of(&module).symbols()).enumerate() {
            if copy.name().is_empty() {
                copy.rename(&format!("polyrustc.unnamed.{at}"));
            }
            originals.insert(copy.name(), original);
            if !original.is_function() || original.is_declaration() {
                continue;
            }
            if !is_needed(original) {
                copy.undefine();
                continue;
            }
            let calls = original.instructions().zip(copy.instructions());
            calls
                .filter(|(call, _)| selection.inlined.contains(call))
                .for_each(|(_, call)| call.add_attribute("alwaysinline"));
            // No pass may change the signature of, or drop, what a copy can refer to.
            copy.set_linkage(Linkage::LLVMExternalLinkage);
            if candidates.contains(&original) {
                functions.push((original, copy));
            }
        }
        Copies { module, home, originals, functions }
    }

    pub fn unit(&self) -> Unit {
        Unit::of(&self.module)
    }

    pub fn canonicalize(&self, position: Position, machine: &TargetMachine) -> Result<(), llvm::Failure> {
        // Branches stay branches until an iterator's `Option` has been threaded through to the loop that tests it.
        let tidy = format!("sroa,early-cse,simplifycfg<no-speculate-blocks;bonus-inst-threshold=0>,{COMBINE}");
        llvm::run_passes(
            &self.module,
            &format!("inferattrs,function(lower-expect,{tidy}),always-inline"),
            Some(machine),
        )?;
        let copies: HashSet<Value> = self.functions.iter().map(|(_, copy)| *copy).collect();
        let inlined = self.unit().functions().into_iter().filter(|one| !one.is_declaration() && !copies.contains(one));
        inlined.for_each(Value::undefine);

        let thread = format!("{tidy},jump-threading,correlated-propagation,{tidy}");
        llvm::run_passes(&self.module, &format!("function({thread})"), Some(machine))?;
        self.functions.iter().for_each(|(_, copy)| super::latches::merge(self.unit(), *copy));
        let round = format!("simplifycfg,{COMBINE},loop(loop-rotate),simplifycfg,{COMBINE},{UNROLL}");
        let early = format!("{round},{thread},{round},{thread},early-cse<memssa>,adce,simplifycfg,{COMBINE}");
        let loop_passes = format!(
            "loop-mssa(loop-instsimplify,loop-simplifycfg,licm,loop-rotate,licm,simple-loop-unswitch),simplifycfg,{COMBINE},loop(indvars,loop-deletion)"
        );
        let later = match position {
            Position::Early => String::new(),
            Position::AfterLoopopt => format!("{loop_passes},"),
            Position::BeforeVectorizer => {
                format!("{loop_passes},sroa,gvn,sccp,bdce,{COMBINE},jump-threading,adce,dse,loop-mssa(licm),")
            }
        };
        llvm::run_passes(
            &self.module,
            &format!("function({early},{later}simplifycfg,loop-simplify,lcssa)"),
            Some(machine),
        )
    }

    /// Each pair is a function of the user's module, and the copy whose body it is to get.
    pub fn put_back(self, bodies: &[(Value, Value)]) {
        let unit = self.unit();
        bodies.iter().for_each(|(function, copy)| function.take_body(*copy));
        self.functions.iter().for_each(|(_, copy)| copy.clear_body());
        for global in unit.symbols().into_iter().filter(|global| !global.users().is_empty()) {
            let original = self.originals.get(&global.name()).copied();
            global.replace_with(original.unwrap_or_else(|| global.redeclare(self.home)));
        }
        self.home.adopt_compile_units(unit);
    }
}
