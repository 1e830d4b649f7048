//! Loops, conditions and expressions from isl's AST generator.

use super::memory::remembered;
use super::{Set, Sure, convert, with_context};
use crate::algebra::{Cond, Poly, Var};
use isl_rs::{ASTExpr, ASTExprOpType as Op, ASTExprType, ASTNode, DimType, PwAff, UnionMap};

// isl counts its kinds of node from 1, and isl-rs reads them as if from 0.
const FOR: i32 = 1;
const IF: i32 = 2;
const USER: i32 = 5;

// isl-rs links these and does not wrap them.
unsafe extern "C" {
    fn isl_ast_node_get_type(node: usize) -> i32;
    fn isl_ast_build_from_context(set: usize) -> usize;
    fn isl_ast_build_set_options(build: usize, options: usize) -> usize;
    fn isl_ast_build_free(build: usize) -> usize;
    fn isl_ast_build_expr_from_set(build: usize, set: usize) -> usize;
    fn isl_ast_build_expr_from_pw_aff(build: usize, function: usize) -> usize;
    fn isl_ast_build_node_from_schedule_map(build: usize, schedule: usize) -> usize;
}

/// Hands a wrapper's pointer to a function that takes ownership.
macro_rules! give {
    ($wrapper:expr) => {
        std::mem::ManuallyDrop::new($wrapper).ptr
    };
}

struct Build(usize);

impl Build {
    fn new(context: isl_rs::Set) -> Build {
        // SAFETY: the set is valid and given away.
        Build(made(unsafe { isl_ast_build_from_context(give!(context)) }))
    }
}

impl Drop for Build {
    fn drop(&mut self) {
        // SAFETY: we own the build, and isl accepts null.
        unsafe { isl_ast_build_free(self.0) };
    }
}

fn made(pointer: usize) -> usize {
    if pointer == 0 {
        let error = with_context(|context| isl_rs::LibISLError::new(context.last_error(), context.last_error_msg()));
        Err::<(), _>(error).sure();
    }
    pointer
}

pub fn cond(set: &Set) -> Cond {
    let build = Build::new(isl_rs::Set::universe(set.raw().get_space().sure()).sure());
    // SAFETY: the build is borrowed, the set is given away, and the result is ours.
    let ptr = made(unsafe { isl_ast_build_expr_from_set(build.0, give!(set.raw())) });
    read_cond(&ASTExpr { ptr, should_free_on_drop: true })
}

/// Right on the function's domain.
pub fn poly(function: PwAff) -> Poly {
    let function = function.coalesce().sure();
    let build = Build::new(function.copy().sure().domain().sure().coalesce().sure());
    // SAFETY: as in `cond`.
    let ptr = made(unsafe { isl_ast_build_expr_from_pw_aff(build.0, give!(function)) });
    read_poly(&ASTExpr { ptr, should_free_on_drop: true })
}

/// `if guard { for var in first..=last }` visits at least every value of a variable in a set.
#[derive(Clone)]
pub struct Range {
    pub guard: Cond,
    pub first: Poly,
    pub last: Poly,
}

impl Set {
    /// The loop over `var`, given values of all other variables that satisfy `context`. `None` when it never runs.
    pub fn range(&self, var: Var, context: &Set) -> Option<Range> {
        remembered("range", (self.clone(), var, context.clone()), |_| self.generate_loop(var, context))
    }

    fn generate_loop(&self, var: Var, context: &Set) -> Option<Range> {
        let points = self.over(&[var]).set_tuple_name("point").sure();
        let schedule = points.identity().sure().reset_tuple_id(DimType::Out).sure();
        let context = context.hull().raw().align_params(schedule.get_space().sure()).sure();
        let one_loop = with_context(|context| UnionMap::read_from_str(context, "{ [i] -> atomic[0] }")).sure();
        // SAFETY: each call takes the objects given to it, except that the last borrows the build.
        let ptr = unsafe {
            let build = Build(made(isl_ast_build_set_options(give_build(Build::new(context)), give!(one_loop))));
            made(isl_ast_build_node_from_schedule_map(build.0, give!(UnionMap::from_map(schedule).sure())))
        };
        read_range(&ASTNode { ptr, should_free_on_drop: true })
    }
}

