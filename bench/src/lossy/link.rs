//! A network device that delays and drops real IP packets, so that the kernel's TCP and our QUIC meet the same link.
//!
//! The server listens on [`SERVER`]. Each other address of the subnet is one path to it: a packet for that address comes back with
//! its two addresses swapped, which leaves its checksums right. This needs a network namespace of its own.

use std::net::Ipv4Addr;
use std::process::Command;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, mpsc};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use serde::Serialize;
use tickwire::Rng;
use tun_tap::{Iface, Mode};

pub const SERVER: Ipv4Addr = Ipv4Addr::new(10, 47, 0, 1);
pub const ROUND_TRIP: Duration = Duration::from_millis(100);
/// After the warm-up, a path with a burst loses everything for that long, this often.
const BURST_EVERY: Duration = Duration::from_secs(5);

#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub struct Weather {
    /// Each way.
    pub loss_percent: f64,
    pub burst_ms: u64,
}

pub struct Link {
    /// For each path, with IP headers, both ways, and whether or not they were lost.
    bytes: Arc<[AtomicU64]>,
}

impl Link {
    /// Runs until the process ends.
    pub fn start(paths: Vec<Weather>, warm_up: Duration) -> Result<Self> {
        let device = Iface::without_packet_info("lossy", Mode::Tun).context("cannot open /dev/net/tun")?;
        for line in [
            "link set lo up",
            "link set lossy up txqueuelen 10000",
            &format!("address add {SERVER}/24 dev lossy"),
        ] {
            let status = Command::new("ip")
                .args(line.split(' '))
                .status()
                .context("cannot run `ip`, from iproute2")?;
            ensure!(status.success(), "`ip {line}` failed");
        }
        let (device, bytes) =
            (Arc::new(device), paths.iter().map(|_| AtomicU64::new(0)).collect::<Arc<[_]>>());
        let (in_flight, arrivals) = mpsc::channel::<(Instant, Vec<u8>)>();
        let (reader, counts, bursts_from) = (device.clone(), bytes.clone(), Instant::now() + warm_up);
        thread::spawn(move || {
            let (mut space, mut rng) = ([0; 2048], Rng::new(1));
            while let Ok(length) = reader.recv(&mut space) {
                let (packet, now) = (&mut space[..length], Instant::now());
                let path = usize::from(packet[19]).wrapping_sub(2);
                let Some(weather) = paths.get(path).filter(|_| packet[0] >> 4 == 4) else { continue };
                counts[path].fetch_add(length as u64, Relaxed);
                let phase = now
                    .checked_duration_since(bursts_from)
                    .map(|time| time.as_millis() % BURST_EVERY.as_millis());
                if phase.is_none_or(|phase| phase >= weather.burst_ms.into())
                    && !rng.chance(weather.loss_percent / 100.0)
                {
                    packet[12..20].rotate_left(4);
                    let _ = in_flight.send((now + ROUND_TRIP / 2, packet.to_vec()));
                }
            }
        });
        thread::spawn(move || {
            for (due, packet) in arrivals {
                thread::sleep(due.saturating_duration_since(Instant::now()));
                let _ = device.send(&packet);
            }
        });
        Ok(Self { bytes })
    }

    /// Where a client finds the server, by this path.
    pub fn address(path: usize) -> Ipv4Addr {
        Ipv4Addr::from_bits(SERVER.to_bits() + 1 + path as u32)
    }

    pub fn bytes(&self) -> Vec<u64> {
        self.bytes.iter().map(|bytes| bytes.load(Relaxed)).collect()
    }
}
