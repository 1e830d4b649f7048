//! Matrices are flat slices in row-major order, and all sizes are known only at run time.

mod blas;
mod medley;
mod mining;
mod products;
mod solvers;
mod stencils;

pub use {blas::*, medley::*, mining::*, products::*, solvers::*, stencils::*};
