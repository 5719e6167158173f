//! A `redis-server` of the benchmarks' own.

use std::net::{SocketAddr, TcpListener, TcpStream};
use std::process::Command;
use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use tempfile::TempDir;

use crate::process::Process;

pub fn free_address() -> Result<SocketAddr> {
    Ok(TcpListener::bind("127.0.0.1:0")?.local_addr()?)
}

/// It keeps nothing on disk, and is killed when this is dropped.
pub struct Redis {
    _process: Process,
    _folder: TempDir,
}

impl Redis {
    pub fn start(address: SocketAddr) -> Result<Self> {
        let (mut command, folder) = (Command::new("redis-server"), tempfile::tempdir()?);
        command.args(["--bind", "127.0.0.1", "--save", "", "--port", &address.port().to_string()]);
        let process = Process::spawn(command.current_dir(folder.path()))?;
        let started = Instant::now();
        while TcpStream::connect(address).is_err() {
            ensure!(started.elapsed() < Duration::from_secs(10), "redis-server did not start");
            sleep(Duration::from_millis(20));
        }
        Ok(Self { _process: process, _folder: folder })
    }
}
