//! `fetch`.

use anyhow::{Context, Result};
use moonflow_vm::Data;
use serde::{Deserialize, Serialize};
use tokio::sync::OnceCell;

use crate::files::{to_bytes, to_data};
use crate::process::Secrets;

/// A script could not hold a larger body, so reading on would only fill this process.
const LARGEST_BODY: usize = 256 << 20;

#[derive(Clone, Serialize, Deserialize)]
pub struct Fetch {
    pub url: String,
    pub method: String,
    pub headers: Vec<(String, String)>,
    pub body: Option<Data>,
}

/// Makes a script's HTTP requests. Dropping a request's future cancels it.
pub struct Fetcher {
    /// Made on first use: loading the system's certificates would slow every start.
    client: OnceCell<reqwest::Client>,
    secrets: Secrets,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Fetched {
    pub status: u16,
    pub status_text: String,
    pub url: String,
    pub redirected: bool,
    pub headers: Vec<(String, String)>,
    pub body: Data,
}

impl Fetched {
    /// A dry run's answer.
    pub fn empty(url: &str) -> Self {
        Self {
            status: 200,
            status_text: "OK".into(),
            url: url.into(),
            redirected: false,
            headers: Vec::new(),
            body: Data::Text(String::new()),
        }
    }
}

impl Fetcher {
    pub fn new(secrets: Secrets) -> Self {
        Self { client: OnceCell::new(), secrets }
    }

    pub async fn fetch(&self, Fetch { url, method, headers, body }: &Fetch) -> Result<Fetched> {
        let build = || async {
            let agent = concat!("moonflow/", env!("CARGO_PKG_VERSION"));
            reqwest::Client::builder().user_agent(agent).build()
        };
        let client = self.client.get_or_try_init(build).await?;
        let mut url = reqwest::Url::parse(url).with_context(|| format!("Invalid URL: {url}"))?;
        url.set_fragment(None);
        let mut request = client.request(method.parse()?, url.clone());
        for (name, value) in headers {
            request = request.header(name, value);
        }
        if let Some(body) = body {
            request = request.body(to_bytes(body)?.into_owned());
        }
        // The message goes to logs and reports, and a URL's query may hold a key.
        let response = request.send().await.map_err(reqwest::Error::without_url);
        let failed = || format!("fetch failed for {}", url.origin().ascii_serialization());
        let fetched = read(response.with_context(failed)?, &url).await.with_context(failed)?;
        // A result is stored whole, and this part of it only repeats what the script sent.
        Ok(Fetched { url: self.secrets.mask(&fetched.url).into(), ..fetched })
    }
}

async fn read(mut response: reqwest::Response, asked: &reqwest::Url) -> Result<Fetched> {
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await.map_err(reqwest::Error::without_url)? {
        body.extend_from_slice(&chunk);
        anyhow::ensure!(body.len() <= LARGEST_BODY, "the body is over {} MiB", LARGEST_BODY >> 20);
    }
    let headers = response.headers().iter().map(|(name, value)| {
        (name.to_string(), String::from_utf8_lossy(value.as_bytes()).into_owned())
    });
    Ok(Fetched {
        status: response.status().as_u16(),
        status_text: response.status().canonical_reason().unwrap_or_default().into(),
        url: response.url().to_string(),
        redirected: response.url() != asked,
        headers: headers.collect(),
        body: to_data(&body),
    })
}
