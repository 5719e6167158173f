//! A Postgres of the benchmarks' own.

use std::io::{BufRead, BufReader, Write};
use std::net::SocketAddr;
use std::process::{Child, ChildStdout, Command, Stdio};

use anyhow::{Context, Result, ensure};

use crate::redis::free_address;

/// It commits durably, and is removed when this is dropped.
pub struct Postgres {
    script: Child,
    answers: BufReader<ChildStdout>,
    address: SocketAddr,
    url: String,
}

impl Postgres {
    pub fn start() -> Result<Self> {
        let (mut command, address) =
            (Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/../scripts/postgres")), free_address()?);
        let mut script =
            command.arg(address.port().to_string()).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
        let answers = BufReader::new(script.stdout.take().context("no output")?);
        let mut postgres = Self { script, answers, address, url: String::new() };
        postgres.url = postgres.answer()?;
        Ok(postgres)
    }

    fn answer(&mut self) -> Result<String> {
        let mut line = String::new();
        ensure!(self.answers.read_line(&mut line)? > 0, "Postgres did not start");
        Ok(line.trim().to_owned())
    }

    pub fn url(&self) -> &str {
        &self.url
    }

    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// Stops it without a checkpoint, and waits until it has recovered.
    pub fn crash_and_recover(&mut self) -> Result<()> {
        writeln!(self.script.stdin.as_mut().context("no input")?, "crash\nstart")?;
        self.answer().and_then(|_| self.answer()).map(drop)
    }

    /// The rows, as text. A null is empty.
    pub fn query(&self, sql: &str) -> Result<Vec<Vec<String>>> {
        let mut psql = Command::new("psql");
        psql.args(["--no-psqlrc", "--quiet", "--no-align", "--tuples-only", "--record-separator-zero"]);
        let output = psql.args(["--field-separator=\x1f", "--command", sql, &self.url]).output()?;
        ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        let rows = String::from_utf8(output.stdout)?;
        Ok(rows.split_terminator('\0').map(|row| row.split('\x1f').map(String::from).collect()).collect())
    }
}

impl Drop for Postgres {
    fn drop(&mut self) {
        // This closes the script's input, which stops it.
        let _ = self.script.wait();
    }
}
