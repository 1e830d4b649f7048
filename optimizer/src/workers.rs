//! Runs pieces of work on as many threads as the jobserver allows.

use crate::backend::STACK_SIZE;
use itertools::Itertools;
use jobserver::{Acquired, Client};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::{iter, panic, thread};

/// The results are in the order of the items. All other threads have ended by then.
pub fn each<T: Sync, R: Send>(items: &[T], jobs: &Client, work: impl Fn(&T) -> R + Sync) -> Vec<R> {
    let next = AtomicUsize::new(0);
    let take = || {
        let at = next.fetch_add(1, Relaxed);
        Some((at, work(items.get(at)?)))
    };
    thread::scope(|scope| {
        let (mut done, mut helpers) = (Vec::new(), Vec::new());
        while next.load(Relaxed) < items.len() {
            while next.load(Relaxed) + helpers.len() + 1 < items.len()
                && let Some(token) = spare_token(jobs)
            {
                let help = move || (iter::from_fn(take).collect_vec(), token).0;
                let Ok(helper) = thread::Builder::new().stack_size(STACK_SIZE).spawn_scoped(scope, help) else { break };
                helpers.push(helper);
            }
            done.extend(take());
        }
        for helper in helpers {
            done.extend(helper.join().unwrap_or_else(|bug| panic::resume_unwind(bug)));
        }
        done.into_iter().sorted_by_key(|(at, _)| *at).map(|(_, result)| result).collect()
    })
}

/// Leave to run one more thread or process, if it can be had without waiting.
pub fn spare_token(jobs: &Client) -> Option<Acquired> {
    // Only an inherited jobserver can be tried. One of our own has no other client, so what it shows is there.
    jobs.try_acquire().unwrap_or_else(|_| jobs.available().is_ok_and(|count| count > 0).then(|| jobs.acquire().ok())?)
}
