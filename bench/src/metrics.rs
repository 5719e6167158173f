use std::io::{Read, Write};
use std::net::{SocketAddr, TcpStream};

use anyhow::{Context, Result};

/// One of a game's figures from a Tickwire server's `/metrics`.
pub fn metric(server: SocketAddr, name: &str, game: &str) -> Result<f64> {
    let (mut http, mut page) = (TcpStream::connect(server)?, String::new());
    http.write_all(b"GET /metrics HTTP/1.0\r\n\r\n")?;
    http.read_to_string(&mut page)?;
    let series = format!("tickwire_{name}{{game=\"{game}\"}} ");
    let value = page.lines().find_map(|line| line.strip_prefix(&series));
    Ok(value.with_context(|| format!("/metrics has no {series}"))?.parse()?)
}
