//! Messages on standard input. The library's own reader gives up at the first one that it cannot parse.

use std::io::{self, BufRead, Read};
use std::sync::LazyLock;
use std::sync::mpsc::{self, Receiver};

use lsp_server::Message;
use regex::{Captures, Regex};

/// An escaped backslash, a pair of surrogates, or a lone one.
static ESCAPE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?i-u)\\\\|\\ud[89ab][0-9a-f]{2}\\ud[c-f][0-9a-f]{2}|(\\ud[89a-f][0-9a-f]{2})")
        .expect("the pattern is valid")
});

/// Reads ahead on a thread of its own, until the input ends or its framing breaks.
pub fn listen() -> Receiver<io::Result<serde_json::Result<Message>>> {
    let (sender, receiver) = mpsc::channel();
    std::thread::spawn(move || {
        let mut input = io::stdin().lock();
        while let Some(body) = read_body(&mut input).transpose() {
            let is_broken = body.is_err();
            if sender.send(body.map(|bytes| parse(&String::from_utf8_lossy(&bytes)))).is_err() || is_broken {
                break;
            }
        }
    });
    receiver
}

fn read_body(input: &mut impl BufRead) -> io::Result<Option<Vec<u8>>> {
    let mut length = None;
    for header in input.by_ref().lines() {
        match header?.split_once(':') {
            Some((name, value)) if name.eq_ignore_ascii_case("content-length") => length = value.trim().parse().ok(),
            Some(_) => {}
            None => {
                let mut body = Vec::new();
                input
                    .take(length.ok_or(io::Error::other("a message has no Content-Length"))?)
                    .read_to_end(&mut body)?;
                return Ok(Some(body));
            }
        }
    }
    Ok(None)
}

/// An editor's text may hold half of a surrogate pair, which Rust's cannot. Its stand-in is one UTF-16 unit too.
fn parse(body: &str) -> serde_json::Result<Message> {
    let mended = |found: &Captures| if found.get(1).is_some() { r"\ufffd".to_owned() } else { found[0].to_owned() };
    serde_json::from_str(body).or_else(|_| serde_json::from_str(&ESCAPE.replace_all(body, mended)))
}
