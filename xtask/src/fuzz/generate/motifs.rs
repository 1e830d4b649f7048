//! The shapes of whole nests: those that real code has, and free mixtures.

use super::arrays::{Array, Place, Rights, Storage};
use super::indices::{Extent, Index};
use super::iterators::Iteration;
use super::loops::{Range, grouped_items};
use super::values::converted;
use super::{Form, Generator, Type};
use crate::fuzz::code::Code;

impl Generator {
    pub(super) fn function_body(&mut self) -> Code {
        let mut statements = Vec::new();
        let total = self.uses(Form::CarriedScalars, 0.4).then(|| self.any_scalar());
        statements.extend(total.iter().map(|(_, declaration)| declaration.clone()));
        for _ in 0..self.pick(&[1, 1, 1, 1, 2]) {
            statements.push(self.scoped(Self::motif));
        }
        statements.extend(total.map(|(total, _)| Code::statement("observe($0);", [total.read()])));
        Code::sequence(statements)
    }

    fn motif(&mut self) -> Code {
        if self.uses(Form::Pivoting, 0.8) {
            return self.elimination(true);
        }
        if self.uses(Form::Push, 0.5) {
            return self.pushes();
        }
        if self.uses(Form::Collect, 0.5) {
            return self.collection();
        }
        match self.rng.u8(..20) {
            0..=6 => {
                let depth = self.pick(&[1, 2, 2, 2, 3]);
                self.loops(depth, &mut Self::reduction)
            }
            7..=10 => self.stencil(),
            11 | 12 => self.shared_temporary(),
            13 => self.elimination(false),
            14 => self.substitution(),
            _ => {
                let depth = self.pick(&[1, 1, 2]);
                self.any_loop(|this| this.mixture(depth, true))
            }
        }
    }

    fn any_scalar(&mut self) -> (Place, Code) {
        let element = self.any_element();
        let initial = if self.chance(0.5) { Code::text(format!("0{element}")) } else { self.value(element, 0) };
        self.scalar(element, initial)
    }

    /// Statements and up to `depth` levels of loops, in any order.
    fn mixture(&mut self, depth: u32, needs_loop: bool) -> Code {
        let mut statements = Vec::new();
        while statements.len() < 2 && depth > 0 && self.uses(Form::CarriedScalars, 0.7) {
            statements.push(self.any_scalar().1);
        }
        let (declarations, count) = (statements.len(), self.pick(&[1, 1, 2, 2, 3]));
        let sure_loop = self.rng.usize(..count);
        for at in 0..count {
            statements.push(if depth > 0 && (needs_loop && at == sure_loop || self.chance(0.4)) {
                self.any_loop(|this| this.mixture(depth - 1, depth > 1))
            } else {
                self.statement()
            });
        }
        statements.insert(self.rng.usize(..=statements.len()).max(declarations), self.interruption());
        Code::sequence(statements)
    }

    /// One or two loops that sum into `place`.
    fn summation(&mut self, place: &Place) -> Code {
        let depth = if self.indices.len() < 3 { self.pick(&[1, 1, 1, 2]) } else { 1 };
        self.loops(depth, &mut |this| {
            let size = this.pick(&[1, 1, 1, 2]);
            let term = this.value(place.element, size);
            let companion = if this.chance(0.12) { this.store() } else { Code::text("") };
            Code::sequence([this.interruption(), this.accumulate(place, term), companion])
        })
    }

