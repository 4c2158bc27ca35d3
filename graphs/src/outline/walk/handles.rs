//! Worktrees, checkpoints and verdicts.

use super::Walker;
use super::calls::Arguments;
use super::value::{Shape, Value};
use crate::outline::Effect;
use crate::plan::{Span, Step};
use crate::primitives::Primitive;

/// The methods of what these primitives give.
const METHODS: &[(Primitive, &[&str])] = &[
    (Primitive::Worktree, &["diff", "merge", "discard"]),
    (Primitive::Checkpoint, &["diff", "files", "restore"]),
];

impl Walker<'_, '_> {
    /// A handle is usually passed around in ways that the walk does not follow. So in a script
    /// that makes one, its methods are known by their names.
    pub(super) fn handle_method(
        &mut self,
        callee: &Value,
        name: &str,
        span: Span,
    ) -> Option<Value> {
        if !matches!(callee.shape, Shape::Unknown) || callee.carries.is_some() {
            return None;
        }
        let mut owners = METHODS.iter().filter(|(_, methods)| methods.contains(&name));
        let &(primitive, _) = owners.find(|(primitive, _)| self.calls(*primitive))?;
        Some(self.leaf(Effect::new(primitive, name.to_owned()), callee, span))
    }

    fn calls(&mut self, wanted: Primitive) -> bool {
        self.shared.spend(self.plan.graph.node_count() / 64);
        self.plan.graph.node_weights().any(|node| match node.step {
            Step::Effect { primitive, .. } => primitive == wanted,
            _ => false,
        })
    }

    pub(super) fn set_up_worktree(&mut self, options: &Value, span: Span) {
        let command = options.field("setup").cloned().unwrap_or_default();
        let ran = self.primitive(Primitive::Bash, &Arguments::given(&[command], span), span, false);
        self.wait_for(&ran);
    }

    pub(super) fn verdict(&mut self, effect: Effect, given: &Value, span: Span) -> Value {
        let noted = self.leaf(effect, given, span);
        self.wait_for(&noted);
        Shape::Undefined.into()
    }
}
