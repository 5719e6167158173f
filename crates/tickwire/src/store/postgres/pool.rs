//! Connections to Postgres, which are made on first use and again after any failure.

use std::collections::HashMap;
use std::error::Error;
use std::future::poll_fn;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::try_join_all;
use parking_lot::Mutex;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::task::AbortHandle;
use tokio::time::{Instant, timeout, timeout_at};
use tokio_postgres::config::Host;
use tokio_postgres::types::ToSql;
use tokio_postgres::{AsyncMessage, Client, Config, Row, Statement};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::topics::Reassembly;
use crate::store::{StoreError, Subscriber};

/// The least time that a new connection is given, for TLS and a password take many round trips.
const CONNECTING: Duration = Duration::from_secs(5);
/// Every statement here is a look-up by index. Its plan must not follow statistics from when a table was small.
/// The timeouts free the locks of a node that has vanished in the middle of a transaction.
const SETTINGS: &str = "
    SET enable_seqscan = off; SET enable_bitmapscan = off; SET enable_hashjoin = off; SET enable_mergejoin = off;
    SET jit = off; SET default_transaction_isolation = 'read committed';
    SET idle_in_transaction_session_timeout = '10s'; SET tcp_keepalives_idle = 10; SET tcp_keepalives_interval = 5;";
/// A stronger setting, such as `remote_apply`, is left as it is. A batch is planned for its own size.
const DURABLE: &str = "
    SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off';
    SET plan_cache_mode = force_custom_plan";
const FLEETING: &str = "SET synchronous_commit = off; SET plan_cache_mode = force_generic_plan";

pub(super) type Parameters<'a> = &'a [&'a (dyn ToSql + Sync)];
pub(super) type Outcome<T> = Result<T, Failure>;

#[derive(Debug)]
pub(super) enum Failure {
    /// Another transaction got in the way, and a second try will see what it did.
    Raced,
    /// Postgres did not like the data, and has rolled the transaction back.
    Refused(String),
    Other(String),
}

fn no_answer(deadline: Duration) -> Failure {
    Failure::Other(format!("no answer in {deadline:?}"))
}

/// The library's own text says only what kind of error it is.
pub(super) fn describe(error: &tokio_postgres::Error) -> String {
    match (error.as_db_error(), error.source()) {
        (Some(error), _) => error.message().to_owned(),
        (None, Some(cause)) => format!("{error}: {cause}"),
        (None, None) => error.to_string(),
    }
}

impl From<tokio_postgres::Error> for Failure {
    fn from(error: tokio_postgres::Error) -> Self {
        let code = error.code().map_or("", |code| code.code());
        match (code, code.get(..2)) {
            ("23505" | "40P01", _) => Self::Raced,
            (_, Some("22" | "23" | "54" | "P0")) => Self::Refused(describe(&error)),
            _ => Self::Other(describe(&error)),
        }
    }
}

/// Where Postgres is.
pub(super) struct Endpoint {
    pub config: Config,
    pub tls: MakeRustlsConnect,
    pub schema: String,
}

impl Endpoint {
    /// Of the first host, unless that is a Unix socket.
    pub fn address(&self) -> Option<(&str, u16)> {
        match self.config.get_hosts().first() {
            Some(Host::Tcp(host)) => Some((host, self.config.get_ports().first().copied().unwrap_or(5432))),
            _ => None,
        }
    }

    pub fn error(&self, failure: Failure) -> StoreError {
        let place = self.address().map(|(host, port)| format!(" at {host}:{port}")).unwrap_or_default();
        StoreError(match failure {
            Failure::Raced => format!("Postgres{place}: other transactions kept getting in the way"),
            Failure::Refused(cause) | Failure::Other(cause) => format!("Postgres{place}: {cause}"),
        })
    }
}

pub(super) struct Session {
    client: Client,
    statements: HashMap<&'static str, Statement>,
    driver: AbortHandle,
}

impl Drop for Session {
    /// Closes the socket at once, though an answer is awaited, which rolls back any transaction.
    fn drop(&mut self) {
        self.driver.abort();
    }
}

impl Session {
    /// Sends the statements together, and gives each one's rows. In a transaction, none after one that fails has any effect.
    pub async fn run(&mut self, statements: &[(&'static str, Parameters<'_>)]) -> Outcome<Vec<Vec<Row>>> {
        let new: Vec<_> = statements
            .iter()
            .map(|&(text, _)| text)
            .filter(|text| !self.statements.contains_key(text))
            .collect();
        let prepared = try_join_all(new.iter().map(|text| self.client.prepare(text))).await?;
        self.statements.extend(new.into_iter().zip(prepared));
        // Each is sent when it is first polled, and they are polled in order.
        let queries =
            statements.iter().map(|(text, values)| self.client.query(&self.statements[text], values));
        Ok(try_join_all(queries).await?)
    }

    pub async fn query(&mut self, text: &'static str, values: Parameters<'_>) -> Outcome<Vec<Row>> {
        Ok(self.run(&[(text, values)]).await?.remove(0))
    }

    pub async fn script(&self, text: &str) -> Outcome<()> {
        Ok(self.client.batch_execute(text).await?)
    }
}

/// Statements to send together, without those that have nothing to do.
#[derive(Default)]
pub(super) struct Pipeline<'a> {
    statements: Vec<(&'static str, Vec<&'a (dyn ToSql + Sync)>)>,
}

