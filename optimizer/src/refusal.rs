//! Why a nest was left alone, in Rust's terms.

use crate::report::{Location, Outcome};

#[derive(Clone, Debug, PartialEq)]
pub struct Refusal {
    pub reason: Reason,
    pub location: Option<Location>,
}

#[derive(Clone, Debug, PartialEq, thiserror::Error, strum::IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
pub enum Reason {
    #[error("it calls `{0}`, which may have effects")]
    Call(String),
    #[error("it allocates or frees memory")]
    Allocation,
    #[error("it makes a volatile or atomic access")]
    Volatile,
    #[error("it uses {0}")]
    Unsupported(&'static str),
    #[error("a loop's number of iterations depends on data, or is not linear in the outer indices")]
    TripCount,
    #[error("an inner loop runs only for some data")]
    DataGuardsLoop,
    #[error("it writes at an index that depends on data, or is not linear in the loop indices")]
    IrregularWrite,
    #[error("it reads at an index that depends on data, from memory that it may also write")]
    IrregularRead,
    #[error("it may stop half-way depending on data, and its writes could not be undone cheaply")]
    DataExit,
    #[error("it stops or takes a rare path at some index, whatever the sizes")]
    AlwaysExits,
    #[error("the indices of a written array do not split into rows and columns")]
    Shape,
    #[error("no legal loop order is expected to beat the one written")]
    NoGain,
    #[error("it has more than {0}")]
    TooLarge(&'static str),
    #[error("analysing it took more operations than the budget allows")]
    Budget,
    #[error("other instances of its generic function used up the time that one function may take")]
    Instances,
    #[error("its function matches a `skip` pattern")]
    Skipped,
}

impl Reason {
    pub fn at(self, location: &Option<Location>) -> Refusal {
        Refusal { reason: self, location: location.clone() }
    }

    fn help(&self) -> Option<&'static str> {
        Some(match self {
            Reason::Call(_) => "move the call out of the nest, or mark a small function without effects `#[inline]`",
            Reason::Allocation => "allocate the buffer once before the nest, and reuse it",
            Reason::TripCount => "compute the bounds before the loop, from sizes and outer indices only",
            Reason::DataGuardsLoop => "if the test only skips work that changes nothing, remove it",
            Reason::IrregularWrite => "loop over the output and read the input indirectly instead",
            Reason::IrregularRead => "pass the table as a `&[T]` of its own",
            Reason::DataExit => "validate the data before the nest, or use wrapping or saturating arithmetic",
            Reason::Shape => "index the array as `row * width + column`, with the same width everywhere",
            Reason::TooLarge(_) | Reason::Budget => "split the nest into smaller ones",
            Reason::Instances => "give the instance that matters a function of its own",
            _ => return None,
        })
    }
}

impl From<Reason> for Refusal {
    fn from(reason: Reason) -> Refusal {
        reason.at(&None)
    }
}

impl From<Refusal> for Outcome {
    fn from(Refusal { reason, location }: Refusal) -> Outcome {
        let (kind, help) = (<&str>::from(&reason).to_owned(), reason.help().map(str::to_owned));
        Outcome::Refused { kind, reason: reason.to_string(), help, location }
    }
}
