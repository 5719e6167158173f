//! A bare client, on a WebSocket library that shares no code with the server's.

use std::io::{Read, Write};
use std::net::SocketAddr;
use std::sync::{Arc, LazyLock};

use fastwebsockets::{Frame, OpCode, Role, WebSocket};
use tickwire_protocol::{Close, Control, Welcome};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::runtime::Runtime;
use tokio_rustls::{TlsConnector, rustls};

use super::{Certificate, PATIENCE, Value, json};

/// The whole answer to a GET, with its header names in lower case as the server sends them.
pub fn http(address: SocketAddr, path: &str, headers: &str) -> String {
    let (mut stream, mut answer) = (std::net::TcpStream::connect(address).unwrap(), String::new());
    write!(stream, "GET {path} HTTP/1.0\r\n{headers}\r\n").unwrap();
    stream.read_to_string(&mut answer).unwrap();
    answer
}

pub fn get(address: SocketAddr, path: &str) -> (u16, String) {
    let answer = http(address, path, "");
    (answer[9..12].parse().unwrap(), answer.split_once("\r\n\r\n").unwrap().1.to_owned())
}

#[track_caller]
pub fn finish<T>(future: impl Future<Output = T>) -> T {
    static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| Runtime::new().unwrap());
    RUNTIME.block_on(async { tokio::time::timeout(PATIENCE, future).await }).expect("the server was silent")
}

trait Stream: AsyncRead + AsyncWrite + Unpin + Send {}
impl<T: AsyncRead + AsyncWrite + Unpin + Send> Stream for T {}

pub struct Socket(WebSocket<Box<dyn Stream>>);

impl Socket {
    pub fn open(address: SocketAddr) -> Self {
        Self::request(address, "/ws", "").unwrap()
    }

    /// The error is the HTTP status.
    pub fn request(address: SocketAddr, path: &str, headers: &str) -> Result<Self, u16> {
        Self::upgrade(Box::new(Self::dial(address)), [Self::head(path, headers).as_bytes()])
    }

    /// Sends the handshake and then `bytes`, in pieces of `piece` bytes, before reading any answer.
    pub fn in_pieces(address: SocketAddr, bytes: &[u8], piece: usize) -> Self {
        let all = [Self::head("/ws", "").as_bytes(), bytes].concat();
        Self::upgrade(Box::new(Self::dial(address)), all.chunks(piece)).unwrap()
    }

    pub fn secure(address: SocketAddr, certificate: &Certificate) -> Self {
        let mut roots = rustls::RootCertStore::empty();
        roots.add(certificate.der.clone().into()).unwrap();
        #[allow(deprecated, reason = "the provider is the only one that is built")]
        let config = rustls::ClientConfig::builder().with_root_certificates(roots).with_no_client_auth();
        let connecting =
            TlsConnector::from(Arc::new(config)).connect(address.ip().into(), Self::dial(address));
        Self::upgrade(Box::new(finish(connecting).unwrap()), [Self::head("/ws", "").as_bytes()]).unwrap()
    }

    fn dial(address: SocketAddr) -> TcpStream {
        let stream = finish(TcpStream::connect(address)).unwrap();
        stream.set_nodelay(true).unwrap();
        stream
    }

    fn head(path: &str, headers: &str) -> String {
        let upgrade = "Connection: keep-alive, Upgrade\r\nUpgrade: WebSocket\r\nSec-WebSocket-Version: 13";
        let key = "Sec-WebSocket-Key: dGhlIHNhbXBsZSBub25jZQ==";
        format!("GET {path} HTTP/1.1\r\nHost: game.test\r\n{upgrade}\r\n{key}\r\n{headers}\r\n")
    }

    fn upgrade<'a>(
        mut stream: Box<dyn Stream>,
        pieces: impl IntoIterator<Item = &'a [u8]>,
    ) -> Result<Self, u16> {
        let mut head = String::new();
        finish(async {
            for piece in pieces {
                stream.write_all(piece).await.unwrap();
                tokio::time::sleep(std::time::Duration::from_millis(1)).await;
            }
            while !head.ends_with("\r\n\r\n") {
                head.push(stream.read_u8().await.unwrap().into());
            }
        });
        let status = head[9..12].parse().unwrap();
        if status != 101 {
            return Err(status);
        }
        // The answer to this key, from RFC 6455.
        assert!(head.contains("s3pPLMBiTxaQ9kYGzzhZRbK+xOo="));
        Ok(Self::over(stream))
    }

    fn over(stream: Box<dyn Stream>) -> Self {
        let mut socket = WebSocket::after_handshake(stream, Role::Client);
        socket.set_auto_close(false);
        Self(socket)
    }

    /// A hello for the tally game, with `more` added.
    pub fn hello_text(more: Value) -> Vec<u8> {
        let mut hello = json!({ "protocol": 2, "game": "tally" });
        hello.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
        hello.to_string().into_bytes()
    }

    pub fn hello(mut self, more: Value) -> Self {
        self.send(true, OpCode::Binary, &Self::hello_text(more));
        self
    }

    pub fn resume(self, seat: &Welcome) -> Self {
        self.hello(json!({ "room": seat.room, "resume": { "token": seat.token, "timeline": seat.timeline } }))
    }

    pub fn send(&mut self, is_final: bool, opcode: OpCode, payload: &[u8]) {
        finish(self.0.write_frame(Frame::new(is_final, opcode, None, payload.to_vec().into()))).unwrap();
    }

    /// Writes bytes that the library would not.
    pub fn raw(self, bytes: &[u8]) -> Self {
        let mut stream = self.0.into_inner();
        finish(stream.write_all(bytes)).unwrap();
        Self::over(stream)
    }

    #[track_caller]
    pub fn frame(&mut self) -> (OpCode, Vec<u8>) {
        let frame = finish(self.0.read_frame()).unwrap();
        (frame.opcode, frame.payload.to_vec())
    }

    /// The next message that is neither a frame of the game nor a guest's token.
    #[track_caller]
    pub fn control(&mut self) -> Control {
        loop {
            match self.any_control() {
                Control::Guest { .. } => {}
                control => return control,
            }
        }
    }

    /// The next message that is not a frame of the game.
    #[track_caller]
    pub fn any_control(&mut self) -> Control {
        loop {
            match self.frame() {
                (OpCode::Binary, message) if message[0] == 0 => {
                    return Control::decode(&message).unwrap().unwrap();
                }
                (opcode, _) => assert_ne!(opcode, OpCode::Close, "it closed without a reason"),
            }
        }
    }

    #[track_caller]
    pub fn answer(&mut self) -> Control {
        let began = std::time::Instant::now();
        loop {
            match self.control() {
                Control::Waiting { .. } => assert!(began.elapsed() < PATIENCE, "the wait never ended"),
                answer => return answer,
            }
        }
    }

    #[track_caller]
    pub fn welcome(&mut self) -> Welcome {
        let answer = self.answer();
        let Control::Welcome(welcome) = answer else { panic!("{answer:?}") };
        *welcome
    }

    /// The reason, which must be followed by a close frame with the same code and the end of the stream.
    #[track_caller]
    pub fn closed(mut self) -> Close {
        let answer = self.answer();
        let Control::Close(close) = answer else { panic!("{answer:?}") };
        let (opcode, payload) = self.frame();
        assert_eq!((opcode, &payload[..2]), (OpCode::Close, &close.code.number().to_be_bytes()[..]));
        assert!(finish(self.0.read_frame()).is_err());
        close
    }
}