    /// The statements that compute a reduction, and its value.
    fn reduced(&mut self, element: Type) -> (Code, Code) {
        if self.uses(Form::Folds, 0.7) {
            return (Code::text(""), self.fold(element));
        }
        let initial = if self.chance(0.6) { Code::text(format!("0{element}")) } else { self.value(element, 0) };
        let (total, declaration) = self.scalar(element, initial);
        // Terms seldom read their own sum.
        let hidden = self.scalars.pop_if(|_| self.rng.u8(..8) > 0);
        if self.uses(Form::ArgMin, 0.7) {
            let (position, second_declaration) = self.scalar("u32", Code::text("0"));
            self.scalars.pop();
            let search = self.any_loop(|this| {
                let (index, relation) =
                    (this.indices[this.indices.len() - 1].text.clone(), this.pick(&["<", "<=", ">"]));
                let (best, at) = (&total.load, &position.load);
                let update =
                    format!("if candidate {relation} {best} {{\n({best}, {at}) = (candidate, {index} as u32);\n}}");
                Code::statement(format!("let candidate = $0;\n{update}"), [this.value(element, 1)])
            });
            let result = self.sum(element, total.read(), converted(&position, element));
            return (Code::sequence([declaration, second_declaration, search]), result);
        }
        let summation = self.summation(&total);
        self.scalars.extend(hidden);
        let scale = self.value(element, 0);
        let result = if self.chance(0.3) { self.product(element, total.read(), scale) } else { total.read() };
        (Code::sequence([declaration, summation]), result)
    }

    fn reduction(&mut self) -> Code {
        let place = self.target();
        if self.chance(0.55) {
            let (statements, result) = self.reduced(place.element);
            let store = if self.chance(0.3) { self.accumulate(&place, result) } else { place.write(result) };
            return Code::sequence([statements, self.interruption(), store]);
        }
        let around = |this: &mut Self| match this.rng.u8(..5) {
            0 => place.write(this.damped(place.element, place.read())),
            1 => this.statement(),
            _ => Code::text(""),
        };
        let before =
            if self.chance(0.3) { place.write(Code::text(format!("0{}", place.element))) } else { around(self) };
        Code::sequence([before, self.summation(&place), around(self)])
    }

    fn pushes(&mut self) -> Code {
        let (name, element, depth) = (self.name("pushed"), self.element, self.rng.usize(1..=2));
        self.parameter(&name, &format!("&mut Vec<{element}>"), format!("input.vec({name:?}, 2)"));
        self.loops(depth, &mut |this| {
            let (statements, result) = this.reduced(element);
            Code::sequence([
                statements,
                this.perhaps_conditional(Code::statement(format!("{name}.push($0);"), [result])),
            ])
        })
    }

    fn collection(&mut self) -> Code {
        self.allocates();
        let (name, element, range) = (self.name("collected"), self.element, Range::between(0, self.size()));
        self.parameter(&name, &format!("&mut Vec<{element}>"), format!("input.vec({name:?}, 0)"));
        // An inclusive range of no elements would wrap, and ask for all memory.
        let range = Range { last: None, ..range };
        let index = self.index_over(&range);
        let Iteration { items, pattern, prelude } = self.iteration(&index, &range, false);
        self.allowed.remove(&Form::DataExits);
        let (statements, result) = self.reduced(element);
        let template = format!("*{name} = {}.map(|{pattern}| {{\n{prelude}$0$1\n}}).collect();", grouped_items(&items));
        Code::statement(template, [statements, result])
    }

    /// The last `count` loops' indices, outermost first.
    fn innermost(&self, count: usize) -> Vec<Index> {
        self.indices[self.indices.len() - count..].to_vec()
    }

    /// A writable array that stays indexable for the rest of the scope.
    fn pinned_array(&mut self, extents: &[Extent]) -> usize {
        let array = self.array(extents, true);
        self.pinned.push(array);
        array
    }

