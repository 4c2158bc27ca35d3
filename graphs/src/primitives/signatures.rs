//! How each primitive is called, and what it is for.

use super::Primitive;

#[derive(Debug, Clone, Copy)]
pub struct Signature {
    /// In TypeScript, as what follows `function name`. Several forms are overloads.
    pub forms: &'static [&'static str],
    pub doc: &'static str,
}

impl Primitive {
    pub fn signature(self) -> Signature {
        let (forms, doc): (&[&str], &str) = match self {
            Self::Agent => (
                &[
                    "(prompt: string, options?: AgentOptions & { schema?: undefined }): Promise<string | null>",
                    "(prompt: string, options: AgentOptions): Promise<any>",
                ],
                "Runs one agent. Gives its answer, parsed if there is a `schema`, or `null` if it failed.",
            ),
            Self::Agents => (
                &[
                    "(items: readonly AgentItem[], options?: AgentsOptions & { settle?: false }): Promise<AgentResult[]>",
                    "(items: readonly AgentItem[], options: AgentsOptions): Promise<(AgentResult | null)[]>",
                ],
                "Runs an agent for each item, at once. An item is a prompt, or `{prompt, ...options}`. Gives whole results, in order: the answer is in `output`, or in `data` with a `schema`.",
            ),
            Self::Parallel => (
                &[
                    "<T>(tasks: readonly ((() => T) | false | null | undefined)[]): Promise<(Awaited<T> | null)[]>",
                ],
                "Calls the functions at once and gives their values in order. One that throws gives `null`, and its error is recorded. A falsy item gives `null` too, and is no failure.",
            ),
            Self::Pipeline => (
                &[
                    "<T>(items: readonly T[], ...stages: (Stage<T> | PipelineOptions)[]): Promise<any[]>",
                ],
                "Takes each item through the stages, without waiting for the other items. A stage is called with `(previous, item, index)`. An item whose stage throws gives `null`, and its error is recorded.",
            ),
            Self::Race => (
                &[
                    "<T>(tasks: readonly ((signal: AbortSignal) => T)[], options?: RaceOptions): Promise<RaceResult<Awaited<T>>>",
                ],
                "Calls the functions at once. The first accepted value wins, and all that the others started is cancelled.",
            ),
            Self::Ask => (
                &[
                    "(question: string, options: AskOptions & ({ kind: \"confirm\" } | { default: boolean })): Promise<boolean>",
                    "(question: string, options?: AskOptions): Promise<string>",
                ],
                "Asks a person. With nobody to ask, it gives `default`, or throws if there is none.",
            ),
            Self::Bash => (
                &["(command: string, options?: BashOptions): Promise<BashResult>"],
                "Runs a shell command, with no input. A command that fails gives `ok: false`.",
            ),
            Self::Workflow => (
                &["(name: string | { scriptPath: string }, input?: unknown): Promise<any>"],
                "Runs another workflow inside this run, with the same limits and journal, and gives its result. That one may not call `workflow` itself.",
            ),
            Self::ReadFile => (
                &["(path: string, encoding?: string): Promise<string>"],
                "Reads a file in the project, as UTF-8 unless told otherwise.",
            ),
            Self::WriteFile => (
                &["(path: string, data: string | Uint8Array): Promise<{ path: string }>"],
                "Writes a file in the project, making its folders.",
            ),
            Self::AppendFile => (
                &["(path: string, data: string | Uint8Array): Promise<{ path: string }>"],
                "Adds to a file in the project. A resume does not add it twice.",
            ),
            Self::ListFiles => (
                &["(dir?: string, options?: ListFilesOptions): Promise<string[]>"],
                "Lists the files under a folder, as paths from the project's root. Skips links, `.git` and `node_modules`.",
            ),
            Self::WriteArtifact => (
                &["(name: string, data: unknown): Promise<{ path: string }>"],
                "Writes a file in the run's folder. Anything but text and bytes is written as JSON. A name that the run uses itself, such as `summary.md`, goes in the subfolder `script-artifacts`.",
            ),
            Self::AppendArtifact => (
                &["(name: string, data: string | Uint8Array): Promise<{ path: string }>"],
                "Adds to a file in the run's folder. A resume does not add it twice.",
            ),
            Self::ListWorkflows => (
                &["(): Promise<WorkflowEntry[]>"],
                "Lists the workflows that `workflow` can run, built-in ones included.",
            ),
            Self::CheckWorkflow => (
                &["(source: string): Promise<CheckResult>"],
                "Checks the source of a workflow as `moonflow check` does, without running it.",
            ),
            Self::Worktree => (
                &["(options?: WorktreeOptions): Promise<Worktree>"],
                "Makes a copy of the project as it is now, in which agents and commands work when given its `path` as their `cwd`. Their edits reach the project only through `merge`.",
            ),
            Self::Checkpoint => (
                &["(): Promise<Checkpoint>"],
                "Marks this point in the run, so that what the run changes in the project from here on can be shown or taken back.",
            ),
            Self::Fetch => (
                &["(url: string | URL, init?: RequestInit & FetchOptions): Promise<Response>"],
                "Makes an HTTP request. Its response is journaled.",
            ),
            Self::Sleep => (&["(ms: number): Promise<void>"], "Waits."),
            Self::Log => (
                &["(message: unknown, details?: unknown): Promise<void>"],
                "Adds a line to the run's log.",
            ),
            Self::Phase => (
                &["(label: string): void"],
                "Starts a phase. Progress, costs and drawings are grouped by phase.",
            ),
            Self::Verdict => (
                &["(passed: boolean, reason?: string): void"],
                "Says whether the run passed. It goes on and prints its result, but after a no it exits with 5. A later yes does not undo a no. A sub-workflow's verdict counts only if the run's own script gives none.",
            ),
        };
        Signature { forms, doc }
    }
}
