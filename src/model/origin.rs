//! Which `exposedTo` entries Chromium takes.

use url::{Host, ParseError, Url};

/// Why the browser refuses an entry.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Refusal {
    NotAUrl,
    /// `http`, `ws` or `ftp` beyond the loopback interface.
    Unencrypted,
    Scheme,
}

/// The URL that the browser takes the origin from.
pub fn parse_origin(entry: &str) -> Result<Url, Refusal> {
    let url = match Url::parse(entry) {
        // Chromium allows a space in a host, which the URL Standard does not.
        Err(ParseError::IdnaError | ParseError::InvalidDomainCharacter) => {
            Url::parse(&entry.trim().replace("%20", "_").replace(' ', "_"))
        }
        parsed => parsed,
    };
    let url = url.map_err(|_| Refusal::NotAUrl)?;
    match url.scheme() {
        "https" | "wss" | "file" => Ok(url),
        "chrome-extension" if url.has_host() => Ok(url),
        "http" | "ws" | "ftp" if is_loopback(&url) => Ok(url),
        "http" | "ws" | "ftp" => Err(Refusal::Unencrypted),
        "blob" | "filesystem" if !url.path().starts_with("blob:") => parse_origin(url.path()),
        // `localhost:3000` parses, with the host as its scheme.
        _ if url.path().starts_with(|c: char| c.is_ascii_digit()) => Err(Refusal::NotAUrl),
        _ => Err(Refusal::Scheme),
    }
}

pub fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(domain)) => {
            let domain = domain.strip_suffix('.').unwrap_or(domain);
            domain == "localhost" || domain.ends_with(".localhost")
        }
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    }
}

/// The text that two entries share when they name one origin.
pub fn origin_of(url: &Url) -> String {
    let port = url.port().map(|port| format!(":{port}")).unwrap_or_default();
    format!("{}://{}{port}", url.scheme(), url.host_str().unwrap_or_default())
}
