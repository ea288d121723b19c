//! Which other origins are given a tool.

use unicode_security::MixedScript;
use url::Url;

use super::{Draft, Rule, Subject, TOOL};
use crate::model::{
    Exposure, Gap, Hint, IgnoredKey, Inventory, Label, Place, Refusal, Remedy, Span, Tool, is_loopback, origin_of,
    parse_origin, quote,
};

const TUNNELS: &[&str] = &[
    ".ngrok.io",
    ".ngrok.app",
    ".ngrok.dev",
    ".ngrok-free.app",
    ".ngrok-free.dev",
    ".trycloudflare.com",
    ".loca.lt",
    ".localtunnel.me",
    ".serveo.net",
    ".lhr.life",
    ".localhost.run",
    ".devtunnels.ms",
    ".app.github.dev",
    ".pinggy.link",
    ".tunnelmole.net",
    ".lvh.me",
    ".localtest.me",
    ".nip.io",
    ".sslip.io",
];

pub(super) fn check(subject: &Subject, drafts: &mut Vec<Draft>) {
    drafts.extend(subject.tool.ignored_keys.iter().filter_map(|ignored| lost_exposure(subject.tool, ignored)));
    let mut trusted: Vec<(&Exposure, Url)> = Vec::new();
    for entry in subject.tool.exposures() {
        let finding = |rule, problem: &str| {
            let message = format!("{} in the `exposedTo` of {TOOL} {problem}", quote(&entry.origin.value));
            Draft::new(rule, entry.origin.span, message).about(&entry.origin.value)
        };
        match entry.origin.exact().map(|text| parse(text, finding)) {
            Some(Ok(url)) => trusted.push((entry, url)),
            Some(Err(draft)) => drafts.push(*draft),
            None if entry.origin.value.contains('*') => {
                drafts.push(wildcard(finding(Rule::WildcardOrigin, "has a wildcard")))
            }
            None if entry.unchecked_source.is_none() => {
                drafts.extend(entry.origin.gap.as_ref().and_then(|gap| unknown(subject, entry.origin.span, gap)))
            }
            None => drafts.extend(entry.unchecked_source.as_ref().map(|source| {
                Draft::new(
                    Rule::DynamicOrigin,
                    source.span,
                    format!("whoever links to or frames the page can have {TOOL} exposed to them"),
                )
                .about_code()
                .label(&source.message)
                .help("check the origin against a fixed list before you pass it in `exposedTo`")
            })),
        }
    }
    drafts.extend(subject.tool.exposed_to.gap().and_then(|gap| unknown(subject, gap.span, gap)));
    match subject.origins {
        Some(allowed) => {
            let is_read_only = subject.tool.hints.value(Hint::ReadOnly) == Some(true);
            drafts.extend(trusted.iter().filter_map(|(entry, url)| unlisted(entry, url, allowed, is_read_only)));
        }
        None => {
            let (local, others): (Vec<_>, Vec<_>) =
                trusted.iter().partition(|(_, url)| development_host(url).is_some());
            drafts.extend(local.into_iter().filter_map(|(entry, url)| development(entry, url)));
            let draft = others.first().and_then(|(entry, url)| exposed(subject, entry, url));
            drafts.extend(draft.map(|it| it.about_each(others.iter().map(|(_, url)| origin_of(url)))));
        }
    }
}

pub(super) fn check_project(inventory: &Inventory) -> impl Iterator<Item = Draft> {
    inventory.open_frames.iter().map(|&span| {
        Draft::new(Rule::OpenIframe, span, "any site that this frame navigates to may use WebMCP")
            .about_code()
            .help("write `allow=\"tools\"`, which covers only the origin in `src`, or list the origins")
    })
}

