//! OpenTelemetry's standard variables.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use percent_encoding::percent_decode_str;
use reqwest::Url;
use reqwest::header::{HeaderMap, HeaderName, HeaderValue};

use crate::project::variable;

const PATIENCE: Duration = Duration::from_secs(1);

pub struct Settings {
    pub collector: Collector,
    /// The attributes of the program that sends the spans.
    pub resource: Vec<(String, String)>,
    pub sends_content: bool,
}

pub struct Collector {
    pub url: Url,
    pub headers: HeaderMap,
    /// How long the end of a run waits for it.
    pub patience: Duration,
}

impl Settings {
    /// `None` unless traces are wanted. No error quotes a value, which may hold a key.
    pub fn from_environment() -> Result<Option<Self>> {
        let is_off = is_one_of("OTEL_SDK_DISABLED", &["true"])
            || is_one_of("OTEL_TRACES_EXPORTER", &["none"]);
        if is_off {
            return Ok(None);
        }
        let Some(url) = url() else { return Ok(None) };
        ensure!(
            exporter_variable("PROTOCOL").is_none_or(|protocol| protocol != "grpc"),
            "OTEL_EXPORTER_OTLP_PROTOCOL is grpc, and moonflow sends over HTTP. Set \
             OTEL_EXPORTER_OTLP_TRACES_PROTOCOL to http/json, and name the collector's HTTP port"
        );
        let patience = exporter_variable("TIMEOUT").and_then(|ms| ms.trim().parse::<u32>().ok());
        let patience = patience.map_or(PATIENCE, |ms| Duration::from_millis(ms.into()));
        Ok(Some(Self {
            collector: Collector { url: url?, headers: headers()?, patience },
            resource: resource(),
            sends_content: is_one_of(
                "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT",
                &["true", "span_only", "span_and_event"],
            ),
        }))
    }
}

fn url() -> Option<Result<Url>> {
    if let Some(exact) = variable("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT") {
        return Some(web_address(&exact));
    }
    Some(web_address(&variable("OTEL_EXPORTER_OTLP_ENDPOINT")?).map(|mut url| {
        url.set_path(&format!("{}/v1/traces", url.path().trim_end_matches('/')));
        url
    }))
}

fn web_address(text: &str) -> Result<Url> {
    let url = Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    url.context("the OTLP endpoint must be an address such as http://localhost:4318")
}

fn headers() -> Result<HeaderMap> {
    let header = |(name, value): (String, String)| {
        Some((HeaderName::try_from(name).ok()?, HeaderValue::try_from(value).ok()?))
    };
    let headers: Option<_> = pairs(exporter_variable("HEADERS")).into_iter().map(header).collect();
    headers.context("OTEL_EXPORTER_OTLP_HEADERS must have the form name=value,name=value")
}

fn resource() -> Vec<(String, String)> {
    let mut resource = std::collections::BTreeMap::from([
        ("service.name".to_owned(), "moonflow".to_owned()),
        ("service.version".to_owned(), env!("CARGO_PKG_VERSION").to_owned()),
    ]);
    resource.extend(pairs(variable("OTEL_RESOURCE_ATTRIBUTES")));
    resource.extend(variable("OTEL_SERVICE_NAME").map(|name| ("service.name".into(), name)));
    resource.into_iter().collect()
}

fn pairs(list: Option<String>) -> Vec<(String, String)> {
    let decoded = |text: &str| percent_decode_str(text.trim()).decode_utf8_lossy().into_owned();
    let list = list.unwrap_or_default();
    let pairs = list.split(',').filter_map(|pair| pair.split_once('='));
    pairs.map(|(name, value)| (decoded(name), decoded(value))).collect()
}

fn exporter_variable(name: &str) -> Option<String> {
    variable(&format!("OTEL_EXPORTER_OTLP_TRACES_{name}"))
        .or_else(|| variable(&format!("OTEL_EXPORTER_OTLP_{name}")))
}

fn is_one_of(name: &str, values: &[&str]) -> bool {
    variable(name).is_some_and(|set| values.iter().any(|it| it.eq_ignore_ascii_case(set.trim())))
}
