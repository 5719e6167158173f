//! HTTP requests with a body or a token.

use std::io::{Read, Write};
use std::net::{SocketAddr, TcpStream};

use super::json;

/// The status and the body of the answer. `line` is a method and a path.
pub fn request(address: SocketAddr, line: &str, headers: &str, body: &str) -> (u16, String) {
    let (mut stream, mut answer) = (TcpStream::connect(address).unwrap(), String::new());
    let head = format!("{line} HTTP/1.0\r\n{headers}Content-Length: {}\r\n\r\n", body.len());
    stream.write_all((head + body).as_bytes()).unwrap();
    stream.read_to_string(&mut answer).unwrap();
    (answer[9..12].parse().unwrap(), answer.split_once("\r\n\r\n").unwrap().1.to_owned())
}

/// With a bearer token, and a body of JSON.
pub fn bearing(address: SocketAddr, line: &str, token: &str, body: &str) -> (u16, String) {
    let headers = format!("Authorization: Bearer {token}\r\nContent-Type: application/json\r\n");
    request(address, line, &headers, body)
}

/// For a server with `--jwt-secret secret`.
pub fn jwt(user: &str) -> String {
    let (claims, key) =
        (json!({ "sub": user, "exp": u32::MAX }), jsonwebtoken::EncodingKey::from_secret(b"secret"));
    jsonwebtoken::encode(&Default::default(), &claims, &key).unwrap()
}
