//! The command line of an example program.

use crate::{Measurement, Size};
use std::process::ExitCode;

/// Below this a stencil has no interior and a filter is longer than its signal.
const SMALLEST_CAP: usize = 4;

pub struct Suite {
    listing: bool,
    requests: Vec<Request>,
}

struct Request {
    /// Empty for every case.
    name: String,
    cap: Option<usize>,
    served: bool,
}

/// Runs those of `cases` that the command line names.
pub fn run(cases: impl FnOnce(&mut Suite)) -> ExitCode {
    let outcome = Suite::from_arguments(std::env::args().skip(1).collect()).and_then(|mut suite| {
        cases(&mut suite);
        match suite.requests.iter().find(|request| !request.served) {
            Some(request) => Err(format!("there is no case `{}`; `--list` prints the names", request.name)),
            None => Ok(()),
        }
    });
    outcome.inspect_err(|message| eprintln!("error: {message}")).map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}

impl Suite {
    fn from_arguments(mut arguments: Vec<String>) -> Result<Self, String> {
        if arguments == ["--list"] {
            return Ok(Self { listing: true, requests: Vec::new() });
        }
        if arguments.is_empty() {
            arguments.push(String::new());
        }
        let requests = arguments.iter().map(|argument| Request::parse(argument)).collect::<Result<_, _>>()?;
        Ok(Self { listing: false, requests })
    }

    /// `body` builds the inputs and measures. It runs only when the case is asked for.
    pub fn case(&mut self, name: &str, body: impl Fn(Size) -> Measurement) {
        if self.listing {
            println!("{name}");
        }
        for request in self.requests.iter_mut().filter(|request| request.name.is_empty() || request.name == name) {
            request.served = true;
            let Measurement { seconds, hash } = body(Size(request.cap));
            let suffix = request.cap.map(|cap| format!("@{cap}")).unwrap_or_default();
            println!("{name}{suffix} {seconds:.12} {hash:016x}");
        }
    }
}

impl Request {
    fn parse(argument: &str) -> Result<Self, String> {
        let Some((name, cap)) = argument.split_once('@') else {
            return Ok(Self { name: argument.to_owned(), cap: None, served: false });
        };
        match cap.parse() {
            Ok(cap @ SMALLEST_CAP..) => Ok(Self { name: name.to_owned(), cap: Some(cap), served: false }),
            _ => Err(format!("the size in `{argument}` must be a whole number from {SMALLEST_CAP} up")),
        }
    }
}
