//! Reads `exposedTo`.

use crate::eval::{Evaluator, Kind, Origin, Unknown, Value, Work};
use crate::extract::taint;
use crate::model::{Exposure, Field, Span, Text, words_of};

/// Nothing when the value is not a list.
pub fn read<'a>(evaluator: &mut Evaluator<'a>, value: &Value<'a>, span: Span) -> Option<Field<Vec<Exposure>>> {
    match (value, evaluator.kind(value)) {
        (Value::Undefined, _) => return Some(Field::Absent),
        (Value::Unknown(unknown), _) if taint::outside_source(value).is_none() => {
            return Some(Field::Unknown(unknown.explain()));
        }
        (Value::Union(_) | Value::Unknown(_), _) | (_, Some(Kind::Array(_) | Kind::Set(_))) => {}
        _ => return None,
    }
    let in_development_branch = evaluator.path().any(|branch| is_environment_test(branch.guard.cause()));
    let mut entries = Vec::new();
    let items = evaluator.items(value, span);
    if !evaluator.afford(Work::Origins(items.iter().map(|item| item.value.options().len()).sum())) {
        return Some(Field::Unknown(evaluator.arena.limit_gap(span)));
    }
    for item in items {
        let mut conditions = item.presence.cause().into_iter().chain(value.condition());
        let development_only = in_development_branch || conditions.any(is_environment_test);
        // `env.ORIGIN ?? "http://localhost"` is a default, not a branch.
        let is_branch = item.value.options().iter().all(|option| option.unknown().is_none());
        let development_only = development_only || is_branch && item.value.condition().is_some_and(is_environment_test);
        for option in item.value.options().iter().filter(|it| item.value.options().len() == 1 || !it.is_nullish()) {
            let origin = match evaluator.text_of(option, item.span) {
                Field::Known(text) => text,
                Field::Unknown(gap) => Text::new(Vec::new(), item.span, Some(gap)),
                Field::Absent => Text::computed("undefined", item.span),
            };
            let enclosing = evaluator.path().map(|branch| branch.guard.cause());
            let mut conditions = enclosing
                .chain(item.presence.cause())
                .chain(value.condition())
                .chain(item.value.condition())
                .chain(option.unknown());
            let unchecked_source =
                taint::outside_source(option).filter(|_| !conditions.any(taint::is_allow_list_check));
            entries.push(Exposure { origin, development_only, unchecked_source });
        }
    }
    Some(Field::Known(entries))
}

/// Whether a condition looks at the build mode or at the host that serves the page.
fn is_environment_test(condition: &Unknown) -> bool {
    const WORDS: &[&str] = &[
        "dev",
        "development",
        "prod",
        "production",
        "env",
        "environment",
        "mode",
        "debug",
        "local",
        "localhost",
        "host",
        "hostname",
        "origin",
        "staging",
    ];
    let mut is_named = |source: &Unknown| {
        let name = if let Origin::Package(name) = source.origin() { name } else { source.name()? };
        (name != "localStorage" && words_of(name).any(|word| WORDS.contains(&word.as_str()))).then_some(())
    };
    condition.find(&mut is_named).is_some()
}
