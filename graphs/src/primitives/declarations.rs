//! The table as TypeScript declarations, for editors.

use strum::IntoEnumIterator;

use super::{BACKENDS, HELPERS, OptionSpec, OptionType, Primitive, Signature, VALUES};

/// The types that the signatures name, apart from the options.
pub(super) const SHAPES: &str = include_str!("shapes.d.ts");

/// The text of a `.d.ts` file that declares the globals of a workflow. The standard ones are left
/// to TypeScript's own libraries.
pub fn type_declarations() -> String {
    let mut text =
        String::from("// The globals of a moonflow workflow. `moonflow new` writes this file.\n\n");
    for primitive in Primitive::iter() {
        text += &function(primitive.name(), primitive.signature());
    }
    for helper in HELPERS {
        text += &function(helper.name, helper.signature);
    }
    for value in VALUES {
        text += &format!("/** {} */\ndeclare var {}: {};\n\n", value.doc, value.name, value.kind);
    }
    text.extend(Primitive::iter().filter(|it| !it.own_options().is_empty()).map(options_interface));
    text + SHAPES
}

fn function(name: &str, Signature { forms, doc }: Signature) -> String {
    let declare = |form| format!("/** {doc} */\ndeclare function {name}{form};\n");
    forms.iter().map(declare).collect::<String>() + "\n"
}

fn options_interface(primitive: Primitive) -> String {
    let extends = if primitive == Primitive::Agents { " extends AgentOptions" } else { "" };
    let members: String = primitive.own_options().iter().map(member).collect();
    format!("interface {primitive:?}Options{extends} {{\n{members}}}\n\n")
}

fn member(OptionSpec { name, kind, default, doc, .. }: &OptionSpec) -> String {
    let default = if default.is_empty() { String::new() } else { format!(" Default: {default}.") };
    format!("  /** {doc}{default} */\n  {name}?: {};\n", kind.typescript())
}

impl OptionType {
    pub fn typescript(self) -> String {
        let name = match self {
            Self::Boolean => "boolean",
            Self::Number => "number",
            Self::String => "string",
            Self::Strings => "readonly string[]",
            Self::Schema => "object",
            Self::Variables => "Record<string, unknown>",
            Self::Signal => "AbortSignal",
            Self::Other(name) => name,
            Self::OneOf(BACKENDS) => {
                return format!("\"{}\" | `acp:${{string}}`", BACKENDS.join("\" | \""));
            }
            Self::OneOf(values) => return format!("\"{}\"", values.join("\" | \"")),
        };
        name.to_owned()
    }
}
