//! The address behind any proxies that a request has come through.

use std::net::{IpAddr, SocketAddr};
use std::sync::Once;

use axum::http::HeaderMap;
use ipnet::IpNet;

use crate::limits::is_within;
use crate::options::Options;

const FORWARDED_FOR: &str = "x-forwarded-for";

/// Where a request is from. Each request has one among its extensions.
#[derive(Clone, Copy)]
pub(super) struct Source {
    pub address: IpAddr,
    /// Whether the socket is a trusted proxy's.
    pub is_proxied: bool,
}

pub(super) struct Proxies {
    trusted: Vec<IpNet>,
    /// Read in place of `X-Forwarded-For`. Platforms end that with a public address of their own, which would count as
    /// every player's.
    address_header: Option<String>,
    told_of_unnamed: Once,
}

impl Proxies {
    pub fn new(options: &Options) -> Self {
        let (trusted, address_header) = (options.trusted_proxy.clone(), options.address_header.clone());
        Self { trusted, address_header, told_of_unnamed: Once::new() }
    }

    pub fn trusts(&self, address: IpAddr) -> bool {
        is_within(&self.trusted, address)
    }

    /// Each proxy appends the address that it heard from, so the last one that is not a trusted proxy's
    /// is the first that can be believed.
    pub fn source(&self, headers: &HeaderMap, peer: IpAddr) -> Source {
        let is_proxied = self.trusts(peer);
        if !is_proxied && headers.contains_key(FORWARDED_FOR) {
            self.told_of_unnamed.call_once(|| {
                tracing::warn!(
                    "{peer} sends X-Forwarded-For, which is ignored, so all players behind it count as one \
                     address; if it is your proxy, name it or its range in --trusted-proxy, and on a hosting \
                     platform name its header in --address-header too"
                );
            });
        }
        let mut hops = values(headers, self.address_header.as_deref().unwrap_or(FORWARDED_FOR)).rev();
        let mut address = peer;
        while self.trusts(address)
            && let Some(hop) = hops.next().and_then(parse_hop)
        {
            address = hop.to_canonical();
        }
        Source { address, is_proxied }
    }
}

/// Some proxies add the port.
fn parse_hop(text: &str) -> Option<IpAddr> {
    text.parse::<IpAddr>().or_else(|_| text.parse::<SocketAddr>().map(|hop| hop.ip())).ok()
}

/// The items of a comma-separated header, which may come more than once.
pub(super) fn values<'a>(
    headers: &'a HeaderMap,
    name: &str,
) -> impl DoubleEndedIterator<Item = &'a str> + use<'a> {
    headers
        .get_all(name)
        .into_iter()
        .flat_map(|value| value.to_str().unwrap_or_default().split(','))
        .map(str::trim)
}
