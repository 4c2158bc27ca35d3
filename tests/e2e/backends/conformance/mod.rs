//! What every back end must do. Each test runs on all of them.

mod answers;
mod basics;
mod budget;
mod resuming;
mod sessions;

use serde_json::json;

use self::answers::*;
use self::basics::*;
use self::budget::*;
use self::resuming::*;
use self::sessions::*;
use super::speaking;
use crate::support::Sandbox;
use crate::support::mock::{Mock, Reply};
use crate::support::real::{OLD_PI, PI};

#[derive(Clone, Copy, PartialEq)]
pub enum On {
    Pi(&'static str),
    Claude,
    Codex,
    Gemini,
    OpenCode,
    Copilot,
    Qwen,
    /// By protocol.
    Api(&'static str),
}

impl On {
    fn sandbox(self, mock: &Mock) -> Sandbox {
        match self {
            Self::Pi(version) => Sandbox::bare().with_pi(mock, version),
            Self::Claude => Sandbox::bare().with_claude(mock),
            Self::Codex => Sandbox::bare().with_codex(mock),
            Self::Gemini => Sandbox::bare().with_gemini(mock),
            Self::OpenCode => Sandbox::bare().with_opencode(mock),
            Self::Copilot => Sandbox::bare().with_copilot(mock),
            Self::Qwen => Sandbox::bare().with_qwen(mock),
            Self::Api(protocol) => speaking(protocol, "mock/big", mock),
        }
    }

    fn speaks_acp(self) -> bool {
        matches!(self, Self::Gemini | Self::OpenCode | Self::Copilot | Self::Qwen)
    }

    fn shell(self, command: &str) -> Reply {
        let arguments = json!({ "command": command, "description": "a step" });
        match self {
            Self::Claude => Reply::tool("Bash", arguments),
            Self::Codex => Reply::tool("exec_command", json!({ "cmd": command })),
            Self::Gemini | Self::Qwen => Reply::tool("run_shell_command", arguments),
            Self::OpenCode | Self::Copilot => Reply::tool("bash", arguments),
            Self::Pi(_) | Self::Api(_) => Reply::tool("bash", json!({ "command": command })),
        }
    }

    fn read(self, path: &str) -> Reply {
        match self {
            Self::Claude => Reply::tool("Read", json!({ "file_path": path })),
            Self::Codex => self.shell(&format!("cat {path}")),
            Self::Gemini | Self::Qwen => Reply::tool("read_file", json!({ "file_path": path })),
            Self::OpenCode => Reply::tool("read", json!({ "filePath": path })),
            Self::Copilot => Reply::tool("view", json!({ "path": path })),
            Self::Pi(_) | Self::Api(_) => Reply::tool("read", json!({ "path": path })),
        }
    }

    fn write(self, path: &str) -> Reply {
        let (name, path_key, text_key) = match self {
            Self::Claude => ("Write", "file_path", "content"),
            Self::Codex => {
                let patch = format!("*** Begin Patch\n*** Add File: {path}\n+new\n*** End Patch");
                return Reply::tool(
                    "exec",
                    format!("text(await tools.apply_patch({patch:?}))").into(),
                );
            }
            Self::Gemini | Self::Qwen => ("write_file", "file_path", "content"),
            Self::OpenCode => ("write", "filePath", "content"),
            Self::Copilot => ("create", "path", "file_text"),
            Self::Pi(_) | Self::Api(_) => ("write", "path", "content"),
        };
        Reply::tool(name, json!({ path_key: path, text_key: "new\n" }))
    }
}

macro_rules! suite {
    ($(#[$mark:meta])* $name:ident: $on:expr) => {
        suite!($(#[$mark])* $name: $on, naming no file, and
            an_open_schema_with_optional_properties tool_calls a_read_only_agent_cannot_write
            a_megabyte_of_prompt a_429_is_waited_out steering_reaches_an_agent_at_work a_timeout
            a_cancel a_narrow_environment_still_reaches_the_model each_tool_is_in_the_transcript
            an_outage_goes_on_from_the_last_turn a_limit_stops_a_tool_loop_within_a_turn
            a_killed_call_goes_on_from_its_last_turn
            a_named_session_lasts_through_a_resume_and_a_fork
            only_the_call_that_read_a_changed_file_runs_again);
    };
    // For the agents that take only absolute paths.
    ($(#[$mark:meta])* $name:ident: $on:expr, naming no file $(, and $($more:ident)+)?) => {
        suite!([$(#[$mark])*] $name, $on, $($($more)+)? hello a_prompt_stays_text
            instructions_and_context_reach_the_model an_empty_list_is_no_tools a_400_fails
            a_401_pauses usage a_cut_stream_is_not_an_answer a_token_limit_stop_fails
            a_filtered_answer_fails an_answer_in_pieces_is_whole_or_fails
            an_answer_may_look_like_an_error reasoning_is_not_the_answer
            a_schema_retry_goes_on_in_the_session no_text_is_asked_for_once_more
            no_call_sees_another_nor_joins_the_persons_history);
    };
    ($marks:tt $name:ident, $on:expr, $($test:ident)+) => {
        mod $name {
            use super::*;
            $(suite!($marks $test on $on);)+
        }
    };
    ([$(#[$mark:meta])*] $test:ident on $on:expr) => {
        #[test]
        $(#[$mark])*
        fn $test() {
            super::$test($on);
        }
    };
}

suite!(#[ignore = "needs the real pi"] pi: On::Pi(PI));
suite!(#[ignore = "needs the real pi"] old_pi: On::Pi(OLD_PI));
suite!(#[ignore = "needs the real claude"] claude: On::Claude);
suite!(#[ignore = "needs the real codex"] codex: On::Codex);
suite!(#[ignore = "needs the real gemini"] gemini: On::Gemini);
suite!(#[ignore = "needs the real opencode"] opencode: On::OpenCode);
suite!(#[ignore = "needs the real copilot"] copilot: On::Copilot, naming no file);
suite!(#[ignore = "needs the real qwen"] qwen: On::Qwen, naming no file);
suite!(api_chat: On::Api("openai"));
suite!(api_responses: On::Api("responses"));
suite!(api_anthropic: On::Api("anthropic"));
suite!(api_gemini: On::Api("gemini"));
