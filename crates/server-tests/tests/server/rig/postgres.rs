use std::io::{BufRead, BufReader, Write};
use std::net::SocketAddr;
use std::process::{Child, ChildStdout, Command, Stdio};
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, LazyLock, Mutex};

use tickwire::Options;

use super::shared_store::SHORT_LEASE;
use super::{SharedStore, Value, reserve_port};

/// It stops when the script's input closes, and so with this process at the latest.
struct Server {
    script: Mutex<(Child, BufReader<ChildStdout>)>,
    url: String,
    address: SocketAddr,
}

impl Server {
    fn start(tls: Option<[&str; 2]>) -> Arc<Self> {
        let address = SocketAddr::from(([127, 0, 0, 1], reserve_port()));
        let mut command = Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/../../scripts/postgres"));
        command.args([&address.port().to_string(), "max_connections=500"]);
        command.envs(["TLS_CERT", "TLS_KEY"].into_iter().zip(tls.into_iter().flatten()));
        let mut script = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let mut answers = BufReader::new(script.stdout.take().unwrap());
        let url = (&mut answers).lines().next().expect("Postgres did not start").unwrap();
        Arc::new(Self { script: Mutex::new((script, answers)), url, address })
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.script.get_mut().map(|(script, _)| script.wait());
    }
}

/// A schema in a Postgres.
pub struct Postgres {
    server: Arc<Server>,
    pub schema: String,
    lease: &'static str,
}

impl Postgres {
    /// In the one Postgres that most tests share.
    pub fn schema(lease: &'static str) -> Self {
        static SHARED: LazyLock<Arc<Server>> = LazyLock::new(|| Server::start(None));
        static TAKEN: AtomicU32 = AtomicU32::new(0);
        Self {
            server: SHARED.clone(),
            schema: format!("test_{}", TAKEN.fetch_add(1, Ordering::Relaxed)),
            lease,
        }
    }

    /// In a Postgres of its own. `tls` is the files of a certificate chain and its key.
    pub fn start(tls: Option<[&str; 2]>) -> Self {
        Self { server: Server::start(tls), schema: "tickwire".into(), lease: SHORT_LEASE }
    }

    pub fn url(&self) -> &str {
        &self.server.url
    }

    /// Tells it to `crash` or to `start`, and waits until it has.
    pub fn order(&self, order: &str) {
        let (script, answers) = &mut *self.server.script.lock().unwrap();
        writeln!(script.stdin.as_mut().unwrap(), "{order}").unwrap();
        assert_eq!(answers.lines().next().unwrap().unwrap(), "done");
    }

    pub fn sql(&self, text: &str) -> String {
        let mut psql = Command::new("psql");
        psql.args(["--no-psqlrc", "--quiet", "--no-align", "--tuples-only", "--command", text, self.url()]);
        let output = psql.env("PGOPTIONS", format!("-c search_path={}", self.schema)).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap().trim().to_owned()
    }

    fn of_room(&self, room: &str, value: &str) -> String {
        self.sql(&format!("SELECT {value} FROM rooms WHERE game = 'tally' AND id = '{room}'"))
    }
}

impl SharedStore for Postgres {
    fn option(&self) -> (&str, &str) {
        ("POSTGRES", self.url())
    }

    fn address(&self) -> SocketAddr {
        self.server.address
    }

    fn choose(&self, url: String, options: Options) -> Options {
        Options { postgres: Some(url), postgres_schema: self.schema.clone(), ..options }
    }

    fn configure(&self, command: &mut Command) {
        command.env("TICKWIRE_LEASE", self.lease).env("TICKWIRE_POSTGRES_SCHEMA", &self.schema);
    }

    fn owner(&self, room: &str) -> Option<Value> {
        serde_json::from_str(&self.of_room(room, "(SELECT record FROM nodes WHERE nodes.id = owner)")).ok()
    }

    fn epoch(&self, room: &str) -> u64 {
        self.of_room(room, "epoch").parse().unwrap()
    }

    fn checkpoint_size(&self, room: &str) -> usize {
        self.of_room(room, "length(checkpoint) + length(increment)").parse().unwrap_or(0)
    }

    fn skip_healing(&self) {
        self.sql("UPDATE cluster SET healing_until = 0");
    }
}
