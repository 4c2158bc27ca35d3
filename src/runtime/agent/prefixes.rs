//! Lets one of several calls that begin alike go first, so that the others find that beginning in
//! the provider's cache, where it costs a tenth as much.

use std::collections::VecDeque;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio_util::sync::CancellationToken;

use crate::agents::AgentRequest;
use crate::project::locked;

/// About 1,000 tokens. Providers cache nothing shorter.
const SHORTEST: usize = 4096;
const LONGEST_WAIT: Duration = Duration::from_secs(4);
const MOST_REMEMBERED: usize = 16;

#[derive(Default)]
pub struct Prefixes {
    /// The latest to be joined is first.
    families: Mutex<VecDeque<Arc<Family>>>,
}

/// Calls that begin alike.
pub struct Family {
    /// A hash of all that a provider reads before the prompt.
    setup: u64,
    first_prompt: String,
    /// How much of that prompt they all share, once there are two.
    shared: AtomicUsize,
    has_siblings: AtomicBool,
    has_leader: AtomicBool,
    is_cached: CancellationToken,
}

impl Prefixes {
    /// `None` for a request that is too short to be cached.
    pub fn join(&self, request: &AgentRequest) -> Option<Arc<Family>> {
        let AgentRequest { prompt, system_prompt, append_system_prompt, .. } = request;
        let instructions = [system_prompt, append_system_prompt];
        let before: usize = instructions.into_iter().flatten().map(String::len).sum();
        if before + prompt.len() < SHORTEST {
            return None;
        }
        let model = (&request.backend, &request.provider, &request.model, &request.effort);
        let setup = BuildHasherDefault::<DefaultHasher>::new().hash_one((
            model,
            instructions,
            &request.access.tools,
            &request.cwd,
        ));
        let mut families = locked(&self.families);
        let related = families.iter().enumerate().find_map(|(place, family)| {
            let shared = (family.setup == setup).then(|| family.shared_with(prompt))?;
            (before + shared >= SHORTEST).then_some((place, shared))
        });
        let family = match related {
            Some((place, shared)) => {
                let family = families.remove(place)?;
                family.shared.store(shared, Ordering::Relaxed);
                family.has_siblings.store(true, Ordering::Relaxed);
                family
            }
            None => Arc::new(Family {
                setup,
                first_prompt: prompt.clone(),
                shared: prompt.len().into(),
                has_siblings: false.into(),
                has_leader: false.into(),
                is_cached: CancellationToken::new(),
            }),
        };
        families.push_front(Arc::clone(&family));
        families.truncate(MOST_REMEMBERED);
        Some(family)
    }
}

impl Family {
    /// It ends at a line's end where one is near, so that later siblings seldom shorten it.
    fn shared_with(&self, prompt: &str) -> usize {
        const NEAR: usize = 1000;
        let known = &self.first_prompt[..self.shared.load(Ordering::Relaxed)];
        if prompt.starts_with(known) {
            return known.len();
        }
        let same = known.bytes().zip(prompt.bytes()).take_while(|(a, b)| a == b).count();
        let same = &known[..known.floor_char_boundary(same)];
        let line_end = same.rfind('\n').filter(|end| same.len() - end < NEAR);
        line_end.or_else(|| same.rfind(' ')).map_or(same.len(), |end| end + 1)
    }

    /// The first to come goes on at once. The others wait until it has been heard from.
    pub async fn wait_for_cache(&self) {
        if !self.has_leader.swap(true, Ordering::Relaxed) {
            // Siblings that were asked for in the same turn of the script join meanwhile.
            return tokio::task::yield_now().await;
        }
        tokio::time::timeout(LONGEST_WAIT, self.is_cached.cancelled()).await.ok();
        self.note_answer();
    }

    /// A provider has a request in its cache once it begins to answer.
    pub fn note_answer(&self) {
        self.is_cached.cancel();
    }

    /// The length of the part of the prompt that siblings share.
    pub fn shared_length(&self) -> usize {
        if self.has_siblings.load(Ordering::Relaxed) {
            self.shared.load(Ordering::Relaxed)
        } else {
            0
        }
    }
}
