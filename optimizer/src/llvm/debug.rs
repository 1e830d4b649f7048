//! Source locations.

use super::{Value, text};
use crate::report::Location;
use llvm_sys::debuginfo::*;
use std::iter::successors;
use std::path::Path;

impl Value {
    /// The innermost place outside the standard library that an instruction was inlined from.
    pub fn location(self) -> Option<Location> {
        let present = |frame: llvm_sys::prelude::LLVMMetadataRef| (!frame.is_null()).then_some(frame);
        // SAFETY: the instruction is live, and each frame is a location whose scope has a file.
        unsafe {
            let frames = successors(present(LLVMInstructionGetDebugLoc(self.0)), |frame| {
                present(LLVMDILocationGetInlinedAt(*frame))
            });
            let mut locations = frames.filter_map(|frame| {
                let file = present(LLVMDIScopeGetFile(LLVMDILocationGetScope(frame)))?;
                let folder = text(|length| LLVMDIFileGetDirectory(file, length));
                let file =
                    Path::new(&folder).join(text(|length| LLVMDIFileGetFilename(file, length))).display().to_string();
                Some(Location { file, line: LLVMDILocationGetLine(frame), column: LLVMDILocationGetColumn(frame) })
            });
            locations.find(|place| {
                place.line > 0 && !place.file.starts_with("/rustc/") && !place.file.contains("/rustlib/src/")
            })
        }
    }
}
