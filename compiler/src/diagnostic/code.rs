//! The kinds of finding.

use moonflow_graphs::plan::Span;
use moonflow_graphs::primitives::restrictions::Refusal;
use serde::{Deserialize, Serialize};

use super::Finding;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    /// Stops a run from starting.
    Error,
    Warning,
    Note,
}

/// Its string form is what users see, and search `docs/diagnostics.md` for.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, strum::EnumIter, strum::IntoStaticStr,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Code {
    Unreadable,
    TooLarge,
    TooDeep,
    Syntax,
    Unsupported,
    Import,
    Export,
    MetaNotLiteral,
    MissingReturn,
    Undeclared,
    ConstantAssigned,
    StrayBacktick,
    MissingWorkflow,
    BrokenWorkflow,
    RecursiveWorkflow,
    NestedWorkflow,
    InvalidArgument,
    InvalidSchema,
    InvalidEffort,
    MisspeltRestriction,
    InvalidInput,
    InvalidOption,
    RefusedCall,
    UsedTooEarly,
    PromiseForFunction,

    MaybeUndeclared,
    MaybeRefused,
    UnreadText,
    UnknownOption,
    UnknownInput,
    UnknownValue,
    UnknownTool,
    UnknownPersona,
    NotAwaited,
    UnknownField,
    ResultAsText,
    UnlistedPhase,
    PhaseModel,
    UnwrittenWorkflow,
    TooManyAgents,

    MayNestWorkflow,
    Shadowed,
}

impl Code {
    pub fn severity(self) -> Severity {
        use Code::*;
        match self {
            Unreadable | TooLarge | TooDeep | Syntax | Unsupported | Import | Export
            | MetaNotLiteral | MissingReturn | Undeclared | ConstantAssigned | StrayBacktick
            | MissingWorkflow | BrokenWorkflow | RecursiveWorkflow | NestedWorkflow
            | InvalidArgument | InvalidSchema | InvalidEffort | MisspeltRestriction
            | InvalidInput | InvalidOption | RefusedCall | UsedTooEarly | PromiseForFunction => {
                Severity::Error
            }
            MaybeUndeclared | MaybeRefused | UnreadText | UnknownOption | UnknownInput
            | UnknownValue | UnknownTool | UnknownPersona | NotAwaited | UnknownField
            | ResultAsText | UnlistedPhase | PhaseModel | UnwrittenWorkflow | TooManyAgents => {
                Severity::Warning
            }
            MayNestWorkflow | Shadowed => Severity::Note,
        }
    }

    pub(crate) fn refusing(self, span: Span, refusal: Refusal) -> Finding {
        self.at(span, refusal.message, refusal.help)
    }

    pub(crate) fn at(
        self,
        span: Span,
        message: impl Into<String>,
        help: impl Into<String>,
    ) -> Finding {
        Finding { code: self, span, message: message.into(), help: help.into() }
    }
}
