//! A thread that does blocking tasks one at a time and in order.

use std::io;
use std::sync::OnceLock;
use std::sync::mpsc::{Sender, channel};

type Task = Box<dyn FnOnce() + Send>;

/// It starts with its first task, and ends once it has been dropped and has done them all.
pub struct TaskThread {
    name: &'static str,
    tasks: OnceLock<Sender<Task>>,
}

impl TaskThread {
    pub fn named(name: &'static str) -> Self {
        Self { name, tasks: OnceLock::new() }
    }

    pub fn queue(&self, task: impl FnOnce() + Send + 'static) -> io::Result<()> {
        let tasks = self.tasks.get_or_init(|| {
            let (sender, tasks) = channel::<Task>();
            let thread = std::thread::Builder::new().name(self.name.into());
            thread.spawn(move || tasks.into_iter().for_each(|task| task())).ok();
            sender
        });
        let failure = |_| io::Error::other(format!("cannot start the thread for {}", self.name));
        tasks.send(Box::new(task)).map_err(failure)
    }
}
