//! Polynomials, conditions and parameters as instructions.

use super::Emitter;
use crate::algebra::{Cond, Monomial, Poly, Term, Var};
use crate::llvm::Value;
use crate::lower::Object;
use crate::model::{Binary, Cast, Expr, ExprId, ParamValue, Relation, Sign, Type};
use itertools::Itertools;

impl Emitter<'_> {
    /// Sums what varies least first, so that the partial sums can leave inner loops.
    pub fn poly(&mut self, poly: &Poly) -> Value {
        let products = self
            .by_depth(poly)
            .into_iter()
            .map(|(monomial, coefficient)| self.product(monomial, coefficient))
            .collect_vec();
        products
            .into_iter()
            .reduce(|sum, product| self.arithmetic(Binary::Add, sum, product))
            .unwrap_or_else(|| self.builder.index(0))
    }

    fn by_depth<'p>(&self, poly: &'p Poly) -> Vec<(&'p Monomial, i128)> {
        poly.terms()
            .sorted_by_key(|(monomial, _)| (monomial.is_empty(), monomial.iter().map(|term| self.depth(term)).max()))
            .collect()
    }

    fn depth(&self, term: &Term) -> Option<usize> {
        self.nesting.iter().rposition(|var| term.mentions(&|other| other == *var))
    }

    fn product(&mut self, monomial: &Monomial, coefficient: i128) -> Value {
        if let Some(overflow) = self.overflow.as_mut().filter(|_| i64::try_from(coefficient).is_err()) {
            *overflow = self.builder.boolean(true);
        }
        let scale = (coefficient != 1 || monomial.is_empty()).then(|| self.builder.index(coefficient));
        let factors = monomial.iter().sorted_by_key(|term| self.depth(term)).map(|term| self.term(term)).collect_vec();
        scale
            .into_iter()
            .chain(factors)
            .reduce(|product, factor| self.arithmetic(Binary::Mul, factor, product))
            .expect("a factor")
    }

    fn arithmetic(&mut self, binary: Binary, a: Value, b: Value) -> Value {
        let Some(so_far) = self.overflow else { return self.builder.binary(binary, a, b) };
        let (result, overflow) = self.builder.checked(binary, Sign::Signed, a, b);
        self.overflow = Some(self.builder.or(so_far, overflow));
        result
    }

    fn term(&mut self, term: &Term) -> Value {
        if self.is_pointer(term) {
            let pointer = self.pointer(term);
            return self.builder.cast(Cast::PointerToInt, pointer, Type::INDEX);
        }
        match term {
            Term::Var(Var::Param(id)) => {
                // Bytes and shorts are more often unsigned, and the guard fails for a wrong guess.
                let sign = if self.frame.params[*id].ty.bits() <= 16 { Sign::Unsigned } else { Sign::Signed };
                let value = self.param(*id);
                self.builder.cast(Cast::Extend(sign), value, Type::INDEX)
            }
            Term::Var(var) => *self.vars.get(var).unwrap_or_else(|| panic!("{var} has no value here")),
            Term::Min(a, b) => {
                let (a, b) = (self.poly(a), self.poly(b));
                self.builder.lesser(a, b)
            }
            Term::Quotient(a, b) => self.quotient(a, b),
            Term::Select(test, a, b) => {
                let (test, a, b) = (self.cond(test), self.poly(a), self.poly(b));
                self.builder.select(test, a, b)
            }
            Term::Alternate { turn, even, odd } => {
                let (is_odd, even, odd) = (self.is_odd(turn), self.poly(even), self.poly(odd));
                self.builder.select(is_odd, odd, even)
            }
            Term::Row(_) => unreachable!("a row is a pointer"),
        }
    }

    fn is_odd(&mut self, turn: &Poly) -> Value {
        let turn = self.poly(turn);
        self.builder.cast(Cast::Truncate, turn, Type::BOOL)
    }

    fn quotient(&mut self, dividend: &Poly, divisor: &Poly) -> Value {
        let (a, b) = (self.poly(dividend), self.poly(divisor));
        let builder = &self.builder;
        if let Some(power) = divisor.as_constant().filter(|divisor| *divisor > 0 && divisor.count_ones() == 1) {
            return builder.binary(Binary::ShiftRight(Sign::Signed), a, builder.index(power.trailing_zeros().into()));
        }
        // floor(a / b) = !(!a / b) for negative a. A divisor that the guard is about to reject must not trap.
        let b = builder.select(builder.signed(b, Relation::Greater, builder.index(0)), b, builder.index(1));
        let sign = builder.binary(Binary::ShiftRight(Sign::Signed), a, builder.index(63));
        builder.binary(
            Binary::Xor,
            builder.binary(Binary::Div(Sign::Unsigned), builder.binary(Binary::Xor, a, sign), b),
            sign,
        )
    }

    fn is_pointer(&self, term: &Term) -> bool {
        match term {
            Term::Var(Var::Param(id)) => self.frame.params[*id].ty == Type::Pointer,
            Term::Var(Var::Buffer(_)) | Term::Row(_) => true,
            Term::Alternate { even, odd, .. } => self.base(even).is_some() && self.base(odd).is_some(),
            _ => false,
        }
    }

    fn base<'p>(&self, address: &'p Poly) -> Option<&'p Term> {
        let pointers = address.terms().filter(|(monomial, _)| monomial.iter().any(|term| self.is_pointer(term)));
        pointers
            .exactly_one()
            .ok()
            .filter(|(monomial, coefficient)| monomial.len() == 1 && *coefficient == 1)
            .map(|(monomial, _)| &monomial[0])
    }

    fn pointer(&mut self, term: &Term) -> Value {
        match term {
            Term::Var(Var::Param(id)) => self.param(*id),
            Term::Var(var) => self.vars[var],
            Term::Row(entry) => {
                let entry = self.address(entry);
                let reached = self.valid.or(self.mask.filter(|_| entry.ty().lanes().is_some()));
                self.load_from(Type::Pointer, 1, entry, reached, Object::Unwritten)
            }
            Term::Alternate { turn, even, odd } => {
                let (is_odd, even, odd) = (self.is_odd(turn), self.address(even), self.address(odd));
                self.builder.select(is_odd, odd, even)
            }
            _ => unreachable!("{term:?} is no pointer"),
        }
    }

    /// A pointer, or a vector of them.
    pub fn address(&mut self, address: &Poly) -> Value {
        let Some(base) = self.base(address) else {
            let bits = self.poly(address);
            return self.builder.cast(Cast::IntToPointer, bits, Type::Pointer);
        };
        let (start, offset) = (self.pointer(base), address - Poly::from(base.clone()));
        let is_lane = |var: &Var| matches!(var, Var::Lane(_));
        let Some(innermost) = self.nesting.iter().copied().rfind(|var| !is_lane(var)) else {
            return self.advanced(start, &offset);
        };
        let inner = offset.part_with(|var| var == innermost || is_lane(&var)) + offset.constant();
        let outer = &offset - &inner;
        if outer.terms().count() < 2 || start.ty().lanes().is_some() {
            return self.advanced(start, &offset);
        }
        // LLVM's strength reduction would try every way to group this sum. It cannot see through the call, which
        // leaves no instruction.
        let row = self.advanced(start, &outer);
        let row = self.builder.intrinsic("strip.invariant.group", &[row.ty()], &[row]);
        self.advanced(row, &inner)
    }

    fn advanced(&mut self, start: Value, offset: &Poly) -> Value {
        self.by_depth(offset).into_iter().fold(start, |pointer, (monomial, coefficient)| {
            let bytes = self.product(monomial, coefficient);
            self.builder.offset(pointer, bytes)
        })
    }

    pub fn cond(&mut self, cond: &Cond) -> Value {
        let (poly, relation) = match cond {
            Cond::NonNegative(poly) => (poly, Relation::AtLeast),
            Cond::Zero(poly) => (poly, Relation::Equal),
            Cond::NonZero(poly) => (poly, Relation::NotEqual),
            Cond::All(parts) | Cond::Any(parts) => {
                let (parts, all) =
                    (parts.iter().map(|part| self.cond(part)).collect_vec(), matches!(cond, Cond::All(_)));
                let both = |a, b| self.builder.binary(if all { Binary::And } else { Binary::Or }, a, b);
                return parts.into_iter().reduce(both).unwrap_or_else(|| self.builder.boolean(all));
            }
        };
        // The innermost variable goes on one side and all else on the other, which a loop need not compute again.
        let deepest = poly.terms().flat_map(|(monomial, _)| monomial).map(|term| self.depth(term)).max().flatten();
        let near = match deepest {
            Some(depth) => poly.part_with(|var| var == self.nesting[depth]),
            // A bound on one size takes no arithmetic.
            None if poly.terms().filter(|(monomial, _)| !monomial.is_empty()).count() == 1 => poly - poly.constant(),
            None => poly.filter(|monomial, coefficient| coefficient < 0 && !monomial.is_empty()),
        };
        let (left, right) = if near.terms().all(|(_, coefficient)| coefficient < 0) {
            (poly - &near, -near)
        } else {
            (near.clone(), near - poly)
        };
        let (left, right) = (self.poly(&left), self.poly(&right));
        self.builder.signed(left, relation, right)
    }

    /// Computed where it is first asked for, which must come before all other uses.
    pub fn param(&mut self, id: usize) -> Value {
        if let Some(known) = self.params.get(&id) {
            return *known;
        }
        let param = &self.frame.params[id];
        let value = match &param.value {
            ParamValue::Input(at, _) => self.inputs[*at],
            ParamValue::Derived(poly) => self.poly(poly),
            ParamValue::Computed(expr) => self.computed(*expr),
            ParamValue::Load { address, align, always_valid } => {
                assert!(always_valid, "p{id} is used before the guard loads it");
                let address = self.address(address);
                self.builder.load(self.ty(param.ty), address, *align)
            }
        };
        // What the original would not have used may be poison.
        *self.params.entry(id).or_insert(self.builder.freeze(value))
    }

    fn computed(&mut self, root: ExprId) -> Value {
        let mut values = std::collections::HashMap::new();
        for node in self.frame.exprs.reachable(&[root], &|_| false) {
            let value = match &self.frame.exprs[node] {
                Expr::Constant(ty, bits) => self.builder.unit.constant(*ty, *bits),
                Expr::Param(id) => self.param(*id),
                Expr::Apply(op, ty, operands) => {
                    self.apply(op, *ty, &operands.iter().map(|operand| values[operand]).collect_vec())
                }
                other => unreachable!("{other:?} is not invariant"),
            };
            values.insert(node, value);
        }
        values[&root]
    }

    /// Whether a condition needs no load that the guard has yet to make safe.
    pub fn is_ready(&self, cond: &Cond) -> bool {
        !cond.mentions(&|var| matches!(var, Var::Param(id) if !self.is_param_ready(id)))
    }

    fn is_param_ready(&self, id: usize) -> bool {
        let param = &self.frame.params[id];
        let staged = matches!(param.value, ParamValue::Load { always_valid: false, .. });
        self.params.contains_key(&id)
            || (!staged && param.operands(&self.frame.exprs).into_iter().all(|operand| self.is_param_ready(operand)))
    }
}
