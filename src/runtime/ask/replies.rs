//! Answers from other processes. They come through the store, or if secret through a pipe.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use nix::fcntl::OFlag;
use nix::sys::stat::Mode;
use serde::Deserialize;
use serde_json::Value;

use crate::model::{CallId, Question};
use crate::project::{Project, layout};
use crate::store::{Part, Store, private_dir};

pub struct Replies {
    run_id: String,
    store: Store,
    pipe_path: PathBuf,
    pipe: Option<BufReader<File>>,
    line: Vec<u8>,
}

#[derive(Deserialize)]
struct Piped {
    call: CallId,
    answer: Value,
}

impl Replies {
    pub fn new(project: &Project, run_id: &str, run_dir: &Path) -> Self {
        Self {
            run_id: run_id.into(),
            store: Store::new(project),
            pipe_path: private_dir(project, run_dir).join(layout::ANSWERS_PIPE),
            pipe: None,
            line: Vec::new(),
        }
    }

    pub fn expect(&mut self, question: &Question) -> Result<()> {
        if question.secret && self.pipe.is_none() {
            let pipe = self.open_pipe().context("cannot make the pipe for secret answers")?;
            self.pipe = Some(BufReader::new(pipe));
        }
        Ok(())
    }

    fn open_pipe(&self) -> Result<File> {
        // A crash leaves one behind.
        std::fs::remove_file(&self.pipe_path).ok();
        nix::unistd::mkfifo(&self.pipe_path, Mode::S_IRUSR | Mode::S_IWUSR)?;
        Ok(File::options()
            .read(true)
            .custom_flags(OFlag::O_NONBLOCK.bits())
            .open(&self.pipe_path)?)
    }

    /// What cannot be read now is read at the next look.
    pub fn collect(
        &mut self,
        calls: impl ExactSizeIterator<Item = CallId>,
    ) -> Vec<(CallId, Value)> {
        let mut answers = Vec::new();
        if let Some(Ok(Some(run))) = (calls.len() > 0).then(|| self.store.get(&self.run_id)) {
            let stored =
                |call| Some((call, self.store.call_value(&run, call, Part::Answer).ok()??));
            answers.extend(calls.filter_map(stored));
        }
        while let Some(Ok(1..)) =
            self.pipe.as_mut().map(|pipe| pipe.read_until(b'\n', &mut self.line))
        {
            let piped = serde_json::from_slice::<Piped>(&std::mem::take(&mut self.line));
            answers.extend(piped.ok().map(|piped| (piped.call, piped.answer)));
        }
        answers
    }
}

impl Drop for Replies {
    fn drop(&mut self) {
        if self.pipe.is_some() {
            std::fs::remove_file(&self.pipe_path).ok();
        }
    }
}
