//! The ways of writing a nest. Each nest draws on a random few, so that no rare form hides the others.

use strum::EnumIter;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, EnumIter)]
pub enum Form {
    // Loops
    Triangular,
    Band,
    ConstantTrips,
    BoundInMemory,
    Inclusive,
    Reversed,
    StepBy,
    While,
    Counter,
    WalkingPointer,
    FlatIndex,
    ForEach,
    DependencyLoop,
    SliceIterators,
    Windows,
    SubSlices,
    Folds,
    Push,
    Collect,
    // Storage
    StrideParameters,
    VecReferences,
    NestedVecs,
    FixedRows,
    Pixels,
    IndexTrait,
    ForeignAccessors,
    StridedViews,
    Cells,
    CellRows,
    RawPointers,
    BulkStatements,
    LocalArrays,
    MixedTypes,
    // Indices
    NarrowIndices,
    SignedIndices,
    CoupledSubscripts,
    ClampedSubscripts,
    DividedSubscripts,
    // Bodies
    IndexConditions,
    DataConditions,
    InvariantFlags,
    ArgMin,
    PureCalls,
    TableLookups,
    Gathers,
    CarriedScalars,
    DataExits,
    FallibleArithmetic,
    SideEffects,
    // Context
    Inlined,
    Closure,
    BufferSwap,
    Pivoting,
}

impl Form {
    /// The share of nests that may use this form.
    pub fn frequency(self) -> f64 {
        match self {
            Self::Triangular | Self::BufferSwap => 0.35,
            Self::SliceIterators | Self::StrideParameters | Self::Folds | Self::MixedTypes => 0.2,
            Self::Inclusive | Self::Reversed | Self::ConstantTrips | Self::CoupledSubscripts => 0.15,
            Self::DataConditions | Self::IndexConditions | Self::CarriedScalars | Self::PureCalls => 0.15,
            Self::FlatIndex => 0.1,
            Self::ArgMin | Self::Push | Self::Collect | Self::LocalArrays | Self::BulkStatements => 0.12,
            Self::BoundInMemory | Self::SideEffects | Self::Pivoting | Self::FallibleArithmetic => 0.03,
            _ => 0.06,
        }
    }
}