    /// Sweeps in place, between two buffers, or with a swap of the buffers; perhaps repeated.
    fn stencil(&mut self) -> Code {
        self.allowed.remove(&Form::Counter);
        let (rank, radius) = (self.pick(&[1, 2, 2, 2, 3]), self.pick(&[1, 1, 1, 2]));
        let extents: Vec<_> = (0..rank).map(|_| self.size()).collect();
        let first = self.pinned_array(&extents);
        let twin = Array { name: self.name("out"), ..self.arrays[first].clone() };
        let second = self.add_array(twin);
        self.pinned.push(second);
        let swappable = self.arrays[first].is_slice() || self.arrays[first].storage == Storage::NestedVecs;
        let step = |this: &mut Self| match this.rng.u8(..4) {
            _ if swappable && this.uses(Form::BufferSwap, 0.7) => {
                let (a, b) = (this.arrays[first].name.clone(), this.arrays[second].name.clone());
                let swap =
                    this.pick(&[format!("std::mem::swap(&mut {a}, &mut {b});"), format!("({a}, {b}) = ({b}, {a});")]);
                // Moving a reference out of a closure's captures does not compile.
                let in_closure =
                    [Form::Closure, Form::ForEach, Form::DependencyLoop].iter().any(|form| this.allowed.contains(form));
                let swap = if in_closure { format!("std::mem::swap(&mut {a}, &mut {b});") } else { swap };
                Code::sequence([this.sweep(first, second, radius), Code::statement(swap, [])])
            }
            0 | 1 => this.sweep(first, first, radius),
            2 => Code::sequence([this.sweep(first, second, radius), this.sweep(second, first, radius)]),
            _ => this.sweep(first, second, radius),
        };
        if rank == 1 || self.chance(0.6) {
            let steps = Range::between(0, self.size());
            return self.loop_over(&steps, step);
        }
        step(self)
    }

    fn sweep(&mut self, from: usize, to: usize, radius: i32) -> Code {
        let Array { extents, element, .. } = self.arrays[to].clone();
        let mut order: Vec<usize> = (0..extents.len()).collect();
        if self.chance(0.3) {
            self.rng.shuffle(&mut order);
        }
        let ranges: Vec<_> = order.iter().map(|&at| Range::between(radius, extents[at].plus(-radius))).collect();
        self.loops_over(&ranges, &mut |this| {
            let mut centre = this.innermost(order.len());
            std::iter::zip(&order, centre.clone()).for_each(|(&at, index)| centre[at] = index);
            let mut total = if this.chance(0.3) { this.value(element, 0) } else { this.place(from, &centre).read() };
            for _ in 0..this.rng.u8(1..=4) {
                let offsets = [-radius, -1, 0, 0, 1, radius];
                let neighbour: Vec<_> = centre.iter().map(|index| index.shifted(this.pick(&offsets))).collect();
                let term = this.place(from, &neighbour).read();
                total = this.sum(element, total, term);
            }
            let store = this.place(to, &centre).write(this.damped(element, total));
            Code::sequence([this.interruption(), this.perhaps_conditional(store)])
        })
    }

    /// A row that every iteration fills and then uses.
    fn shared_temporary(&mut self) -> Code {
        let (across, element, name) = (self.size(), self.element, self.name("scratch"));
        let local = self.uses(Form::LocalArrays, 0.9);
        let (outside, inside) = (local && self.chance(0.5), self.pick(&[1, 1, 2]));
        let declare = |this: &mut Self| {
            if !local {
                return (this.pinned_array(&[across]), Code::text(""));
            }
            this.allocates();
            let initial =
                this.pick(&[format!("vec![0{element}; {}]", this.as_usize(across)), format!("[0{element}; 72]")]);
            let array = this.add_array(Array::local(&name, element, Storage::Slice, &[across], true));
            this.pinned.push(array);
            (array, Code::statement(format!("let mut {name} = {initial};"), []))
        };
        let shared = outside.then(|| declare(self));
        let nest = self.loops(inside, &mut |this| {
            let (temporary, declaration) =
                shared.as_ref().map_or_else(|| declare(this), |(array, _)| (*array, Code::text("")));
            let element = this.arrays[temporary].element;
            // Keeps stray stores away, so that each read has one writer.
            this.arrays[temporary].rights = Rights::Read;
            let fill = this.loop_over(&Range::between(0, across), |this| {
                let place = this.place(temporary, &this.innermost(1));
                if this.chance(0.5) {
                    return Code::sequence([place.write(this.value(element, 0)), this.summation(&place)]);
                }
                let store = place.write(this.value(element, 1));
                this.perhaps_conditional(store)
            });
            let drain = this.loop_over(&Range::between(0, across), |this| {
                let (target, subscripts) = (this.target(), this.subscripts_within(&[across]));
                let (kept, other) =
                    (converted(&this.place(temporary, &subscripts), target.element), this.value(target.element, 0));
                target.write(this.sum(target.element, kept, other))
            });
            Code::sequence([declaration, fill, drain])
        });
        Code::sequence([shared.map_or(Code::text(""), |(_, declaration)| declaration), nest])
    }