/// The URL of an entry that means what it appears to.
fn parse(text: &str, finding: impl Fn(Rule, &str) -> Draft) -> Result<Url, Box<Draft>> {
    let parsed = parse_origin(text);
    let is_list = text.matches("://").count() > 1 && !text.contains(['?', '#']) || text.contains(',');
    let draft = match &parsed {
        Ok(_) if text.contains('*') && !is_list => {
            wildcard(finding(Rule::WildcardOrigin, "matches no site").label("`*` is taken as part of the host's name"))
        }
        Err(_) if text.contains('*') || text == "<all_urls>" => {
            wildcard(finding(Rule::WildcardOrigin, "is a wildcard").label("the browser refuses the tool"))
        }
        _ if is_list => {
            finding(Rule::MalformedOrigin, "is a list in one string").help("give each origin as an item of its own")
        }
        Err(refusal) => {
            let host = text.rsplit("//").next().unwrap_or(text);
            let (problem, help) = match refusal {
                Refusal::Unencrypted => {
                    ("is not a secure origin", format!("use {}", quote(&format!("https://{host}"))))
                }
                Refusal::NotAUrl => {
                    ("is not a URL", "write the whole origin, as in `https://partner.example`".to_owned())
                }
                Refusal::Scheme => {
                    ("has a scheme that the browser does not trust", "use an `https://` origin".to_owned())
                }
            };
            let draft = finding(Rule::InsecureOrigin, problem).label("the browser refuses the tool").help(help);
            let secure = parse_origin(&format!("https://{host}"))
                .ok()
                .filter(|url| host.contains('.') && misleading_part(host, url).is_none());
            let span = draft.span;
            draft.remedy(
                secure
                    .filter(|_| *refusal != Refusal::Scheme)
                    .map(|url| Remedy::ListedString { span, value: origin_of(&url) }),
            )
        }
        Ok(url) => match misleading_part(text, url) {
            Some((problem, help)) => finding(Rule::MalformedOrigin, problem)
                .label(format!("the tool goes to {}", quote(&origin_of(url))))
                .help(help),
            None => return Ok(url.clone()),
        },
    };
    Err(Box::new(draft))
}

fn wildcard(draft: Draft) -> Draft {
    draft.help("origins are matched exactly: list each one that you trust")
}

fn misleading_part(text: &str, url: &Url) -> Option<(&'static str, &'static str)> {
    const ONLY_ORIGIN: &str = "write only the scheme, the host and the port";
    let host = url.host_str().unwrap_or_default();
    let (written, _) = idna::domain_to_unicode(host);
    let is_placeholder = host.contains(['{', '}', '$', '(', '%'])
        || ["your-", "your_", "yourdomain", "yoursite", "undefined"]
            .iter()
            .any(|it| host.split('.').any(|label| label.starts_with(it)));
    Some(if is_placeholder {
        ("is a placeholder", "fill in the real origin")
    } else if text.trim().contains(char::is_whitespace) {
        ("has white space in it", "remove the space")
    } else if !url.username().is_empty() || url.password().is_some() {
        ("has a user name before the real host", ONLY_ORIGIN)
    } else if url.scheme() != "file"
        && (!matches!(url.path(), "" | "/") || url.query().is_some() || url.fragment().is_some())
    {
        ("has a path, but the whole origin gets the tool", ONLY_ORIGIN)
    } else if host.is_ascii() && !text.is_ascii() && !host.contains("xn--") || written.split('.').any(is_look_alike) {
        ("has letters that only look like Latin ones", "type the host again in plain letters")
    } else if host.starts_with('.') || host.contains("..") || host.ends_with('.') && !is_loopback(url) {
        ("has a stray dot, which makes it another origin", "remove the dot; no form of a host matches its subdomains")
    } else if matches!(url.scheme(), "ws" | "wss" | "ftp") {
        ("is not an origin that a page can have", "use `https://`")
    } else {
        return None;
    })
}

/// A label that is not ASCII and yet reads as if it were.
fn is_look_alike(label: &str) -> bool {
    let mixes_scripts = !label.is_single_script() && label.chars().any(|c| matches!(c, '\u{370}'..='\u{52f}'));
    !label.is_ascii() && (mixes_scripts || unicode_security::skeleton(label).all(|c| c.is_ascii()))
}

fn development_host(url: &Url) -> Option<&'static str> {
    match url.host_str().unwrap_or_default() {
        _ if url.scheme() == "file" => Some("any file on the user's computer"),
        _ if is_loopback(url) => Some("any program that listens there on the user's computer"),
        host => TUNNELS.iter().any(|tunnel| host.ends_with(tunnel)).then_some("whoever holds this tunnel next"),
    }
}

fn development(entry: &Exposure, url: &Url) -> Option<Draft> {
    let receiver = development_host(url).filter(|_| !entry.development_only)?;
    let message = format!("{TOOL} is exposed to the development origin {}", quote(&entry.origin.value));
    let draft = Draft::new(Rule::DevelopmentOrigin, entry.origin.span, message)
        .about(origin_of(url))
        .label(format!("{receiver} gets the tool"));
    Some(draft.help("add it only in development, as in `import.meta.env.DEV ? […] : []`"))
}

