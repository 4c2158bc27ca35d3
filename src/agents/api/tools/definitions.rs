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
        description: "Read a text file. offset is the first line, from 1; limit is a number of lines.",
        parameters: "path:string offset?:integer limit?:integer",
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
        description: "Replace oldText, which must occur exactly once in the file, with newText.",
        parameters: "path:string oldText:string newText:string",
    },
    Definition {
        name: "write",
        description: "Create or overwrite a file, and any directories that it needs.",
        parameters: "path:string content:string",
    },
];

impl Definition {
    pub fn for_model(&self) -> Tool {
        let parameters = self.parameters.split(' ').filter_map(|it| it.split_once(':'));
        let required: Vec<_> =
            parameters.clone().map(|it| it.0).filter(|it| !it.ends_with('?')).collect();
        let properties: Map<String, Value> = parameters
            .map(|(name, kind)| (name.trim_end_matches('?').into(), json!({ "type": kind })))
            .collect();
        let schema = json!({ "type": "object", "properties": properties, "required": required });
        Tool { name: self.name, description: self.description, parameters: schema }
    }
}