impl<'a> Pipeline<'a> {
    /// Gives the place of the statement's rows among the answers.
    pub fn add(
        &mut self,
        is_needed: bool,
        text: &'static str,
        values: &[&'a (dyn ToSql + Sync)],
    ) -> Option<usize> {
        is_needed.then(|| {
            self.statements.push((text, values.to_vec()));
            self.statements.len() - 1
        })
    }

    pub async fn run(self, session: &mut Session) -> Outcome<Vec<Vec<Row>>> {
        let statements: Vec<(_, Parameters<'_>)> =
            self.statements.iter().map(|(text, values)| (*text, &values[..])).collect();
        session.run(&statements).await
    }
}

/// What a pool's connections are for.
pub(super) struct Purpose {
    pub connections: usize,
    pub deadline: Duration,
    /// Whether a commit waits for the disk.
    pub is_durable: bool,
    pub subscriber: Option<Subscriber>,
}

pub(super) struct Pool {
    endpoint: Arc<Endpoint>,
    purpose: Purpose,
    turns: Arc<Semaphore>,
    idle: Mutex<Vec<Session>>,
}

impl Pool {
    pub fn new(endpoint: &Arc<Endpoint>, purpose: Purpose) -> Arc<Self> {
        let turns = Arc::new(Semaphore::new(purpose.connections));
        Arc::new(Self { endpoint: endpoint.clone(), turns, purpose, idle: Mutex::default() })
    }

    /// Gives `job` a connection of its own. An answer that comes after the deadline is an error even though the job ran:
    /// this process may have been stalled, and what the answer says may no longer hold.
    pub async fn attempt<T, F>(self: &Arc<Self>, job: impl FnOnce(Session) -> F) -> Outcome<T>
    where
        F: Future<Output = Outcome<(T, Session)>>,
    {
        let (deadline, late) = (Instant::now() + self.purpose.deadline, || no_answer(self.purpose.deadline));
        let (session, _turn) = timeout_at(deadline, self.take()).await.map_err(|_| late())??;
        let Ok(outcome) = timeout_at(deadline, job(session)).await else {
            // The others may be half open too.
            self.idle.lock().clear();
            return Err(late());
        };
        let (output, session) = outcome?;
        self.idle.lock().push(session);
        if Instant::now() <= deadline { Ok(output) } else { Err(late()) }
    }

    /// Makes a connection before any job needs one.
    pub async fn warm_up(self: &Arc<Self>) -> Outcome<()> {
        self.take().await.map(|(session, _turn)| self.idle.lock().push(session))
    }

    /// To connect can take longer than a job may, so it goes on for the next caller if this one gives up.
    async fn take(self: &Arc<Self>) -> Outcome<(Session, OwnedSemaphorePermit)> {
        let stopping = || Failure::Other("the server is stopping".to_owned());
        let mut turn = self.turns.clone().acquire_owned().await.map_err(|_| stopping())?;
        loop {
            if let Some(session) =
                std::iter::from_fn(|| self.idle.lock().pop()).find(|session| !session.client.is_closed())
            {
                return Ok((session, turn));
            }
            let (pool, deadline) = (self.clone(), self.purpose.deadline.max(CONNECTING));
            let connecting = tokio::spawn(async move {
                let session = timeout(deadline, pool.connect()).await.map_err(|_| no_answer(deadline))??;
                pool.idle.lock().push(session);
                Ok::<_, Failure>(turn)
            });
            turn = connecting.await.map_err(|_| stopping())??;
        }
    }

    pub async fn run(
        self: &Arc<Self>,
        statements: &[(&'static str, Parameters<'_>)],
    ) -> Result<Vec<Vec<Row>>, StoreError> {
        let job = |mut session: Session| async move { Ok((session.run(statements).await?, session)) };
        self.attempt(job).await.map_err(|failure| self.endpoint.error(failure))
    }

    pub async fn query(
        self: &Arc<Self>,
        text: &'static str,
        values: Parameters<'_>,
    ) -> Result<Vec<Row>, StoreError> {
        Ok(self.run(&[(text, values)]).await?.remove(0))
    }

    async fn connect(&self) -> Outcome<Session> {
        let Endpoint { config, tls, schema } = &*self.endpoint;
        let (client, mut connection) = config.connect(tls.clone()).await?;
        let subscriber = self.purpose.subscriber.clone();
        let driver = tokio::spawn(async move {
            let mut parts = Reassembly::default();
            while let Some(Ok(message)) = poll_fn(|context| connection.poll_message(context)).await {
                if let (AsyncMessage::Notification(part), Some(subscriber)) = (message, &subscriber)
                    && let Some(message) = parts.add(part.payload())
                {
                    subscriber(&message);
                }
            }
        });
        let session = Session { client, statements: HashMap::new(), driver: driver.abort_handle() };
        let Purpose { deadline, is_durable, subscriber, .. } = &self.purpose;
        let (commits, deadline) =
            (if *is_durable { DURABLE } else { FLEETING }, deadline.as_millis().min(1 << 30));
        let listen = if subscriber.is_some() { format!("LISTEN \"{schema}\"") } else { String::new() };
        let settings =
            format!("SET search_path = \"{schema}\"; SET statement_timeout = {deadline}; {SETTINGS}");
        session.script(&format!("{settings} {commits}; {listen}")).await?;
        Ok(session)
    }
}
