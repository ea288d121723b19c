//! Which of a page's requests and socket messages may reach a server while tools are called.

use apollo_parser::cst::Definition;
use globset::GlobSet;
use serde_json::Value;
use url::Url;

use super::sources::without_secrets;
use crate::model::Method;

/// The method that stands for a message on a socket.
pub const SOCKET: &str = "WS";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Screen {
    Open,
    /// For a read-only tool that the user named: only PUT, PATCH and DELETE are blocked.
    Writes,
    /// Only what provably reads gets through, and what the configuration allows.
    Strict,
}

pub struct Request<'r> {
    pub method: &'r str,
    pub url: Url,
    pub body: Option<&'r str>,
    /// A header asks the server to take it for another method.
    pub is_overridden: bool,
}

#[derive(Clone, PartialEq)]
pub struct Blocked {
    /// The method, if that alone shows a write. A POST may be a search.
    pub write: Option<Method>,
    pub path: String,
    /// As `allow` under `[page]` names it.
    pub name: String,
}

impl Screen {
    pub fn block(self, request: &Request, page: &Url, allowed: &GlobSet) -> Option<Blocked> {
        let Request { method, url, .. } = request;
        let write = Method::named(method).filter(|it| !matches!(it, Method::Get | Method::Post));
        let is_local = (url.host(), url.port()) == (page.host(), page.port());
        let name = format!("{method} {}", if is_local { url.path().to_owned() } else { without_secrets(url) });
        let is_blocked = match self {
            Screen::Open => false,
            Screen::Writes => write.is_some(),
            Screen::Strict => !matches!(*method, "GET" | "HEAD") && !is_query(request),
        };
        (is_blocked && !allowed.is_match(&name)).then(|| Blocked { write, path: url.path().to_owned(), name })
    }
}

fn is_query(Request { method, url, body, is_overridden }: &Request) -> bool {
    let Some(body) = body else { return false };
    // Some servers prefer the address to the body.
    let is_rerouted = url.query_pairs().any(|(key, _)| matches!(&*key, "query" | "_method" | "documentId" | "id"));
    match (*method, serde_json::from_str::<Value>(body)) {
        _ if *is_overridden || is_rerouted => false,
        ("POST", Ok(Value::Array(batch))) => !batch.is_empty() && batch.iter().all(is_graphql_query),
        ("POST", Ok(operation)) => is_graphql_query(&operation),
        ("POST", Err(_)) => has_only_queries(body),
        (SOCKET, Ok(message)) => match message["type"].as_str() {
            Some("subscribe" | "start") => is_graphql_query(&message["payload"]),
            kind => kind == Some("connection_init"),
        },
        _ => false,
    }
}

fn is_graphql_query(operation: &Value) -> bool {
    let is_standard = |key: &String| matches!(key.as_str(), "query" | "variables" | "operationName" | "extensions");
    operation.as_object().is_some_and(|it| it.keys().all(is_standard))
        && operation["query"].as_str().is_some_and(has_only_queries)
}

fn has_only_queries(document: &str) -> bool {
    let tree = apollo_parser::Parser::new(document).parse();
    let reads = |definition: Definition| match definition {
        Definition::OperationDefinition(it) => it.operation_type().is_none_or(|kind| kind.query_token().is_some()),
        other => matches!(other, Definition::FragmentDefinition(_)),
    };
    tree.errors().next().is_none() && tree.document().definitions().all(reads)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_document_of_nothing_but_queries_is_a_query() {
        for (address, body, expected) in [
            (
                "/g",
                r#"{"query":"query A($a: ID) { a(id: $a) { ...F } } fragment F on A { mutation }","variables":{}}"#,
                true,
            ),
            ("/g", r#"[{"query":"{ a }"},{"query":"{ b }"}]"#, true),
            ("/g", "{ a }", true),
            ("/g", r#"{"query":"query A { a } mutation B { b }","operationName":"B"}"#, false),
            ("/g", r##"{"query":"# query\nmutation { a }"}"##, false),
            ("/g", r#"[{"query":"{ a }"},{"query":"mutation { b }"}]"#, false),
            ("/g", r#"{"query":"rye bread"}"#, false),
            ("/g", r#"{"query":"{ a }","save":true}"#, false),
            ("/g", r#"{"extensions":{"persistedQuery":{}}}"#, false),
            ("/g?query=mutation{a}", r#"{"query":"{ a }"}"#, false),
            ("/g", "", false),
            ("/g", "[]", false),
        ] {
            let url = Url::parse(&format!("https://shop.example{address}")).expect("an address");
            assert_eq!(
                is_query(&Request { method: "POST", url, body: Some(body), is_overridden: false }),
                expected,
                "{body}"
            );
        }
    }
}
