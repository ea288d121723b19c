//! What only a form can get wrong.

use super::{Draft, Rule, Subject, TOOL};
use crate::model::{Form, Label, Loss, Span, quote};

pub(super) fn check(subject: &Subject, drafts: &mut Vec<Draft>) {
    let Some(form) = subject.tool.form.as_ref().filter(|_| !subject.tool.is_refused()) else { return };
    drafts.extend(risky_autosubmit(subject, form));
    if form.autosubmit.is_none() && !form.can_submit {
        let draft = Draft::new(
            Rule::UnsubmittableForm,
            subject.tool.anchor,
            format!("every call of {TOOL} fails, because its form has no submit button"),
        );
        drafts
            .push(draft.help(
                "add an enabled submit button, or `toolautosubmit` if the form is safe to send without the user",
            ));
    }
    drafts.extend(form.losses.iter().map(|(span, loss)| lost(*span, loss)));
    drafts.extend(form.exposed_hidden.iter().map(|Label { span, message: name }| {
        Draft::new(
            Rule::ExposedHiddenInput,
            *span,
            format!("the agent can overwrite the hidden input {} of {TOOL}", quote(name)),
        )
        .about(name)
        .label("this makes it a parameter")
        .help("remove `toolparamdescription`, unless the server checks the value as it would any other input")
    }));
}

fn risky_autosubmit(Subject { intent, .. }: &Subject, form: &Form) -> Option<Draft> {
    let (span, value) = form.autosubmit.as_ref()?;
    let draft = |message: String| {
        Draft::new(Rule::RiskyAutosubmit, *span, message)
            .help("remove `toolautosubmit`, so that the user looks the form over and submits it")
    };
    if value.as_ref().is_some_and(|value| value.eq_ignore_ascii_case("false")) {
        return Some(
            draft(format!("`toolautosubmit=\"false\"` makes {TOOL} submit by itself")).label("any value turns it on"),
        );
    }
    let evidence = if form.secrets.is_empty() { &intent.consequential.evidence } else { &form.secrets };
    let risk = if form.secrets.is_empty() { "does something that is hard to undo" } else { "takes a secret" };
    (!evidence.is_empty()).then(|| {
        draft(format!("{TOOL} {risk}, and is submitted without the user"))
            .about(if form.secrets.is_empty() { "consequential" } else { "secret" })
            .related(evidence.iter().take(2).cloned())
    })
}

fn lost(span: Span, loss: &Loss) -> Draft {
    let draft = |what: &str, help: &str| {
        Draft::new(Rule::LostControl, span, format!("{TOOL} loses {what}")).about_code().help(help)
    };
    match loss {
        Loss::Unnamed => draft("a control that has no `name`", "give it a `name`, which becomes the parameter's"),
        Loss::File => draft(
            "a file input, which an agent cannot fill in",
            "say in the description that the user must choose the file",
        ),
        Loss::ReadOnly => draft(
            "a control that is `readonly`",
            "remove `readonly` if the agent should fill it in, or else `toolparamdescription`",
        ),
        Loss::DescriptionOnMember { .. } => draft(
            "a description that is on one member of a group",
            "move `toolparamdescription` to a `<fieldset>` around the group",
        ),
        Loss::DescriptionOnLabel => {
            draft("a description that is on a label", "move `toolparamdescription` to the control")
        }
        Loss::SharedName { name, other } => draft(
            &format!("every control named {}", quote(name)),
            "give each its own name: only radio buttons, or only checkboxes, may share one",
        )
        .related([Label::new(*other, "has the same name")]),
    }
}
