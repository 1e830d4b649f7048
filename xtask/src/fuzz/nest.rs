//! One generated function, and the crates that hold such functions.

use super::code::Code;
use super::generate::Form;
use std::collections::BTreeSet;
use std::fmt::Write;
use std::ops::Range;

#[derive(Clone)]
pub struct Nest {
    pub seed: u64,
    pub forms: BTreeSet<Form>,
    /// The function's attribute.
    pub inlining: &'static str,
    pub parameters: Vec<Parameter>,
    pub body: Code,
}

#[derive(Clone)]
pub struct Parameter {
    pub name: String,
    pub type_name: String,
    /// An expression over `input` and the sizes `n`, `m` and `p`.
    pub argument: String,
    /// Whether the body sees it as a raw pointer.
    pub raw: bool,
}

impl Nest {
    /// The nest and `call`, which feeds it an `Input`. Only lines that open a block of statements end in a brace.
    fn functions(&self) -> String {
        let body = self.body.render();
        let words: BTreeSet<&str> = body.split(|c: char| !c.is_alphanumeric() && c != '_').collect();
        let used = || self.parameters.iter().filter(|parameter| words.contains(parameter.name.as_str()));
        let signature: Vec<_> = used().map(|used| format!("mut {}: {}", used.name, used.type_name)).collect();
        let pointers: String =
            used().filter(|used| used.raw).map(|used| format!("let {0} = pointer({0});\n", used.name)).collect();
        let arguments: String = used().map(|used| format!("{},\n", used.argument)).collect();
        format!(
            "#[inline({})]\nunsafe fn nest<'a>({}) {{\n{pointers}{body}}}\n\n\
             pub fn call(input: &Input) {{\n\
             let (n, m, p) = (input.size(\"n\"), input.size(\"m\"), input.size(\"p\"));\n\
             unsafe {{ nest(\n{arguments}) }}\n}}\n",
            self.inlining,
            signature.join(", "),
        )
    }

    /// A program of its own that runs the nest on `inputs`.
    pub fn stand_alone(&self, comment: &str, inputs: &[String]) -> String {
        let comment: String = comment.lines().map(|line| format!("// {line}\n")).collect();
        let main = format!("fn main() {{\nfor input in {inputs:?} {{\nreplay(call, input);\n}}\n}}\n");
        let own = indented(&format!("use runtime::*;\n\n{}\n{main}", self.functions()));
        format!("{comment}{LINTS}\n{own}\nmod runtime {{\n{}}}\n", runtime())
    }
}

const LINTS: &str = "#![allow(warnings, arithmetic_overflow, unconditional_panic)]";

/// A crate with the module `nest0` for the first nest, and so on. Those outside `kept` leave only their empty lines.
pub fn program(nests: &[Nest], kept: Range<usize>) -> String {
    let mut text = format!("{LINTS}\n");
    for (at, nest) in nests.iter().enumerate() {
        let mut functions = nest.functions();
        if !kept.contains(&at) {
            functions = "\n".repeat(functions.lines().count()) + "pub fn call(_: &Input) {}";
        }
        _ = write!(text, "mod nest{at} {{ use runtime::*;\n{functions}}}\n\n");
    }
    let calls: String = (0..nests.len()).map(|at| format!("nest{at}::call, ")).collect();
    text + &format!("fn main() {{ runtime::main(&[{calls}]) }}\n")
}

/// Adds the checks of the reference build without moving anything that can panic.
pub fn with_checks(program: &str) -> String {
    program.replace("{\n", "{ tick();\n").replace("= pointer(", "= checked(")
}

/// The library that nests are linked with, as one file.
pub fn runtime() -> String {
    let modules = [
        ("containers", include_str!("../../runtime/containers.rs")),
        ("element", include_str!("../../runtime/element.rs")),
        ("input", include_str!("../../runtime/input.rs")),
        ("memory", include_str!("../../runtime/memory.rs")),
        ("reference", include_str!("../../runtime/reference.rs")),
    ];
    modules.iter().fold(include_str!("../../runtime/lib.rs").to_owned(), |root, (name, text)| {
        root.replace(&format!("mod {name};"), &format!("mod {name} {{\n{text}}}"))
    })
}

fn indented(text: &str) -> String {
    let mut depth = 0;
    let line = |line: &str| {
        depth -= usize::from(line.starts_with(['}', ')']));
        let indented = format!("{}{line}\n", "    ".repeat(depth));
        depth += usize::from(line.ends_with(['{', '(']));
        indented
    };
    text.lines().map(line).collect()
}
