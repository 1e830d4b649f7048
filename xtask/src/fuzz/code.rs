//! Source text as a tree that knows how to become simpler.

/// A template in which `$0`, `$1`, … stand for the parts.
#[derive(Clone, Debug)]
pub struct Code {
    template: String,
    parts: Vec<Code>,
    /// Other templates over the same parts, the simplest first. They need not compile.
    simpler: Vec<String>,
}

impl Code {
    pub fn new(template: impl Into<String>, parts: impl Into<Vec<Code>>) -> Self {
        Self { template: template.into(), parts: parts.into(), simpler: Vec::new() }
    }

    pub fn text(text: impl Into<String>) -> Self {
        Self::new(text, [])
    }

    /// A line that can be left out.
    pub fn statement(template: impl Into<String>, parts: impl Into<Vec<Code>>) -> Self {
        Self::new(template.into() + "\n", parts).or("")
    }

    pub fn sequence(statements: impl Into<Vec<Code>>) -> Self {
        let parts = statements.into();
        Self::new((0..parts.len()).map(|at| format!("${at}")).collect::<String>(), parts)
    }

    pub fn or(mut self, simpler: impl Into<String>) -> Self {
        self.simpler.push(simpler.into());
        self
    }

    pub fn render(&self) -> String {
        let mut pieces = self.template.split('$');
        let mut text = pieces.next().unwrap_or_default().to_owned();
        for piece in pieces {
            let (number, rest) = piece.split_at(1);
            text += &self.parts[number.parse::<usize>().expect("a digit follows `$`")].render();
            text += rest;
        }
        text
    }

    /// Every tree that is one step simpler, outer steps first.
    pub fn simplifications(&self) -> Vec<Code> {
        let own = self.simpler.iter().enumerate().map(|(at, template)| Code {
            template: template.clone(),
            parts: self.parts.clone(),
            simpler: self.simpler[..at].to_vec(),
        });
        let used = self.parts.iter().enumerate().filter(|(at, _)| self.template.contains(&format!("${at}")));
        let inner = used.flat_map(|(at, part)| {
            part.simplifications().into_iter().map(move |simpler| {
                let mut code = self.clone();
                code.parts[at] = simpler;
                code
            })
        });
        own.chain(inner).collect()
    }
}
