//! Reads on other threads, so that neither a slow disk nor a large run holds up a key.

use std::borrow::Borrow;
use std::collections::{HashMap, HashSet};
use std::hash::Hash;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::mpsc::{self, Receiver, Sender};
use std::time::Instant;

use crate::project::Project;
use crate::store::Store;

/// As much as the main thread has, since an outline is made by recursion.
const STACK_BYTES: usize = 8 << 20;

/// Puts what was read in its place.
pub type Arrival<T> = Box<dyn FnOnce(&mut T) + Send>;
type Job = Box<dyn FnOnce(&Project, &Store) + Send>;

pub enum Pace {
    /// In turn, on the thread that keeps the store open.
    Quick,
    /// On a thread of its own, as it may take seconds.
    Slow,
}

pub struct Reader<T> {
    project: Project,
    quick_jobs: Sender<Job>,
    arrivals: (Sender<Arrival<T>>, Receiver<Arrival<T>>),
    under_way: usize,
}

impl<T: 'static> Reader<T> {
    pub fn start(project: &Project) -> Self {
        let (quick_jobs, jobs) = mpsc::channel();
        serve(project.clone(), jobs);
        Self { project: project.clone(), quick_jobs, arrivals: mpsc::channel(), under_way: 0 }
    }

    pub fn read<V: Send + 'static>(
        &mut self,
        pace: Pace,
        read: impl FnOnce(&Project, &Store) -> V + Send + 'static,
        keep: impl FnOnce(&mut T, V) + Send + 'static,
    ) {
        let arrivals = self.arrivals.0.clone();
        let job: Job = Box::new(move |project, store| {
            let arrival: Arrival<T> = match catch_unwind(AssertUnwindSafe(|| read(project, store)))
            {
                Ok(value) => Box::new(|target| keep(target, value)),
                // The panic has given the terminal back, so the dashboard must not draw on.
                Err(panic) => Box::new(|_| resume_unwind(panic)),
            };
            arrivals.send(arrival).ok();
        });
        self.under_way += 1;
        match pace {
            Pace::Quick => drop(self.quick_jobs.send(job)),
            Pace::Slow => serve(self.project.clone(), [job]),
        }
    }

    pub fn is_busy(&self) -> bool {
        self.under_way > 0
    }

    /// The next read that ends before the deadline.
    pub fn next(&mut self, deadline: Instant) -> Option<Arrival<T>> {
        let left = self.under_way.checked_sub(1)?;
        let patience = deadline.saturating_duration_since(Instant::now());
        let arrival = self.arrivals.1.recv_timeout(patience).ok()?;
        self.under_way = left;
        Some(arrival)
    }
}

fn serve(project: Project, jobs: impl IntoIterator<Item = Job> + Send + 'static) {
    let work = move || {
        let store = Store::new(&project);
        jobs.into_iter().for_each(|job| job(&project, &store));
    };
    // Without a thread nothing arrives, and the header says how old the screen is.
    std::thread::Builder::new().stack_size(STACK_BYTES).spawn(work).ok();
}

/// Values that are read again when their stamp changes. Until then the old one stays in use.
pub struct Cache<K, S, V> {
    entries: HashMap<K, (S, V)>,
    under_way: HashSet<K>,
}

impl<K, S, V> Default for Cache<K, S, V> {
    fn default() -> Self {
        Self { entries: HashMap::new(), under_way: HashSet::new() }
    }
}

impl<K: Clone + Eq + Hash, S: PartialEq, V> Cache<K, S, V> {
    /// Whether a read is to start. Only one is under way for a key, so that none pile up.
    pub fn begin(&mut self, key: &K, stamp: &S) -> bool {
        self.stamp(key) != Some(stamp) && self.under_way.insert(key.clone())
    }

    pub fn finish(&mut self, key: K, stamp: S, value: V) {
        self.under_way.remove(&key);
        self.entries.insert(key, (stamp, value));
    }

    pub fn get<Q: Eq + Hash + ?Sized>(&self, key: &Q) -> Option<&V>
    where
        K: Borrow<Q>,
    {
        self.entries.get(key).map(|(_, value)| value)
    }

    pub fn stamp<Q: Eq + Hash + ?Sized>(&self, key: &Q) -> Option<&S>
    where
        K: Borrow<Q>,
    {
        self.entries.get(key).map(|(stamp, _)| stamp)
    }

    pub fn iter(&self) -> impl Iterator<Item = (&K, &V)> {
        self.entries.iter().map(|(key, (_, value))| (key, value))
    }

    pub fn retain(&mut self, is_kept: impl Fn(&K) -> bool) {
        self.entries.retain(|key, _| is_kept(key));
    }
}