    /// `a[i][j] -= a[i][k] * a[k][j]`, as a statement.
    fn update(&mut self, matrix: usize, i: &Index, j: &Index, k: &Index) -> Code {
        let [target, left, right] = [[i, j], [i, k], self.pick(&[[k, j], [k, j], [j, k]])]
            .map(|[row, col]| self.place(matrix, &[row.clone(), col.clone()]));
        let product = self.product(target.element, left.read(), right.read());
        let term = self.damped(target.element, product);
        Code::sequence([self.interruption(), self.accumulate(&target, term)])
    }

    /// Right-looking: each step updates what lies below and to the right of it.
    fn elimination(&mut self, pivots: bool) -> Code {
        let side = self.size();
        let (matrix, all) = (self.pinned_array(&[side, side]), Range::between(0, side));
        self.loop_over(&all, |this| {
            let k = this.innermost(1).remove(0);
            let rest = if this.chance(0.8) {
                Range { start: k.shifted(1).text, least: 1, ..all.clone() }
            } else {
                all.clone()
            };
            let pivoting = if pivots { this.row_exchange(matrix, &k, &rest) } else { Code::text("") };
            let update = this.loop_over(&rest, |this| {
                let i = this.innermost(1).remove(0);
                let multiplier = this.place(matrix, &[i.clone(), k.clone()]);
                let scaling = multiplier.write(this.damped(multiplier.element, multiplier.read()));
                let row = this.loop_over(&rest, |this| this.update(matrix, &i, &this.innermost(1)[0], &k));
                if this.chance(0.6) { Code::sequence([scaling, row]) } else { row }
            });
            Code::sequence([pivoting, update])
        })
    }

    fn row_exchange(&mut self, matrix: usize, k: &Index, rest: &Range) -> Code {
        let pivot = Index { text: self.name("pivot"), ..k.clone() };
        let search = self.loop_over(rest, |this| {
            let i = this.innermost(1).remove(0);
            let [new, old] = [&i, &pivot].map(|row| this.place(matrix, &[row.clone(), k.clone()]).load);
            Code::statement(format!("if {new} > {old} {{\n{} = {};\n}}", pivot.text, i.text), [])
        });
        let exchange = self.loop_over(&Range::between(0, k.below), |this| {
            let [upper, lower] = [k, &pivot].map(|row| this.place(matrix, &[row.clone(), this.innermost(1).remove(0)]));
            let parts = [upper.write(lower.read()), lower.write(Code::text("held"))];
            Code::statement(format!("let held = {};\n$0$1", upper.load), parts)
        });
        Code::sequence([Code::statement(format!("let mut {} = {};", pivot.text, k.text), []), search, exchange]).or("")
    }

    /// Left-looking: each element gathers from those before it.
    fn substitution(&mut self) -> Code {
        let side = self.size();
        let (matrix, all) = (self.pinned_array(&[side, side]), Range::between(0, side));
        let before = |index: &Index| Range { end: index.text.clone(), last: None, ..all.clone() };
        self.loop_over(&all, |this| {
            let i = this.innermost(1).remove(0);
            let halves = [(before(&i), true), (Range { start: i.text.clone(), ..all.clone() }, false)];
            let count = this.rng.usize(1..=2);
            let loops = halves[..count].iter().map(|(columns, left)| {
                this.loop_over(columns, |this| {
                    let j = this.innermost(1).remove(0);
                    let sum = this.loop_over(&before(if *left { &j } else { &i }), |this| {
                        this.update(matrix, &i, &j, &this.innermost(1)[0])
                    });
                    let [target, diagonal] = [&i, &j].map(|row| this.place(matrix, &[row.clone(), j.clone()]));
                    let scaled = this.product(target.element, target.read(), diagonal.read());
                    if *left { Code::sequence([sum, target.write(scaled)]) } else { sum }
                })
            });
            Code::sequence(loops.collect::<Vec<_>>())
        })
    }
}
