//! Child processes, and what Linux says that they use.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::net::SocketAddr;
use std::process::{Child, ChildStdout, Command, ExitStatus, Stdio};
use std::sync::LazyLock;
use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use core_affinity::CoreId;

/// The first and last cores that this program may use: one for servers, and one for everything else.
static CORES: LazyLock<[usize; 2]> = LazyLock::new(|| {
    let cores = core_affinity::get_core_ids().unwrap_or_default();
    [cores.first(), cores.last()].map(|core| core.map_or(0, |core| core.id))
});

/// Keeps this thread, and all that it starts from now on, off the servers' core.
pub fn leave_servers_core() -> Result<()> {
    ensure!(core_affinity::set_for_current(CoreId { id: CORES[1] }), "cannot keep to one core");
    Ok(())
}

/// Moves this thread to the servers' core, for work that a server would do.
pub fn take_servers_core() -> Result<()> {
    ensure!(core_affinity::set_for_current(CoreId { id: CORES[0] }), "cannot keep to one core");
    Ok(())
}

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
        Self::serve_on(&CORES[0].to_string(), command)
    }

    pub fn serve_on_both_cores(command: &Command) -> Result<(Self, SocketAddr)> {
        Self::serve_on(&format!("{},{}", CORES[0], CORES[1]), command)
    }

    fn serve_on(cores: &str, command: &Command) -> Result<(Self, SocketAddr)> {
        let mut pinned = Command::new("taskset");
        pinned.args(["-c", cores]).arg(command.get_program()).args(command.get_args());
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

    /// Skips to the next line that is JSON.
    pub fn read_json(&mut self) -> Result<serde_json::Value> {
        loop {
            if let Ok(value) = serde_json::from_str(&self.read_line()?) {
                return Ok(value);
            }
        }
    }

    pub fn write_line(&mut self, line: &str) -> Result<()> {
        Ok(writeln!(self.child.stdin.as_mut().context("no input")?, "{line}")?)
    }

    pub fn signal(&self, name: &str) -> Result<()> {
        let status = Command::new("kill").args([format!("-{name}"), self.id().to_string()]).status()?;
        ensure!(status.success(), "cannot send SIG{name}");
        Ok(())
    }

    /// Asks the process to stop, and waits until it has. It must do so cleanly, and within a minute.
    pub fn terminate(&mut self) -> Result<()> {
        self.signal("TERM")?;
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

/// User plus system time of the whole process.
pub fn cpu_time(process: u32) -> Result<Duration> {
    time_in(&fs::read_to_string(format!("/proc/{process}/stat"))?)
}

/// The same for its threads whose names start with `name`.
pub fn thread_cpu_time(process: u32, name: &str) -> Result<Duration> {
    let threads = fs::read_dir(format!("/proc/{process}/task"))?;
    let stats = threads.filter_map(|thread| fs::read_to_string(thread.ok()?.path().join("stat")).ok());
    stats.filter(|stat| stat.contains(&format!("({name}"))).map(|stat| time_in(&stat)).sum()
}

/// The time for which its living threads have run, to the nanosecond, where `cpu_time` is to a hundredth of a second.
pub fn exact_cpu_time(process: u32) -> Result<Duration> {
    let threads = fs::read_dir(format!("/proc/{process}/task"))?;
    let stats = threads.filter_map(|thread| fs::read_to_string(thread.ok()?.path().join("schedstat")).ok());
    let run_time =
        |stat: String| Ok(Duration::from_nanos(stat.split(' ').next().unwrap_or_default().parse()?));
    let total = stats.map(run_time).sum::<Result<Duration>>()?;
    ensure!(!total.is_zero(), "this kernel does not keep `schedstat`");
    Ok(total)
}

fn time_in(stat: &str) -> Result<Duration> {
    // They are the 12th and 13th fields after the name, in hundredths of a second.
    let times = stat.rsplit_once(") ").context("no name in stat")?.1.split(' ').skip(11).take(2);
    Ok(Duration::from_millis(10 * times.map(str::parse::<u64>).sum::<Result<u64, _>>()?))
}

pub fn resident_megabytes(process: u32) -> Result<f64> {
    let status = fs::read_to_string(format!("/proc/{process}/status"))?;
    let line = status.lines().find_map(|line| line.strip_prefix("VmRSS:")).context("no VmRSS")?;
    Ok(line.trim_end_matches("kB").trim().parse::<f64>()? / 1024.0)
}
