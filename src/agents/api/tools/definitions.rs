//! The tools, as the model is told of them.

use serde_json::{Map, Value, json};

use crate::agents::api::wire::Tool;

pub struct Definition {
    pub name: &'static str,
    description: &'static str,
    /// Each as `name:type`, with `?` after the name of one that is optional.
    parameters: &'static str,
}

pub const DEFINITIONS: [Definition; 7] = [
    Definition {
        name: "read",
        description: "Read a text file. Each line is shown after its number and a tab. offset is \
            the first line, from 1; limit is a number of lines; column is for a line that was cut.",
        parameters: "path:string offset?:integer limit?:integer column?:integer",
    },
    Definition {
        name: "grep",
        description: "Search files for a regular expression, obeying .gitignore. glob picks files.",
        parameters: "pattern:string path?:string glob?:string ignoreCase?:boolean \
            literal?:boolean context?:integer limit?:integer",
    },
    Definition {
        name: "find",
        description: "Find files by a glob such as *.rs or src/**/*.ts, obeying .gitignore.",
        parameters: "pattern:string path?:string limit?:integer",
    },
    Definition {
        name: "ls",
        description: "List a directory.",
        parameters: "path?:string limit?:integer",
    },
    Definition {
        name: "bash",
        description: "Run a bash command in the working directory. timeout is in seconds.",
        parameters: "command:string timeout?:number",
    },
    Definition {
        name: "edit",
        description: "Replace text in a file. Each oldText must occur exactly once in the file as \
            it is now, without line numbers. If one edit fails, none is made.",
        parameters: "path:string edits:replacements",
    },
    Definition {
        name: "write",
        description: "Create or overwrite a file, and any directories that it needs.",
        parameters: "path:string content:string",
    },
];

impl Definition {
    pub fn for_model(&self) -> Tool {
        Tool { name: self.name, description: self.description, parameters: object(self.parameters) }
    }
}

fn object(parameters: &str) -> Value {
    let parameters = parameters.split(' ').filter_map(|it| it.split_once(':'));
    let required: Vec<_> =
        parameters.clone().map(|it| it.0).filter(|it| !it.ends_with('?')).collect();
    let schema = |kind| match kind {
        "replacements" => {
            json!({ "type": "array", "items": object("oldText:string newText:string") })
        }
        kind => json!({ "type": kind }),
    };
    let properties: Map<String, Value> =
        parameters.map(|(name, kind)| (name.trim_end_matches('?').into(), schema(kind))).collect();
    json!({ "type": "object", "properties": properties, "required": required })
}
