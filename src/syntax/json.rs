//! JSON, with comments and trailing commas, as a module whose default export is the value.

use jsonc_parser::ast::Value;
use jsonc_parser::common::Ranged;
use jsonc_parser::{CollectOptions, CommentCollectionStrategy, ParseOptions};

use super::ir::{DEFAULT_BINDING, Export, Expr, ExprKind, Key, Member, Stmt};
use super::literal::Escapes;
use super::script::Lowerer;
use crate::model::Obstacle;

const OPTIONS: ParseOptions = ParseOptions {
    allow_comments: true,
    allow_trailing_commas: true,
    allow_loose_object_property_names: false,
    allow_missing_commas: false,
    allow_single_quoted_strings: false,
    allow_hexadecimal_numbers: false,
    allow_unary_plus_numbers: false,
    allow_bare_decimal_point_numbers: false,
    allow_non_finite_numbers: false,
    allow_extended_string_escapes: false,
};

pub fn lower(lowerer: &mut Lowerer, text: &str) -> Vec<Stmt> {
    let collected = CollectOptions { comments: CommentCollectionStrategy::Separate, tokens: false };
    let parsed = jsonc_parser::parse_to_ast(text, &collected, &OPTIONS);
    let comments = parsed.iter().flat_map(|it| &it.comments).flat_map(|it| it.values()).flat_map(|it| it.iter());
    comments.for_each(|comment| lowerer.comment(comment.start()..comment.end()));
    match parsed.map(|parsed| parsed.value) {
        Ok(Some(value)) => {
            lowerer.exports.insert("default".into(), Export::Local(DEFAULT_BINDING.into()));
            return vec![Stmt::constant(DEFAULT_BINDING.into(), lower_value(lowerer, text, &value))];
        }
        Ok(None) => lowerer.error(lowerer.place(0..0), "the file holds no JSON value", Obstacle::Syntax),
        Err(error) => {
            let span = lowerer.place(error.range().start..error.range().end);
            lowerer.error(span, &error.kind().to_string(), Obstacle::Syntax);
        }
    }
    Vec::new()
}

fn lower_value(lowerer: &Lowerer, text: &str, value: &Value) -> Expr {
    let range = value.start()..value.end();
    let kind = match value {
        Value::NullKeyword(_) => ExprKind::Null,
        Value::BooleanLit(boolean) => ExprKind::Bool(boolean.value),
        Value::NumberLit(number) => number.value.parse().map_or(ExprKind::Opaque, ExprKind::Number),
        Value::StringLit(string) => {
            let inside = range.start + 1..range.end - 1;
            let spelling = (inside.start, &text[inside]);
            return lowerer.string(&string.value, range, spelling, Escapes::Backslash);
        }
        Value::Array(array) => {
            ExprKind::Array(array.elements.iter().map(|item| lower_value(lowerer, text, item).into()).collect())
        }
        Value::Object(object) => {
            let members = object.properties.iter().map(|property| {
                let key_span = lowerer.place(property.name.start()..property.name.end());
                let key = Key::Fixed(property.name.as_str().into(), key_span);
                Member::Value(key, lower_value(lowerer, text, &property.value))
            });
            ExprKind::Object(members.collect())
        }
    };
    Expr::new(lowerer.place(range), kind)
}
