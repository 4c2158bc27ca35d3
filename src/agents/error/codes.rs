//! What each maker's error codes and stop reasons mean.
//!
//! A code that says no more than its HTTP status, such as `invalid_request_error`, is left out.

use super::Cause::{self, *};

type Table = &'static [(Cause, &'static [&'static str])];

/// `error.details.error_code` and `error.type`.
const ANTHROPIC: Table = &[
    (
        Quota,
        &[
            "billing_error",
            "contract_spend_limit_reached",
            "enforced_spend_limit_reached",
            "linked_billing_required",
            "linked_organization_billing_unavailable",
            "linked_organization_spend_limit_reached",
        ],
    ),
    (
        Credentials,
        &[
            "authentication_error",
            "claude_code_key_creator_not_member",
            "claude_code_version_too_old",
            "cmek_key_disabled",
            "cmek_key_network_blocked",
            "cmek_not_approved",
            "inference_geo_required",
            "organization_on_hold",
        ],
    ),
    (RateLimit, &["rate_limit_error", "ramp_limit_exceeded"]),
    (
        Unavailable,
        &[
            "api_error",
            "overloaded_error",
            "timeout_error",
            "storage_not_ready",
            "cmek_context_unavailable",
            "cmek_key_unreachable",
        ],
    ),
    (
        ContextOverflow,
        &[
            "request_too_large",
            "request_body_too_large_after_decoding",
            "request_json_values_limit_exceeded",
        ],
    ),
];

/// `error.code` and `error.type`, also of the servers that imitate it.
const OPENAI: Table = &[
    (
        Quota,
        &[
            "insufficient_quota",
            "billing_hard_limit_reached",
            "billing_not_active",
            "usage_limit_reached",
            "usage_not_included",
        ],
    ),
    (
        Credentials,
        &[
            "invalid_api_key",
            "account_deactivated",
            "invalid_organization",
            "unsupported_country_region_territory",
        ],
    ),
    (RateLimit, &["rate_limit_exceeded", "slow_down"]),
    (Unavailable, &["server_error", "server_is_overloaded", "vector_store_timeout"]),
    (ContextOverflow, &["context_length_exceeded", "exceed_context_size_error"]),
    (Refused, &["invalid_prompt", "bio_policy", "content_policy_violation", "content_filter"]),
    // Groq's word for a tool call that the model wrote badly.
    (CutStream, &["tool_use_failed"]),
];

/// `error.details[].reason` and `error.status`.
const GOOGLE: Table = &[
    (Quota, &["BILLING_DISABLED"]),
    (
        Credentials,
        &[
            "API_KEY_INVALID",
            "API_KEY_SERVICE_BLOCKED",
            "API_KEY_IP_ADDRESS_BLOCKED",
            "API_KEY_HTTP_REFERRER_BLOCKED",
            "API_KEY_ANDROID_APP_BLOCKED",
            "API_KEY_IOS_APP_BLOCKED",
            "ACCESS_TOKEN_SCOPE_INSUFFICIENT",
            "ACCOUNT_STATE_INVALID",
            "CONSUMER_INVALID",
            "GCP_SUSPENDED",
            "USER_BLOCKED_BY_ADMIN",
            "USER_PROJECT_DENIED",
            "CONSUMER_SUSPENDED",
            "SERVICE_DISABLED",
            "UNAUTHENTICATED",
        ],
    ),
    (RateLimit, &["RESOURCE_EXHAUSTED"]),
    (Unavailable, &["UNAVAILABLE", "INTERNAL", "DEADLINE_EXCEEDED"]),
];

/// `error.metadata.error_type`. It shares some names with OpenAI and Copilot.
const OPENROUTER: Table = &[
    (Quota, &["payment_required"]),
    (Unavailable, &["provider_overloaded", "provider_unavailable"]),
    (ContextOverflow, &["payload_too_large"]),
    (Refused, &["refusal"]),
];

/// The `error` of an assistant message, or of a retry.
const CLAUDE_CODE: Table = &[
    (Quota, &["billing_error"]),
    (
        Credentials,
        &[
            "authentication_failed",
            "oauth_org_not_allowed",
            "account_on_hold",
            "verification_required",
            "cloud_credential_error",
        ],
    ),
    (RateLimit, &["rate_limit"]),
    (Unavailable, &["overloaded", "server_error"]),
    (TokenLimit, &["max_output_tokens"]),
];

/// The `codexErrorInfo` of its app server, and the codes of its login service.
const CODEX: Table = &[
    (
        Quota,
        &[
            "usageLimitExceeded",
            "apiKeySpendLimitExceeded",
            "projectSpendLimitExceeded",
            "organizationSpendLimitExceeded",
        ],
    ),
    (RateLimit, &["rateLimitExceeded"]),
    (Refused, &["cyberPolicy", "bioPolicy", "misalignmentPolicyViolation", "inferenceHookDenied"]),
    (TurnLimit, &["sessionBudgetExceeded", "tooManyDenials"]),
    (
        Credentials,
        &[
            "unauthorized",
            "refresh_token_expired",
            "refresh_token_reused",
            "refresh_token_invalidated",
        ],
    ),
    (
        Unavailable,
        &[
            "serverOverloaded",
            "internalServerError",
            "flexUnavailable",
            "policyCapacityUnavailable",
            "httpConnectionFailed",
            "responseStreamConnectionFailed",
        ],
    ),
    (ContextOverflow, &["contextWindowExceeded"]),
];

/// The `name` of a message's error.
const OPENCODE: Table = &[
    (Credentials, &["ProviderAuthError"]),
    (ContextOverflow, &["ContextOverflowError"]),
    (TokenLimit, &["MessageOutputLengthError"]),
    (Refused, &["ContentFilterError"]),
];

/// The `errorCode` and `errorType` of its `session.error` event.
const COPILOT: Table = &[
    (Quota, &["quota", "user_weekly_rate_limited"]),
    (Credentials, &["authentication"]),
    (ContextOverflow, &["context_limit"]),
];

pub const ERRORS: [Table; 8] =
    [ANTHROPIC, OPENAI, GOOGLE, OPENROUTER, CLAUDE_CODE, CODEX, OPENCODE, COPILOT];

/// The reasons for which a reply stops when it is whole.
pub const WHOLE: [&str; 12] = [
    "stop",
    "end",
    "eos",
    "eos_token",
    "end_turn",
    "stop_sequence",
    "completed",
    "tool_use",
    "toolUse",
    "tool_calls",
    "tool-calls",
    "function_call",
];

/// The other reasons. The makers share too many for a table each to be of use.
pub const STOPS: Table = &[
    (TokenLimit, &["length", "max_tokens", "max_output_tokens", "continuation"]),
    (ContextOverflow, &["model_context_window_exceeded", "model_length"]),
    (
        Refused,
        &[
            "refusal",
            "content_filter",
            "content-filter",
            "sensitive",
            "safety",
            "recitation",
            "language",
            "blocklist",
            "prohibited_content",
            "spii",
            "model_armor",
            "jailbreak",
            "image_safety",
            "image_recitation",
            "image_prohibited_content",
        ],
    ),
    // The model or its server stumbled, and the same request may well work.
    (
        CutStream,
        &[
            "error",
            "network_error",
            "insufficient_system_resource",
            "pause_turn",
            "server_timeout",
            "schema_enforcement_failed",
            "malformed_function_call",
            "malformed_response",
            "unexpected_tool_call",
        ],
    ),
];

pub fn look_up(table: Table, code: &str) -> Option<Cause> {
    let has_code = |codes: &[&str]| codes.iter().any(|it| it.eq_ignore_ascii_case(code));
    table.iter().find(|(_, codes)| has_code(codes)).map(|(cause, _)| *cause)
}
