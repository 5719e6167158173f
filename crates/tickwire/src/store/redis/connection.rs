//! A connection to Redis that is made again on first use after any failure.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use redis::aio::MultiplexedConnection;
use redis::{AsyncConnectionConfig, Client, ConnectionAddr, PushInfo, PushKind, RedisResult, Value};
use tokio::sync::Mutex;
use tokio::time::Instant;

use crate::store::{Result, StoreError, Subscriber};

pub(super) struct RedisConnection {
    client: Client,
    deadline: Duration,
    subscription: Option<(String, Subscriber)>,
    /// With whether Redis has closed it, as it does when it restarts or finds a connection idle.
    connection: Mutex<Option<(MultiplexedConnection, Arc<AtomicBool>)>>,
}

impl RedisConnection {
    pub fn new(client: Client, deadline: Duration, subscription: Option<(String, Subscriber)>) -> Self {
        Self { client, deadline, subscription, connection: Mutex::default() }
    }

    /// An answer that comes after the deadline is an error even though the command ran: this process
    /// may have been stalled, and what the answer says may no longer hold.
    pub async fn run<T, F>(&self, command: impl FnOnce(MultiplexedConnection) -> F) -> Result<T>
    where
        F: Future<Output = RedisResult<T>>,
    {
        let deadline = Instant::now() + self.deadline;
        let outcome = tokio::time::timeout_at(deadline, async { command(self.connect().await?).await }).await;
        let cause = match outcome {
            Ok(Ok(value)) if Instant::now() <= deadline => return Ok(value),
            Ok(Err(error)) => error.to_string(),
            _ => format!("no answer in {:?}", self.deadline),
        };
        // The connection may be half open. If the lock is held, a new one is being made already.
        if let Ok(mut connection) = self.connection.try_lock() {
            *connection = None;
        }
        Err(StoreError(format!("Redis at {}: {cause}", self.address())))
    }

    pub fn address(&self) -> &ConnectionAddr {
        self.client.get_connection_info().addr()
    }

    async fn connect(&self) -> RedisResult<MultiplexedConnection> {
        let mut current = self.connection.lock().await;
        if let Some((connection, _)) = current.as_ref().filter(|(_, is_closed)| !is_closed.load(Relaxed)) {
            return Ok(connection.clone());
        }
        let (is_closed, subscription) = (Arc::new(AtomicBool::new(false)), self.subscription.clone());
        let flag = is_closed.clone();
        let config = AsyncConnectionConfig::new().set_connection_timeout(None).set_response_timeout(None);
        let config = config.set_push_sender(move |push: PushInfo| {
            match (&push.kind, push.data.get(1), &subscription) {
                (PushKind::Message, Some(Value::BulkString(message)), Some((_, listener))) => {
                    listener(message)
                }
                (PushKind::Disconnection, ..) => flag.store(true, Relaxed),
                _ => {}
            }
            Ok::<(), ()>(())
        });
        let mut connection = self.client.get_multiplexed_async_connection_with_config(&config).await?;
        if let Some((channel, _)) = &self.subscription {
            connection.subscribe(channel).await?;
        }
        Ok(current.insert((connection, is_closed)).0.clone())
    }
}
