//! What V8 tells debuggers about its objects, in its `v8dbg_*` variables.

use pitot_symbols::Binary;

/// The instance types that pitot looks for. Their fields move between releases and are not all
/// described, so a field is found by the type of what it points to.
pub(super) struct Layout {
    pub shared_function: u16,
    /// From V8 12, optimised code refers to its function through one.
    pub wrapper: Option<u16>,
    pub scope_info: u16,
    pub script: u16,
    pub bytecode: u16,
    pub code: u16,
    /// What heads machine code. Before V8 11.1 that is the `Code` itself.
    pub instructions: u16,
    pub feedback_cell: u16,
    pub feedback_vector: u16,
    /// The fields of a `ScopeInfo` that come before its variables.
    pub scope_header_fields: u64,
}

impl Layout {
    /// `None` unless the binary holds a V8 with whole 64-bit pointers.
    pub fn of(binary: &Binary) -> Option<Self> {
        let [Some(_)] = binary.exported(["v8dbg_SmiShiftSize"]) else {
            return None;
        };
        let constants = binary.exported_integers("v8dbg_");
        let starting = |start: &str| {
            let found = constants.iter().find(|(name, _)| name.starts_with(start));
            u16::try_from(found?.1).ok()
        };
        let type_of = |class| starting(&format!("type_{class}__"));
        starting("SmiShiftSize").filter(|&shift| shift == 31)?;
        Some(Self {
            shared_function: type_of("SharedFunctionInfo")?,
            wrapper: type_of("SharedFunctionInfoWrapper"),
            scope_info: type_of("ScopeInfo")?,
            script: type_of("Script")?,
            bytecode: type_of("BytecodeArray")?,
            code: type_of("Code")?,
            instructions: type_of("InstructionStream").or(type_of("Code"))?,
            feedback_cell: type_of("FeedbackCell")?,
            feedback_vector: type_of("FeedbackVector")?,
            scope_header_fields: starting("scopeinfo_idx_first_vars")?.into(),
        })
    }
}
