//! The address that a request comes from.

use std::net::{IpAddr, Ipv4Addr, SocketAddr};

use axum::extract::ConnectInfo;
use axum::http::request::Parts;

/// The proxies whose `X-Forwarded-For` is believed. Anybody else could make that header up.
#[derive(Clone, Default)]
pub struct Proxies(pub Vec<IpAddr>);

impl Proxies {
    /// Returns the client's address. Each proxy appends the address that it was reached from to `X-Forwarded-For`, so
    /// the client is the last address there that is not a trusted proxy.
    pub fn client_of(&self, request: &Parts) -> IpAddr {
        let peer = request.extensions.get::<ConnectInfo<SocketAddr>>();
        let mut client = peer.map_or(Ipv4Addr::UNSPECIFIED.into(), |peer| peer.ip().to_canonical());
        let headers = request.headers.get_all("x-forwarded-for").into_iter().filter_map(|header| header.to_str().ok());
        for forwarded in headers.flat_map(|header| header.split(',')).rev() {
            match forwarded.trim().parse::<IpAddr>() {
                Ok(address) if self.0.contains(&client) => client = address.to_canonical(),
                _ => break,
            }
        }
        client
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_proxy_of_ours_can_say_where_a_request_comes_from() {
        let proxies = Proxies(vec!["192.0.2.1".parse().unwrap(), "127.0.0.1".parse().unwrap()]);
        for (peer, header, client) in [
            ("198.51.100.7:1", "203.0.113.9", "198.51.100.7"),
            ("127.0.0.1:1", "203.0.113.9", "203.0.113.9"),
            ("127.0.0.1:1", "203.0.113.1, 203.0.113.9, 192.0.2.1", "203.0.113.9"),
            ("192.0.2.1:1", "nonsense", "192.0.2.1"),
        ] {
            let request = axum::http::Request::builder().header("x-forwarded-for", header);
            let request = request.extension(ConnectInfo(peer.parse::<SocketAddr>().unwrap())).body(()).unwrap();
            assert_eq!(proxies.client_of(&request.into_parts().0).to_string(), client, "{peer} with {header}");
        }
    }
}
