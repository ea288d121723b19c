//! The text that a frame was made from, through source maps where there are any.

use std::path::PathBuf;
use std::sync::LazyLock;

use base64::prelude::{BASE64_STANDARD, Engine};
use regex::Regex;
use serde_json::{Value, json};
use sourcemap::DecodedMap;
use url::Url;

use super::serve::Folder;
use super::tab::{Context, Tab, text};
use super::{Registration, Served, Snapshot};
use crate::project::Source;

/// The end of a line of a stack trace: an address, a line and a column.
static CALL: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?m)(https?://\S+):(\d+):(\d+)\)?$").expect("the pattern is valid"));

struct Resource {
    url: Url,
    text: String,
    /// With the address that its sources are relative to.
    map: Option<(sourcemap::SourceMap, Url)>,
}

/// Passwords and queries are left out, since reports end up in logs.
pub fn without_secrets(url: &Url) -> String {
    let place = &url[url::Position::BeforeHost..url::Position::AfterPath];
    format!("{}://{}", url.scheme(), if url.has_host() || url.path().starts_with('/') { place } else { "frame" })
}

pub fn gather(
    tab: &mut Tab,
    context: &Context,
    frame: &Snapshot,
    folder: Option<&Folder>,
) -> (Vec<Served>, Vec<Registration>) {
    let path_of =
        |url: &Url| folder.and_then(|it| it.path_of(url)).unwrap_or_else(|| PathBuf::from(without_secrets(url)));
    let resources = resources(tab, context, frame);
    let mut served = Vec::new();
    for Resource { url, text, map } in &resources {
        let originals = map.iter().flat_map(|(map, base)| {
            let original = |(name, text): (&str, Option<&str>)| {
                Some(Served { path: path_of(&base.join(name).ok()?), source: Source::new(text?.to_owned()) })
            };
            map.sources().zip(map.source_contents()).filter_map(original).collect::<Vec<_>>()
        });
        let before = served.len();
        served.extend(originals);
        if served.len() == before {
            served.push(Served { path: path_of(url), source: Source::new(text.clone()) });
        }
    }
    let locate = |call: regex::Captures| {
        let resource = resources.iter().find(|it| it.url.as_str() == &call[1])?;
        let (line, column) =
            (call[2].parse::<u32>().ok()?.checked_sub(1)?, call[3].parse::<u32>().ok()?.checked_sub(1)?);
        let original = resource.map.as_ref().and_then(|(map, base)| {
            let token = map.lookup_token(line, column)?;
            Some((base.join(token.get_source()?).ok()?, token.get_src_line(), token.get_src_col()))
        });
        original.into_iter().chain([(resource.url.clone(), line, column)]).find_map(|(url, line, column)| {
            let path = path_of(&url);
            let at = served.iter().position(|it| it.path == path)?;
            Some((at, served[at].source.offset_of_utf16(line as usize, column as usize)))
        })
    };
    let registrations = frame.registrations.iter().map(|noted| Registration {
        code: noted.code.clone(),
        stack: CALL.captures_iter(&noted.stack).filter_map(locate).collect(),
    });
    let registrations = registrations.collect();
    (served, registrations)
}

/// The document comes first. If it cannot be had as it was served, it stands there as it is now.
fn resources(tab: &mut Tab, context: &Context, frame: &Snapshot) -> Vec<Resource> {
    let tree = tab.ask(&context.session, "Page.getResourceTree", json!({})).unwrap_or_default();
    let own = find_frame(&tree["frameTree"], &context.frame).unwrap_or(&Value::Null);
    let url = Url::parse(text(&own["frame"]["url"])).unwrap_or_else(|_| frame.url.clone());
    let document = content(tab, context, &url).unwrap_or_else(|| frame.html.clone());
    let mut resources = vec![Resource { url, text: document, map: None }];
    let has_tools = !frame.registrations.is_empty() || frame.html.contains("toolname");
    let scripts = own["resources"].as_array().into_iter().flatten().filter(|it| has_tools && it["type"] == "Script");
    let mut urls: Vec<Url> = scripts.filter_map(|script| Url::parse(text(&script["url"])).ok()).collect();
    urls.sort();
    for url in urls {
        if let Some(text) = content(tab, context, &url) {
            resources.push(Resource { map: source_map(tab, context, &url, &text), url, text });
        }
    }
    resources
}

fn find_frame<'v>(tree: &'v Value, id: &str) -> Option<&'v Value> {
    let in_children = || tree["childFrames"].as_array()?.iter().find_map(|child| find_frame(child, id));
    if tree["frame"]["id"] == id { Some(tree) } else { in_children() }
}

fn content(tab: &mut Tab, context: &Context, url: &Url) -> Option<String> {
    let params = json!({ "frameId": context.frame, "url": url.as_str() });
    let reply = tab.ask(&context.session, "Page.getResourceContent", params).ok()?;
    Some(String::from_utf8_lossy(&bytes_of(&reply, "content")?).into_owned())
}

fn bytes_of(reply: &Value, key: &str) -> Option<Vec<u8>> {
    let data = reply[key].as_str()?;
    if reply["base64Encoded"] == true { BASE64_STANDARD.decode(data).ok() } else { Some(data.into()) }
}

fn source_map(tab: &mut Tab, context: &Context, script: &Url, code: &str) -> Option<(sourcemap::SourceMap, Url)> {
    let reference = sourcemap::locate_sourcemap_reference_slice(code.as_bytes()).ok()??;
    let (bytes, base) = match reference.get_url().split_once(";base64,") {
        Some((_, data)) => (BASE64_STANDARD.decode(data).ok()?, script.clone()),
        None => {
            let url = script.join(reference.get_url()).ok().filter(|url| url.origin() == script.origin())?;
            (download(tab, context, &url)?, url)
        }
    };
    match sourcemap::decode_slice(&bytes).ok()? {
        DecodedMap::Regular(map) => Some((map, base)),
        DecodedMap::Index(index) => Some((index.flatten().ok()?, base)),
        DecodedMap::Hermes(_) => None,
    }
}

fn download(tab: &mut Tab, context: &Context, url: &Url) -> Option<Vec<u8>> {
    const MOST_CHUNKS: usize = 64;
    let options = json!({ "disableCache": false, "includeCredentials": true });
    let params = json!({ "frameId": context.frame, "url": url.as_str(), "options": options });
    let loaded = tab.ask(&context.session, "Network.loadNetworkResource", params).ok()?;
    let (handle, mut bytes) = (loaded["resource"].get("stream")?, Vec::new());
    for _ in 0..MOST_CHUNKS {
        let chunk = tab.ask(&context.session, "IO.read", json!({ "handle": handle, "size": 1 << 20 })).ok()?;
        bytes.extend(bytes_of(&chunk, "data")?);
        if chunk["eof"] == true {
            return Some(bytes);
        }
    }
    None
}
