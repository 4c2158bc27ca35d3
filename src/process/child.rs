//! One running child: its pipes, its exit, and its end.

use std::collections::HashSet;
use std::io;
use std::time::Duration;

use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};
use tokio::process::{ChildStderr, ChildStdin, ChildStdout};
use tokio::time::{Instant, sleep_until};

use super::{Clock, Stop, Stream, Supervisor};

pub const SIGNALLED: i32 = 143;
/// How long to wait, after an exit, for pipes that a grandchild may be holding open.
const PIPE_GRACE: Duration = Duration::from_millis(100);
/// More than a pipe holds, so that all that the child itself wrote is read however late.
const PIPE_CAPACITY: usize = 2 << 20;

pub struct Child {
    process: tokio::process::Child,
    group: Pid,
    mark: String,
    supervisor: Supervisor,
    stdin: Option<ChildStdin>,
    stdout: Pipe<ChildStdout>,
    stderr: Pipe<ChildStderr>,
    exit: Option<Exit>,
}

struct Exit {
    code: i32,
    pipes_close: Instant,
    read_since: usize,
}

pub enum Heard<'a> {
    Output(Stream, &'a [u8]),
    /// Some of the input was written, or the child wants no more of it.
    InputTaken,
    /// It has exited, and all its output was heard.
    Exit(i32),
    /// The clock ran out. The child is still running.
    Stop(Stop),
}

struct Pipe<R> {
    reader: Option<R>,
    buffer: Vec<u8>,
}

impl<R: AsyncRead + Unpin> Pipe<R> {
    fn new(reader: Option<R>) -> Self {
        Self { reader, buffer: Vec::with_capacity(16 << 10) }
    }

    async fn fill(&mut self) -> usize {
        self.buffer.clear();
        if let Some(reader) = &mut self.reader
            && !matches!(reader.read_buf(&mut self.buffer).await, Ok(1..))
        {
            self.reader = None;
        }
        self.buffer.len()
    }
}

impl Child {
    pub(super) fn new(
        mut process: tokio::process::Child,
        mark: String,
        supervisor: Supervisor,
    ) -> io::Result<Self> {
        let id = process.id().ok_or_else(|| io::Error::other("the child has no process id"))?;
        let group = Pid::from_raw(id.cast_signed());
        supervisor.track(group);
        let stdin = process.stdin.take();
        let (stdout, stderr) = (Pipe::new(process.stdout.take()), Pipe::new(process.stderr.take()));
        Ok(Self { process, group, mark, supervisor, stdin, stdout, stderr, exit: None })
    }

    /// The value of `MOONFLOW_OWNER` in its environment.
    pub fn mark(&self) -> &str {
        &self.mark
    }

    pub fn close_input(&mut self) {
        self.stdin = None;
    }

    /// Waits for the next thing to happen, meanwhile writing from the front of `input`.
    pub async fn listen(&mut self, input: &mut &[u8], clock: &mut Clock<'_>) -> Heard<'_> {
        loop {
            let (stdout_open, stderr_open) =
                (self.stdout.reader.is_some(), self.stderr.reader.is_some());
            let pipes_close = match &self.exit {
                Some(exit) if !stdout_open && !stderr_open || exit.read_since > PIPE_CAPACITY => {
                    return Heard::Exit(exit.code);
                }
                exit => exit.as_ref().map(|exit| exit.pipes_close),
            };
            let running = pipes_close.is_none();
            // Output comes last, so that a flood cannot keep the rest from being noticed.
            let (stream, count) = tokio::select! {
                biased;
                status = self.process.wait(), if running => {
                    self.exited(status.ok().and_then(|status| status.code()));
                    continue;
                }
                stop = clock.expiry(), if running => return Heard::Stop(stop),
                count = write_some(&mut self.stdin, input), if !input.is_empty() => {
                    *input = &input[count..];
                    return Heard::InputTaken;
                }
                count = self.stderr.fill(), if stderr_open => (Stream::Stderr, count),
                count = self.stdout.fill(), if stdout_open => (Stream::Stdout, count),
                () = sleep_until(pipes_close.unwrap_or_else(Instant::now)), if !running => {
                    (self.stdout.reader, self.stderr.reader) = (None, None);
                    continue;
                }
            };
            if let Some(exit) = &mut self.exit {
                exit.read_since += count;
            }
            if count > 0 {
                clock.heard();
                return Heard::Output(stream, self.last_read(stream));
            }
        }
    }

    fn last_read(&self, stream: Stream) -> &[u8] {
        match stream {
            Stream::Stdout => &self.stdout.buffer,
            Stream::Stderr => &self.stderr.buffer,
        }
    }

    fn exited(&mut self, code: Option<i32>) -> i32 {
        self.supervisor.forget(self.group);
        let code = code.unwrap_or(SIGNALLED);
        self.exit = Some(Exit { code, pipes_close: Instant::now() + PIPE_GRACE, read_since: 0 });
        code
    }

    /// Ends the child and all that it started, and gives its exit code.
    pub async fn end(mut self) -> i32 {
        let groups = HashSet::from_iter(self.exit.is_none().then_some(self.group));
        let (supervisor, mark) = (self.supervisor.clone(), std::mem::take(&mut self.mark));
        let reaping = async {
            match &self.exit {
                Some(exit) => exit.code,
                None => {
                    let status = self.process.wait().await;
                    self.exited(status.ok().and_then(|status| status.code()))
                }
            }
        };
        tokio::join!(reaping, supervisor.0.terminator.end(&mark, groups)).0
    }
}

/// A child that is dropped cannot be waited for. What it started ends with the run.
impl Drop for Child {
    fn drop(&mut self) {
        if self.exit.is_none() {
            killpg(self.group, Signal::SIGKILL).ok();
            self.supervisor.forget(self.group);
        }
    }
}

/// How much of `input` is dealt with. A child that has closed its end has no use for the rest.
async fn write_some(stdin: &mut Option<ChildStdin>, input: &[u8]) -> usize {
    let Some(stdin) = stdin else { return input.len() };
    stdin.write(input).await.unwrap_or(input.len())
}
