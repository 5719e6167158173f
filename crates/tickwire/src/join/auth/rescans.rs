//! Lets any number of callers share a read of the store that anyone can ask for.

use std::time::Duration;

use tokio::sync::Mutex;
use tokio::time::{Instant, sleep_until};

const PAUSE: Duration = Duration::from_secs(1);

/// When the last scan began, and whether it succeeded. That is `None` if its caller gave up on it.
#[derive(Default)]
pub(super) struct Rescans(Mutex<Option<(Instant, Option<bool>)>>);

impl Rescans {
    /// Gives the outcome of a scan that began no earlier than this call: another caller's, or else `scan`. At most one begins in
    /// a second.
    pub async fn share(&self, scan: impl Future<Output = bool>) -> bool {
        let asked = Instant::now();
        let mut last = self.0.lock().await;
        match *last {
            Some((began, Some(outcome))) if began >= asked => return outcome,
            Some((began, _)) => sleep_until(began + PAUSE).await,
            None => {}
        }
        let (_, outcome) = last.insert((Instant::now(), None));
        *outcome.insert(scan.await)
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;

    #[tokio::test(start_paused = true)]
    async fn callers_share_one_scan_a_second_and_none_is_answered_by_a_scan_from_before_it_asked() {
        let (rescans, scans) = (Arc::<Rescans>::default(), Arc::<Mutex<Vec<Instant>>>::default());
        let mut callers = tokio::task::JoinSet::new();
        for _ in 0..250 {
            let (rescans, scans) = (rescans.clone(), scans.clone());
            callers.spawn(async move {
                let asked = Instant::now();
                let scan = async {
                    scans.lock().await.push(Instant::now());
                    true
                };
                assert!(rescans.share(scan).await);
                assert!(scans.lock().await.last() >= Some(&asked));
            });
            tokio::time::sleep(PAUSE / 100).await;
        }
        callers.join_all().await;
        assert_eq!(scans.lock().await.len(), 4);
    }
}