fn give_build(build: Build) -> usize {
    std::mem::ManuallyDrop::new(build).0
}

fn read_range(node: &ASTNode) -> Option<Range> {
    // SAFETY: the node is borrowed.
    match unsafe { isl_ast_node_get_type(node.ptr) } {
        FOR => {
            let first = read_poly(&node.for_get_init().sure());
            if node.for_is_degenerate().sure() {
                return Some(Range { guard: Cond::TRUE, last: first.clone(), first });
            }
            let test = node.for_get_cond().sure();
            let limit = read_poly(&test.op_get_arg(1).sure());
            let last = if matches!(test.op_get_type().sure(), Op::Lt) { limit - 1 } else { limit };
            Some(Range { guard: Cond::TRUE, first, last })
        }
        IF => {
            assert!(!node.if_has_else_node().sure(), "an atomic loop has one branch");
            let inner = read_range(&node.if_get_then_node().sure())?;
            Some(Range { guard: read_cond(&node.if_get_cond().sure()).and(inner.guard), ..inner })
        }
        USER => {
            let only = read_poly(&node.user_get_expr().sure().op_get_arg(1).sure());
            Some(Range { guard: Cond::TRUE, first: only.clone(), last: only })
        }
        _ => {
            assert_eq!(node.block_get_children().sure().size().sure(), 0, "an atomic loop is one loop");
            None
        }
    }
}

fn arguments(expr: &ASTExpr) -> Vec<ASTExpr> {
    (0..expr.op_get_n_arg().sure()).map(|at| expr.op_get_arg(at).sure()).collect()
}

fn read_poly(expr: &ASTExpr) -> Poly {
    match expr.get_type().sure() {
        ASTExprType::Int => return convert::number(&expr.int_get_val().sure()).into(),
        ASTExprType::Id => return Var::parse(expr.id_get_id().sure().get_name().sure()).expect("our own name").into(),
        _ => {}
    }
    let arguments = arguments(expr);
    let fold = |combine: fn(Poly, Poly) -> Poly| arguments.iter().map(read_poly).reduce(combine).expect("operands");
    match expr.op_get_type().sure() {
        Op::Max => fold(|a, b| a.greater(&b)),
        Op::Min => fold(|a, b| a.lesser(&b)),
        Op::Minus => -read_poly(&arguments[0]),
        Op::Add => fold(|a, b| a + b),
        Op::Sub => fold(|a, b| a - b),
        Op::Mul => fold(|a, b| a * b),
        Op::Div | Op::FdivQ | Op::PdivQ => fold(|a, b| a.quotient(&b)),
        Op::PdivR | Op::ZdivR => fold(|a, b| a.remainder(&b)),
        Op::Cond | Op::Select => {
            Poly::select(read_cond(&arguments[0]), read_poly(&arguments[1]), read_poly(&arguments[2]))
        }
        other => unreachable!("{other:?} is no integer"),
    }
}

fn read_cond(expr: &ASTExpr) -> Cond {
    if !matches!(expr.get_type().sure(), ASTExprType::Op) {
        return !Cond::zero(read_poly(expr));
    }
    let arguments = arguments(expr);
    let side = |at: usize| read_poly(&arguments[at]);
    match expr.op_get_type().sure() {
        Op::And | Op::AndThen => Cond::all(arguments.iter().map(read_cond)),
        Op::Or | Op::OrElse => Cond::any(arguments.iter().map(read_cond)),
        Op::Eq => Cond::equal(side(0), side(1)),
        Op::Le => Cond::le(side(0), side(1)),
        Op::Lt => Cond::lt(side(0), side(1)),
        Op::Ge => Cond::le(side(1), side(0)),
        Op::Gt => Cond::lt(side(1), side(0)),
        other => unreachable!("{other:?} is no condition"),
    }
}
