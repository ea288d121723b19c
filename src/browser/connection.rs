//! The DevTools protocol over a WebSocket. Every wait ends at a deadline, or at Ctrl-C.

use std::fmt::Display;
use std::io::ErrorKind;
use std::net::TcpStream;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use tungstenite::{Message, WebSocket};
use url::Url;

use crate::error::Error;

pub const POLL: Duration = Duration::from_millis(20);
static IS_INTERRUPTED: AtomicBool = AtomicBool::new(false);

/// Turns Ctrl-C into an error at the next wait, so that the browser and its profile are cleared away.
pub fn catch_interrupts() {
    let _ = ctrlc::set_handler(|| IS_INTERRUPTED.store(true, Ordering::Relaxed));
}

pub fn check_interrupt() -> Result<(), Error> {
    if IS_INTERRUPTED.load(Ordering::Relaxed) { Err(Error::new("interrupted")) } else { Ok(()) }
}

pub struct Connection {
    socket: WebSocket<TcpStream>,
    last_id: u64,
}

impl Connection {
    /// `address` is the browser's WebSocket, or the HTTP address that tells it.
    pub fn open(address: &str, timeout: Duration) -> Result<Self, Error> {
        let socket = connect(address, timeout).map_err(|cause| {
            let help = "start Chrome with `--remote-debugging-port=9222 --user-data-dir=FOLDER --enable-features=WebMCP`, \
                        and pass `--cdp http://127.0.0.1:9222`";
            Error::new(format!("cannot reach a browser at {address}: {cause}")).with_help(Some(help.to_owned()))
        })?;
        Ok(Self { socket, last_id: 0 })
    }

    /// Gives the id that the reply will have. An empty `session` is the browser itself.
    pub fn send(&mut self, session: &str, method: &str, params: Value) -> Result<u64, Error> {
        self.last_id += 1;
        let mut command = json!({ "id": self.last_id, "method": method, "params": params });
        if !session.is_empty() {
            command["sessionId"] = session.into();
        }
        self.socket.send(Message::text(command.to_string())).map_err(lost)?;
        Ok(self.last_id)
    }

    /// The next reply or event, or nothing at the deadline.
    pub fn receive(&mut self, deadline: Instant) -> Result<Option<Value>, Error> {
        while Instant::now() < deadline {
            check_interrupt()?;
            match self.socket.read() {
                // An event that quotes a lone surrogate does not parse, and none of those is needed.
                Ok(Message::Text(text)) => return Ok(Some(serde_json::from_str(&text).unwrap_or_default())),
                Err(tungstenite::Error::Io(cause))
                    if matches!(cause.kind(), ErrorKind::WouldBlock | ErrorKind::TimedOut | ErrorKind::Interrupted) => {
                }
                other => drop(other.map_err(lost)?),
            }
        }
        Ok(None)
    }
}

fn lost(cause: impl Display) -> Error {
    Error::new(format!("the connection to the browser was lost: {cause}"))
}

fn connect(address: &str, timeout: Duration) -> Result<WebSocket<TcpStream>, Box<dyn std::error::Error>> {
    let mut url = Url::parse(address)?;
    if url.scheme() == "http" {
        let reply = minreq::get(url.join("/json/version")?.as_str()).with_timeout(timeout.as_secs().max(1)).send()?;
        let version: Value = serde_json::from_slice(reply.as_bytes())?;
        url = Url::parse(version["webSocketDebuggerUrl"].as_str().ok_or("it names no WebSocket")?)?;
    }
    let reached = url.socket_addrs(|| None)?.into_iter().find_map(|it| TcpStream::connect_timeout(&it, timeout).ok());
    let stream = reached.ok_or("nothing listens there")?;
    stream.set_nodelay(true)?;
    stream.set_read_timeout(Some(timeout))?;
    stream.set_write_timeout(Some(timeout))?;
    let limits =
        tungstenite::protocol::WebSocketConfig::default().max_frame_size(None).max_message_size(Some(256 << 20));
    let (socket, _) = tungstenite::client::client_with_config(url.as_str(), stream, Some(limits))?;
    socket.get_ref().set_read_timeout(Some(POLL))?;
    Ok(socket)
}
