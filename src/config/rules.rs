//! The table of rules. A new rule is a line here, a check in its group's module and a page in `rules/`.

use std::str::FromStr;

use serde::Deserialize;

use crate::error::suggestion;
use crate::model::{Severity, quote};

macro_rules! rules {
    ($($group:literal { $($variant:ident $name:literal $level:ident)* })*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub enum Rule { $($($variant,)*)* }

        pub const GROUPS: &[&str] = &[$($group),*];

        const TABLE: &[Entry] = &[$($(Entry {
            rule: Rule::$variant,
            name: $name,
            group: $group,
            level: Level::$level,
            page: include_str!(concat!("../../rules/", $name, ".md")),
        },)*)*];
    };
}

rules! {
    "budgets" {
        LongDescription "long-description" Error
        LongParamDescription "long-param-description" Error
        LongName "long-name" Error
        LongParamName "long-param-name" Error
        LongOutput "long-output" Error
    }
    "hints" {
        MissingReadOnlyHint "missing-read-only-hint" Error
        MissingConsequentialHint "missing-consequential-hint" Error
        MissingUntrustedHint "missing-untrusted-hint" Error
        FalseReadOnlyHint "false-read-only-hint" Error
        ConflictingHints "conflicting-hints" Error
        NonBooleanHint "non-boolean-hint" Error
        IgnoredHint "ignored-hint" Error
        ForeignHint "foreign-hint" Warning
        DoubtfulHint "doubtful-hint" Warning
        UnstatedHint "unstated-hint" Off
    }
    "origins" {
        InsecureOrigin "insecure-origin" Error
        WildcardOrigin "wildcard-origin" Error
        MalformedOrigin "malformed-origin" Error
        IgnoredExposure "ignored-exposure" Error
        UnlistedOrigin "unlisted-origin" Error
        ExposedWriteTool "exposed-write-tool" Warning
        ExposedUserData "exposed-user-data" Warning
        DevelopmentOrigin "development-origin" Warning
        DynamicOrigin "dynamic-origin" Error
        OpenIframe "open-iframe" Warning
    }
    "registration" {
        InvalidName "invalid-name" Error
        MissingField "missing-field" Error
        InvalidField "invalid-field" Error
        DuplicateName "duplicate-name" Error
        IgnoredKey "ignored-key" Error
        UnsupportedApi "unsupported-api" Error
        LeakedRegistration "leaked-registration" Warning
        UnhandledRegistration "unhandled-registration" Off
        IgnoredSignal "ignored-signal" Off
        TooManyTools "too-many-tools" Warning
    }
    "schema" {
        InvalidSchema "invalid-schema" Error
        InvalidSchemaValue "invalid-schema-value" Warning
        UndescribedParam "undescribed-param" Warning
        UntypedParam "untyped-param" Warning
        UndeclaredParam "undeclared-param" Warning
    }
    "safety" {
        HiddenCharacters "hidden-characters" Error
        InjectedInstruction "injected-instruction" Error
        TaintedDescription "tainted-description" Warning
        SensitiveParam "sensitive-param" Warning
        CodeExecution "code-execution" Warning
        WeakDescription "weak-description" Warning
    }
    "forms" {
        RiskyAutosubmit "risky-autosubmit" Error
        UnsubmittableForm "unsubmittable-form" Error
        LostControl "lost-control" Warning
        ExposedHiddenInput "exposed-hidden-input" Warning
    }
    "analysis" {
        UnresolvedTool "unresolved-tool" Warning
        SyntaxError "syntax-error" Error
        UnusedIgnore "unused-ignore" Warning
    }
}

struct Entry {
    rule: Rule,
    name: &'static str,
    group: &'static str,
    level: Level,
    page: &'static str,
}

#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Eq)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
pub enum Level {
    Error,
    Warning,
    Off,
}

/// What a level is set for.
#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Eq, Hash)]
#[serde(try_from = "String")]
pub struct Selector(Scope);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
enum Scope {
    All,
    Group(usize),
    Rule(Rule),
}

impl Rule {
    pub fn all() -> impl Iterator<Item = Rule> {
        TABLE.iter().map(|entry| entry.rule)
    }

    pub fn name(self) -> &'static str {
        TABLE[self as usize].name
    }

    pub fn group(self) -> &'static str {
        TABLE[self as usize].group
    }

    pub fn default_level(self) -> Level {
        TABLE[self as usize].level
    }

    /// Its page, in Markdown.
    pub fn page(self) -> &'static str {
        TABLE[self as usize].page
    }

    /// The line under its page's heading.
    pub fn summary(self) -> &'static str {
        self.page().lines().nth(2).unwrap_or_default()
    }

    /// The first paragraph under "Why", on one line.
    pub fn rationale(self) -> String {
        let lines = self.page().lines().skip_while(|line| *line != "## Why").skip(2);
        lines.take_while(|line| !line.is_empty()).collect::<Vec<_>>().join(" ")
    }
}

impl FromStr for Rule {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        Rule::all().find(|rule| rule.name() == name).ok_or_else(|| unknown(name, &[]))
    }
}

fn unknown(name: &str, others: &[&'static str]) -> String {
    let help = suggestion(name, Rule::all().map(Rule::name).chain(others.iter().copied()));
    format!("unknown rule {}; {}", quote(name), help.as_deref().unwrap_or("`webmcp-lint rules` lists them"))
}

impl Level {
    pub fn severity(self) -> Option<Severity> {
        match self {
            Level::Error => Some(Severity::Error),
            Level::Warning => Some(Severity::Warning),
            Level::Off => None,
        }
    }

    pub fn name(self) -> &'static str {
        self.severity().map_or("off", Severity::name)
    }
}

impl Selector {
    pub fn includes(self, rule: Rule) -> bool {
        match self.0 {
            Scope::All => true,
            Scope::Group(group) => GROUPS[group] == rule.group(),
            Scope::Rule(selected) => selected == rule,
        }
    }

    /// Sorts `all` before groups, and groups before rules.
    pub fn specificity(self) -> impl Ord {
        self.0
    }
}

#[cfg(test)]
impl schemars::JsonSchema for Selector {
    fn schema_name() -> std::borrow::Cow<'static, str> {
        "RuleOrGroup".into()
    }

    fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
        let names: Vec<&str> =
            ["all"].into_iter().chain(GROUPS.iter().copied()).chain(Rule::all().map(Rule::name)).collect();
        schemars::json_schema!({ "type": "string", "enum": names })
    }
}

impl TryFrom<String> for Selector {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        let scope = match GROUPS.iter().position(|group| *group == name) {
            _ if name == "all" => Scope::All,
            Some(group) => Scope::Group(group),
            None => Scope::Rule(name.parse().map_err(|_| unknown(&name, GROUPS))?),
        };
        Ok(Selector(scope))
    }
}
