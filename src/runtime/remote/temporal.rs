//! The queue, as Temporal's standalone activities.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use async_trait::async_trait;
use temporalio_client::errors::{ActivityResultError, StartActivityError};
use temporalio_client::{
    ActivityDescribeOptions, ActivityIdConflictPolicy, ActivityIdReusePolicy, ActivityStartOptions,
    Client, ClientOptions, ClientTlsOptions, Connection, ConnectionOptions, RetryPolicy,
    TlsOptions, Url,
};
use temporalio_macros::activities;
use temporalio_sdk::activities::{ActivityContext, ActivityError};
use temporalio_sdk::runtime::worker_tuner::{FixedSizeSlotSupplier, TunerHolder, WorkerTuner};
use temporalio_sdk::{Runtime, WorkerOptions};
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

use super::messages::Progress;
use super::worker::Worker;
use super::{Queue, TaskEnd};
use crate::project::remote_settings::RemoteSettings;
use crate::project::terminal::note;

const HEARTBEAT: Duration = Duration::from_secs(1);
/// Each may be paid for, and Temporal's own default has no end.
const MOST_TRIES: u32 = 4;
/// Temporal demands a limit. Those that matter are the call's own.
const LONGEST_TASK: Duration = Duration::from_secs(30 * 24 * 3600);

pub struct Server {
    client: Client,
    settings: RemoteSettings,
}

struct Calls(Worker);

#[activities]
impl Calls {
    #[activity]
    async fn call(
        self: Arc<Self>,
        context: ActivityContext,
        task: String,
    ) -> Result<String, ActivityError> {
        let attempt = context.info().attempt;
        let (progress, latest) = watch::channel(self.0.progress_at_start(attempt));
        let cancel = CancellationToken::new();
        let mut work = std::pin::pin!(self.0.work(&task, &progress, &cancel));
        let mut beats = tokio::time::interval(HEARTBEAT);
        loop {
            tokio::select! {
                reply = &mut work => return Ok(reply.map_err(|error| anyhow!("{error:#}"))?),
                () = context.cancelled(), if !cancel.is_cancelled() => cancel.cancel(),
                _ = beats.tick() => {
                    let progress = latest.borrow().clone();
                    context.record_heartbeat(progress).await.ok();
                }
            }
        }
    }
}

impl Server {
    pub async fn connect(settings: &RemoteSettings) -> Result<Self> {
        let RemoteSettings { address, namespace, api_key, .. } = settings;
        let scheme = if settings.uses_tls() { "https" } else { "http" };
        let url = Url::parse(&format!("{scheme}://{address}"))
            .context("`address` under [remote] must be a host and a port")?;
        let options = ConnectionOptions::new(url)
            .identity(format!("moonflow-{}", std::process::id()))
            .maybe_tls_options(settings.uses_tls().then(|| tls(settings)).transpose()?)
            .maybe_api_key(api_key.clone())
            .connect_timeout(Duration::from_secs(10))
            .build();
        let connection = Connection::connect(options).await.map_err(|error| {
            anyhow!(
                "cannot reach Temporal at {address}: {}. Start it with `temporal server start-dev`, \
                 or set `address` under [remote]",
                anyhow::Error::from(error).root_cause()
            )
        })?;
        let client = Client::new(connection, ClientOptions::new(namespace.clone()).build())?;
        Ok(Self { client, settings: settings.clone() })
    }

    pub fn into_queue(self) -> Arc<dyn Queue> {
        Arc::new(self)
    }

