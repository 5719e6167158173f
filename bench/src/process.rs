//! Child processes, and what Linux says that they use.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::net::SocketAddr;
use std::process::{Child, ChildStdout, Command, ExitStatus, Stdio};
use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};

/// The core for servers. `scripts/bench` puts everything else on the other.
const SERVER_CORE: &str = "0";

/// A child that is killed when this is dropped.
pub struct Process {
    child: Child,
    output: BufReader<ChildStdout>,
}

impl Process {
    pub fn spawn(command: &mut Command) -> Result<Self> {
        let spawned = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn();
        let mut child = spawned.with_context(|| format!("cannot run {command:?}"))?;
        let output = BufReader::new(child.stdout.take().context("no output")?);
        Ok(Self { child, output })
    }

    /// Starts a server on its own core, and reads its address from the end of the first line that it prints.
    pub fn serve(command: &Command) -> Result<(Self, SocketAddr)> {
        let mut pinned = Command::new("taskset");
        pinned.args(["-c", SERVER_CORE]).arg(command.get_program()).args(command.get_args());
        pinned.envs(command.get_envs().filter_map(|(key, value)| Some((key, value?))));
        let mut server = Self::spawn(&mut pinned)?;
        let line = server.read_line()?;
        let address = line.rsplit("//").next().unwrap_or_default().parse();
        Ok((server, address.with_context(|| format!("no address in {line:?}"))?))
    }

    pub fn id(&self) -> u32 {
        self.child.id()
    }

    pub fn read_line(&mut self) -> Result<String> {
        let mut line = String::new();
        ensure!(self.output.read_line(&mut line)? > 0, "a child process ended early");
        Ok(line.trim().to_owned())
    }

    pub fn write_line(&mut self, line: &str) -> Result<()> {
        Ok(writeln!(self.child.stdin.as_mut().context("no input")?, "{line}")?)
    }

    /// Asks the process to stop, and waits until it has. It must do so cleanly, and within a minute.
    pub fn terminate(&mut self) -> Result<()> {
        Command::new("kill").arg(self.id().to_string()).status()?;
        let asked = Instant::now();
        while self.exit_status()?.is_none() && asked.elapsed() < Duration::from_secs(60) {
            sleep(Duration::from_millis(5));
        }
        let status = self.exit_status()?.context("it is still running")?;
        ensure!(status.success(), "it ended with {status}");
        Ok(())
    }

    /// `None` while it runs.
    pub fn exit_status(&mut self) -> Result<Option<ExitStatus>> {
        Ok(self.child.try_wait()?)
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

/// User plus system time of all the process's threads, from the scheduler's nanosecond count.
pub fn cpu_time(process: u32) -> Result<Duration> {
    let mut nanoseconds = 0;
    for thread in fs::read_dir(format!("/proc/{process}/task"))? {
        let schedstat = fs::read_to_string(thread?.path().join("schedstat")).unwrap_or_default();
        nanoseconds += schedstat.split(' ').next().and_then(|time| time.parse().ok()).unwrap_or(0);
    }
    Ok(Duration::from_nanos(nanoseconds))
}

pub fn resident_megabytes(process: u32) -> Result<f64> {
    let status = fs::read_to_string(format!("/proc/{process}/status"))?;
    let line = status.lines().find_map(|line| line.strip_prefix("VmRSS:")).context("no VmRSS")?;
    Ok(line.trim_end_matches("kB").trim().parse::<f64>()? / 1024.0)
}
