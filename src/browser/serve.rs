//! Serves a folder on loopback, for as long as its pages are checked.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use percent_encoding::percent_decode_str;
use tiny_http::{Header, Request, Response, Server};
use url::Url;

use crate::error::Error;

pub struct Folder {
    root: PathBuf,
    base: Url,
    server: Arc<Server>,
}

impl Folder {
    /// Serves `path`, or the folder around it if it is a file, and gives its address.
    pub fn serve(path: &Path) -> Result<(Self, Url), Error> {
        let failed = |cause: &dyn std::fmt::Display| Error::new(format!("cannot serve {}: {cause}", path.display()));
        let root = if path.is_dir() { path } else { path.parent().unwrap_or(path) };
        if path.is_dir() && !path.join("index.html").is_file() {
            return Err(
                failed(&"it has no index.html").with_help(Some("name the built site, or an HTML file".to_owned()))
            );
        }
        let server = Arc::new(Server::http("127.0.0.1:0").map_err(|cause| failed(&cause))?);
        let base = Url::parse(&format!("http://{}/", server.server_addr())).map_err(|cause| failed(&cause))?;
        let mut url = base.clone();
        if let (Some(name), Ok(mut segments)) = (path.file_name().filter(|_| path != root), url.path_segments_mut()) {
            segments.pop_if_empty().push(&name.to_string_lossy());
        }
        let folder = Self { root: root.to_owned(), base, server: server.clone() };
        let (root, host) = (root.to_owned(), server.server_addr().to_string());
        std::thread::spawn(move || server.incoming_requests().for_each(|request| answer(&root, &host, request)));
        Ok((folder, url))
    }

    /// The file behind an address of this server.
    pub fn path_of(&self, url: &Url) -> Option<PathBuf> {
        (url.origin() == self.base.origin()).then(|| file_at(&self.root, url.path()))
    }
}

impl Drop for Folder {
    fn drop(&mut self) {
        self.server.unblock();
    }
}

fn file_at(root: &Path, address: &str) -> PathBuf {
    let path = address.split('?').next().unwrap_or_default();
    let path = root.join(percent_decode_str(path).decode_utf8_lossy().trim_start_matches('/'));
    if path.is_dir() { path.join("index.html") } else { path }
}

/// The page's third-party scripts can ask for anything, so hidden files and whatever lies outside are kept back.
fn answer(root: &Path, host: &str, request: Request) {
    let is_shown = |name: &std::ffi::OsStr| !name.as_encoded_bytes().starts_with(b".") || name == ".well-known";
    let is_public = |path: &PathBuf| path.is_file() && path.strip_prefix(root).is_ok_and(|it| it.iter().all(is_shown));
    let is_for_us = request.headers().iter().any(|header| header.field.equiv("host") && header.value == host);
    let path = crate::paths::real(&file_at(root, request.url())).ok().filter(|path| is_for_us && is_public(path));
    let response = path.and_then(|path| {
        let kind = mime_guess::from_path(&path).first_or_octet_stream();
        let kind = if kind.type_() == "text" { format!("{kind}; charset=utf-8") } else { kind.to_string() };
        Some(Response::from_file(File::open(&path).ok()?).with_header(Header::from_bytes("content-type", kind).ok()?))
    });
    let _ = request.respond(response.map_or_else(|| Response::empty(404).boxed(), Response::boxed));
}