    pub async fn serve(self, worker: Worker, slots: usize) -> Result<()> {
        let (name, RemoteSettings { queue, address, .. }) = (worker.name.clone(), &self.settings);
        let fixed = || FixedSizeSlotSupplier::new(slots);
        let tuner = TunerHolder::builder()
            .activity_task_slot_supplier(fixed())
            .workflow_task_slot_supplier(FixedSizeSlotSupplier::new(2))
            .local_activity_task_slot_supplier(fixed())
            .nexus_task_slot_supplier(fixed())
            .build();
        let options = WorkerOptions::new(queue.clone())
            .register_activities(Calls(worker))
            .tuner(WorkerTuner::TunerHolder(tuner))
            .max_heartbeat_throttle_interval(HEARTBEAT)
            .build();
        let runtime = Runtime::from_current_tokio(Default::default()).map_err(in_words)?;
        let mut worker = temporalio_sdk::Worker::new(&runtime, self.client.clone(), options)
            .map_err(in_words)?;
        let shut_down = worker.shutdown_handle();
        let mut interrupts = signal(SignalKind::interrupt())?;
        let mut terminations = signal(SignalKind::terminate())?;
        let mut signalled = async || {
            tokio::select! {
                _ = interrupts.recv() => {}
                _ = terminations.recv() => {}
            }
        };
        let stop = async {
            signalled().await;
            note(format_args!("Finishing the calls in hand. Interrupt again to drop them."));
            shut_down();
            signalled().await;
        };
        note(format_args!("{name} serves the queue {queue} at {address}."));
        tokio::select! {
            served = worker.run() => served.map_err(in_words),
            () = stop => Ok(()),
        }
    }
}

#[async_trait]
impl Queue for Server {
    async fn submit(&self, task: &str) -> Result<()> {
        let queue = self.settings.queue.clone();
        let options =
            ActivityStartOptions::with_start_to_close_timeout(queue, task.to_owned(), LONGEST_TASK)
                .heartbeat_timeout(Duration::from_secs(self.settings.lost_after_seconds.max(3)))
                .retry_policy(RetryPolicy::builder().maximum_attempts(MOST_TRIES).build())
                .id_reuse_policy(ActivityIdReusePolicy::RejectDuplicate)
                .id_conflict_policy(ActivityIdConflictPolicy::UseExisting)
                .build();
        match self.client.start_activity(Calls::call, task.to_owned(), options).await {
            Ok(_) | Err(StartActivityError::AlreadyStarted { .. }) => Ok(()),
            Err(error) => Err(error.into()),
        }
    }

    async fn result(&self, task: &str) -> Result<TaskEnd> {
        match self.client.get_activity_handle(Calls::call, task, None).result().await {
            Ok(parcel) => Ok(TaskEnd::Replied(parcel)),
            Err(error @ ActivityResultError::Rpc(_)) => Err(error.into()),
            Err(error) => Ok(TaskEnd::Abandoned(format!("{:#}", anyhow::Error::from(error)))),
        }
    }

    async fn progress(&self, task: &str) -> Result<Option<Progress>> {
        let options = ActivityDescribeOptions::builder().include_heartbeat_details(true).build();
        let handle = self.client.get_activity_handle(Calls::call, task, None);
        Ok(handle.describe(options).await?.heartbeat_details().await?)
    }

    async fn cancel(&self, task: &str) -> Result<()> {
        let handle = self.client.get_activity_handle(Calls::call, task, None);
        Ok(handle.cancel(Default::default()).await?)
    }
}

fn tls(settings: &RemoteSettings) -> Result<TlsOptions> {
    let read = |file: &Option<PathBuf>| {
        let read = |file: &PathBuf| {
            std::fs::read(file).with_context(|| format!("cannot read {}", file.display()))
        };
        file.as_ref().map(read).transpose()
    };
    let identity = match (read(&settings.cert_file)?, read(&settings.key_file)?) {
        (Some(cert), Some(key)) => {
            Some(ClientTlsOptions::builder().client_cert(cert).client_private_key(key).build())
        }
        (None, None) => None,
        _ => return Err(anyhow!("`cert_file` and `key_file` under [remote] go together")),
    };
    Ok(TlsOptions::builder()
        .maybe_server_root_ca_cert(read(&settings.ca_file)?)
        .maybe_domain(settings.server_name.clone())
        .maybe_client_tls_options(identity)
        .build())
}

fn in_words(error: impl std::fmt::Display) -> anyhow::Error {
    anyhow!("the worker cannot serve: {error:#}")
}
