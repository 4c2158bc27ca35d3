//! The queue, as Temporal's standalone activities.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use async_trait::async_trait;
use temporalio_client::errors::{ActivityResultError, ClientConnectError, StartActivityError};
use temporalio_client::tonic::{Code, Status};
use temporalio_client::{
    ActivityDescribeOptions, ActivityIdConflictPolicy, ActivityIdReusePolicy, ActivityStartOptions,
    Client, ClientOptions, ClientTlsOptions, Connection, ConnectionOptions, PendingActivityState,
    RetryPolicy, TlsOptions, Url,
};
use temporalio_macros::activities;
use temporalio_sdk::activities::{ActivityContext, ActivityError};
use temporalio_sdk::runtime::worker_tuner::{FixedSizeSlotSupplier, TunerHolder, WorkerTuner};
use temporalio_sdk::{Runtime, WorkerOptions};
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

use super::Queue;
use super::messages::{Progress, Task, TaskEnd};
use super::worker::Worker;
use crate::project::remote_settings::RemoteSettings;
use crate::project::terminal::note;

/// The worker paces its own heartbeats, so the SDK need hardly hold any back.
const HEARTBEAT_THROTTLE: Duration = Duration::from_millis(500);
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
        task: Task,
    ) -> Result<TaskEnd, ActivityError> {
        let (worker, try_number) = (self.0.name.clone(), context.info().attempt);
        let (progress, latest) =
            watch::channel(Progress { worker, try_number, ..Progress::default() });
        let cancel = CancellationToken::new();
        let (calls, its_cancel) = (Arc::clone(&self), cancel.clone());
        // On a task of its own, a long checkout does not hold up the heartbeats.
        let mut work =
            tokio::spawn(async move { calls.0.work(&task, &progress, &its_cancel).await });
        let longest_silence = context.info().heartbeat_timeout.unwrap_or(Duration::MAX) / 3;
        loop {
            let progress = latest.borrow().clone();
            context.record_heartbeat(progress).await.ok();
            tokio::select! {
                ended = &mut work => {
                    let ended = ended.map_err(anyhow::Error::from).flatten();
                    return Ok(ended.map_err(|error| anyhow!("{error:#}"))?);
                }
                () = context.cancelled(), if !cancel.is_cancelled() => cancel.cancel(),
                () = tokio::time::sleep(self.0.report_period().min(longest_silence)) => {}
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
        let connection = Connection::connect(options).await;
        let connection = connection.map_err(|error| advice(settings, error))?;
        let client = Client::new(connection, ClientOptions::new(namespace.clone()).build())?;
        Ok(Self { client, settings: settings.clone() })
    }

    pub(super) fn into_queue(self) -> Arc<dyn Queue> {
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
            .max_heartbeat_throttle_interval(HEARTBEAT_THROTTLE)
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
    async fn complete(&self, task: &Task) -> Result<TaskEnd> {
        let (queue, id) = (self.settings.queue.clone(), task.name.clone());
        let tries = if task.is_once { 1 } else { MOST_TRIES };
        let options = ActivityStartOptions::with_start_to_close_timeout(queue, id, LONGEST_TASK)
            .heartbeat_timeout(Duration::from_secs(self.settings.lost_after_seconds.max(3)))
            .retry_policy(RetryPolicy::builder().maximum_attempts(tries).build())
            .id_reuse_policy(ActivityIdReusePolicy::RejectDuplicate)
            .id_conflict_policy(ActivityIdConflictPolicy::UseExisting)
            .build();
        match self.client.start_activity(Calls::call, task.clone(), options).await {
            Ok(_) | Err(StartActivityError::AlreadyStarted { .. }) => {}
            Err(StartActivityError::Rpc(status)) if is_refusal(&status) => {
                return Ok(TaskEnd::Abandoned(format!(
                    "Temporal refused it: {}",
                    status.message()
                )));
            }
            Err(error) => return Err(error.into()),
        }
        match self.client.get_activity_handle(Calls::call, &task.name, None).result().await {
            Ok(end) => Ok(end),
            Err(ActivityResultError::Cancelled { .. }) => Ok(TaskEnd::Withdrawn),
            Err(error @ ActivityResultError::Rpc(_)) => Err(error.into()),
            Err(ActivityResultError::TimedOut(_)) => {
                Ok(TaskEnd::Abandoned("its worker has gone silent".into()))
            }
            Err(ActivityResultError::ActivityFailed(why)) => {
                Ok(TaskEnd::Abandoned(why.to_string()))
            }
            Err(error) => Ok(TaskEnd::Abandoned(error.to_string())),
        }
    }

    async fn progress(&self, task: &Task) -> Result<Option<Progress>> {
        let options = ActivityDescribeOptions::builder().include_heartbeat_details(true).build();
        let handle = self.client.get_activity_handle(Calls::call, &task.name, None);
        let description = handle.describe(options).await?;
        // It keeps the last heartbeat of a worker that was lost.
        if description.run_state() == PendingActivityState::Scheduled {
            return Ok(None);
        }
        let progress: Option<Progress> = description.heartbeat_details().await?;
        Ok(progress.filter(|progress| progress.try_number == description.attempt()))
    }

    async fn cancel(&self, task: &Task) -> Result<()> {
        let handle = self.client.get_activity_handle(Calls::call, &task.name, None);
        Ok(handle.cancel(Default::default()).await?)
    }
}

/// Whether asking again would get the same answer.
fn is_refusal(status: &Status) -> bool {
    use Code::{InvalidArgument, NotFound, PermissionDenied, Unauthenticated, Unimplemented};
    matches!(
        status.code(),
        InvalidArgument | NotFound | PermissionDenied | Unauthenticated | Unimplemented
    )
}

fn advice(settings: &RemoteSettings, error: ClientConnectError) -> anyhow::Error {
    let address = &settings.address;
    let cause = match error {
        ClientConnectError::SystemInfoCallError(status) if is_refusal(&status) => {
            let why = status.code().description().to_lowercase();
            return anyhow!("Temporal at {address} refused: {why}. Check `api_key` under [remote]");
        }
        ClientConnectError::SystemInfoCallError(status) => status.message().to_owned(),
        error => anyhow::Error::from(error).root_cause().to_string(),
    };
    let remedy = if settings.uses_tls() {
        "Check `address` and the settings for TLS under [remote]"
    } else {
        "Start it with `temporal server start-dev`, or set `address` or `tls` under [remote]"
    };
    anyhow!("cannot reach Temporal at {address}: {cause}. {remedy}")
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