fn unlisted(entry: &Exposure, url: &Url, allowed: &crate::config::Origins, is_read_only: bool) -> Option<Draft> {
    let origin = origin_of(url);
    let may_read = allowed.read.contains(&origin);
    if allowed.write.contains(&origin) || may_read && is_read_only {
        return None;
    }
    let problem = if may_read { "which may only have read-only tools" } else { "which `[origins]` does not list" };
    let list = if is_read_only { "read" } else { "write" };
    let draft = Draft::new(
        Rule::UnlistedOrigin,
        entry.origin.span,
        format!("{TOOL} is exposed to {}, {problem}", quote(&origin)),
    );
    // Accepting an origin for a tool that reads says nothing of the same tool once it writes.
    let draft = draft.about(format!("{list} {origin}"));
    Some(draft.help(format!("remove it, or add it to `{list}` under `[origins]` if you trust it with this tool")))
}

/// An origin that is not known may be any, so it cannot pass a list.
fn unknown(subject: &Subject, span: Span, gap: &Gap) -> Option<Draft> {
    let message = format!("{TOOL} may be exposed to an origin that `[origins]` does not list: a value {}", gap.reason);
    let cause = (gap.span != span).then(|| Label::new(gap.span, "this is not known"));
    let draft = Draft::new(Rule::UnlistedOrigin, span, message).about_code().related(cause);
    let help = "write the origins in the source, or check the running page with `webmcp-lint page` and suppress this";
    subject.reports_unknown_origins.then(|| draft.label("cannot be compared with the list").help(help))
}

fn exposed(Subject { tool, intent, .. }: &Subject, entry: &Exposure, url: &Url) -> Option<Draft> {
    let stated = |hint| tool.hints.get(hint).known().filter(|it| it.value);
    let consequential = stated(Hint::Consequential).map(|it| vec![Label::new(it.span, "marked consequential")]);
    let acts = consequential
        .unwrap_or_else(|| if stated(Hint::ReadOnly).is_some() { Vec::new() } else { intent.acts.clone() });
    let (rule, claim, list, evidence) = match acts.is_empty() {
        false => (Rule::ExposedWriteTool, "acts for the user", "write", acts),
        true => (Rule::ExposedUserData, "returns the user's own data", "read", intent.user_data.clone()),
    };
    let message = format!("{TOOL} {claim} and is exposed to {}", quote(&origin_of(url)));
    let help = format!("if you trust this origin with that, list it in `{list}` under `[origins]` in webmcp-lint.toml");
    (!evidence.is_empty()).then(|| Draft::new(rule, entry.origin.span, message).related(evidence).help(help))
}

fn lost_exposure(tool: &Tool, ignored: &IgnoredKey) -> Option<Draft> {
    let key = ignored.key.to_lowercase().replace(['_', '-'], "");
    let is_meant = strsim::damerau_levenshtein(&key, "exposedto") <= 1
        || ignored.place == Place::Options
            && matches!(key.as_str(), "[…]" | "origins" | "allowedorigins" | "exposedorigins");
    if !is_meant || !tool.exposed_to.is_absent() {
        return None;
    }
    let draft = Draft::new(Rule::IgnoredExposure, ignored.span, format!("the origins given for {TOOL} are not read"));
    let draft = draft.label("no other origin gets the tool");
    Some(match (ignored.place, &tool.wrapper.library) {
        (Place::DroppedBy(wrapper), _) => draft
            .related([Label::new(wrapper.opening(), "the tool is rebuilt here without it")])
            .help("pass `exposedTo` on, in the second argument of `registerTool`"),
        (_, Some(library)) => draft.help(format!(
            "{} does not take `exposedTo` here; `explain ignored-exposure` says where it can go",
            quote(library)
        )),
        _ if tool.source == crate::model::Source::Manifest => draft.help("write `exposedTo` as a key of the tool"),
        _ => {
            let is_movable = ignored.key == "exposedTo"
                && ignored.place == Place::Tool
                && tool.definition.contains(ignored.property);
            let call = tool.registrations.first().filter(|_| is_movable);
            let remedy =
                call.map(|&call| Remedy::MoveToOptions { span: ignored.property, tool: tool.definition, call });
            draft.help("pass them in the second argument: `registerTool(tool, { exposedTo: […] })`").remedy(remedy)
        }
    })
}
