use super::Arguments;
use crate::eval::budget::Work;
use crate::eval::interpret::list::{item_at, make_optional};
use crate::eval::interpret::operator::equals;
use crate::eval::{Condition, Evaluator, Item, Kind, ObjectId, Presence, Truth, Unknown, Value};
use crate::model::Span;
use crate::syntax::ir::Stmt;

impl<'a> Evaluator<'a> {
    pub(super) fn array_function(&mut self, function: &str, arguments: Arguments<'_, 'a>) -> Option<Value<'a>> {
        let (span, first) = (arguments.span, arguments.value(0));
        match function {
            "isArray" => Some(first.map(|option| match option {
                Value::Unknown(unknown) => unknown.derived(self.arena),
                known => Value::from(matches!(self.kind(known), Some(Kind::Array(_)))),
            })),
            "of" => Some(self.array(arguments.all.to_vec(), span)),
            "from" => {
                let source = match (self.kind(&first), first.object()) {
                    (Some(Kind::Plain), Some(id)) => {
                        let length = self.slot(id, "length", span).value.number()?;
                        self.holes(length, span)?
                    }
                    _ => first,
                };
                let mut items = self.items(&source, span);
                if arguments.all.len() > 1 {
                    items = self.each(&items, &arguments.value(1), &source, span);
                }
                Some(self.array(items, span))
            }
            _ => None,
        }
    }

    pub(super) fn holes(&mut self, length: f64, span: Span) -> Option<Value<'a>> {
        (length <= 100_000.0).then(|| self.array_of(vec![Value::Undefined; length as usize], span))
    }

    /// A list method on an unknown receiver. Its callback is run once, on an element that stands for all.
    pub(super) fn unknown_list_method(
        &mut self,
        list: &Value<'a>,
        method: &str,
        arguments: Arguments<'_, 'a>,
    ) -> Option<Value<'a>> {
        let callback = arguments.value(0);
        match method {
            "map" | "flatMap" | "forEach"
                if self.is_worth_calling(&callback) || self.expectation(&callback).is_some() =>
            {
                self.list_method(list, method, arguments)
            }
            _ => None,
        }
    }

    pub(super) fn array_method(
        &mut self,
        array: &Value<'a>,
        method: &str,
        arguments: Arguments<'_, 'a>,
    ) -> Option<Value<'a>> {
        self.changing_method(array.object()?, method, arguments).or_else(|| self.list_method(array, method, arguments))
    }

    fn changing_method(&mut self, id: ObjectId, method: &str, arguments: Arguments<'_, 'a>) -> Option<Value<'a>> {
        matches!(method, "push" | "unshift" | "pop" | "shift" | "fill" | "splice" | "reverse" | "sort" | "copyWithin")
            .then_some(())?;
        self.note_contents_written(id);
        let presence = self.presence_since(self.object(id).born);
        let Arguments { arena, span, .. } = arguments;
        let added = |skipped| arguments.all.iter().skip(skipped).map(|item| item.under(&presence));
        let Kind::Array(items) = &mut self.object_mut(id).kind else { return None };
        let length = items.len();
        let is_certain = |items: &[Item]| presence.cause().is_none() && items.iter().all(Item::is_certain);
        match method {
            "push" => items.extend(added(0)),
            "unshift" => _ = items.splice(0..0, added(0)),
            "pop" if is_certain(items) => return Some(items.pop().map_or(Value::Undefined, |item| item.value)),
            "shift" if is_certain(items) => {
                return Some(items.drain(..length.min(1)).next().map_or(Value::Undefined, |it| it.value));
            }
            "fill" if is_certain(items) && arguments.all.len() == 1 => {
                items.fill(arguments.item(0));
                return Some(Value::Object(id));
            }
            "splice"
                if is_certain(items)
                    && let Some(start) = arguments.position(0, length, 0)
                    && let Some(count) = arguments.all.get(1).map_or(Some(f64::MAX), |count| count.value.number()) =>
            {
                let removed = items.splice(start..length.min(start.saturating_add(count as usize)), added(2)).collect();
                return Some(self.array(removed, span));
            }
            "pop" | "shift" | "splice" | "fill" | "copyWithin" => {
                let cause = Unknown::made_from(arena, presence.cause().map(|cause| (*cause).into()), span);
                let taken = arena.union(items.iter().map(|item| item.value), Some(cause));
                items.extend(if method == "fill" { added(0).take(1) } else { added(2).take(usize::MAX) });
                make_optional(items, &cause);
                return Some(if method == "splice" {
                    cause.into()
                } else {
                    self.arena.union([taken, Value::Undefined], Some(cause))
                });
            }
            "reverse" | "sort" => {
                let reordered = self.list_method(
                    &Value::Object(id),
                    if method == "sort" { "toSorted" } else { "toReversed" },
                    arguments,
                )?;
                let mut items = self.items(&reordered, span);
                // On the other path the order is the old one, so any item may be at any place.
                if let Some(cause) = presence.cause().filter(|_| items.len() > 1) {
                    items.iter_mut().for_each(|item| item.presence = Presence::Many(*cause));
                }
                self.object_mut(id).kind = Kind::Array(items);
                return Some(Value::Object(id));
            }
            _ => return None,
        }
        Some(self.arena.derived([], span))
    }

    pub(super) fn list_method(
        &mut self,
        list: &Value<'a>,
        method: &str,
        arguments: Arguments<'_, 'a>,
    ) -> Option<Value<'a>> {
        let (span, first) = (arguments.span, arguments.value(0));
        let mut items = self.items(list, span);
        let guard = items.iter().find_map(|item| item.presence.cause()).copied();
        let index = |index: usize| guard.as_ref().map_or(Value::from(index as f64), |it| it.derived(self.arena));
        let result = match method {
            "forEach" => {
                if let Some(Kind::Function(callback, _)) = self.kind(&first)
                    && let [Stmt::Return(result)] = &callback.body.statements[..]
                {
                    self.coverage.dropped.insert(result.span);
                }
                self.each(&items, &first, list, span);
                return Some(Value::Undefined);
            }
            "map" => self.each(&items, &first, list, span),
            "flatMap" => {
                let mapped = self.each(&items, &first, list, span);
                self.flatten(mapped, 1)
            }
            "flat" => self.flatten(items, first.number().unwrap_or(1.0).min(16.0) as usize),
            "concat" => [items, self.flatten(arguments.all.to_vec(), 1)].concat(),
            "filter" => self.select(&items, &first, list, span),
            "find" | "findLast" => {
                let mut found = self.select(&items, &first, list, span);
                if method == "findLast" {
                    found.reverse();
                }
                let end = found.iter().position(Item::is_certain);
                let options = found.iter().take(end.map_or(usize::MAX, |end| end + 1)).map(|item| item.value);
                let condition = found.iter().find_map(|item| item.presence.cause()).copied();
                return Some(self.arena.union(options.chain(end.is_none().then_some(Value::Undefined)), condition));
            }
            "some" | "every" => {
                let verdicts = self.each(&items, &first, list, span);
                let decisive = method == "some";
                return any(verdicts.iter().map(|it| (it, it.value.truthiness().map(|truthy| truthy == decisive))))
                    .map(|found| Value::from(found == decisive));
            }
            "includes" => return any(items.iter().map(|it| (it, equals(&it.value, &first, true)))).map(Value::from),
            "indexOf" | "findIndex" if guard.is_none() && arguments.all.len() == 1 => {
                let verdicts: Option<Vec<bool>> = match method {
                    "indexOf" => items.iter().map(|item| equals(&item.value, &first, true)).collect(),
                    _ => self.each(&items, &first, list, span).iter().map(|item| item.value.truthiness()).collect(),
                };
                return Some(Value::from(verdicts?.iter().position(|&found| found).map_or(-1.0, |at| at as f64)));
            }
            "reduce" => return self.reduce(items, list, arguments),
            "with" if guard.is_none() && first.number()? < items.len() as f64 => {
                let at = arguments.position(0, items.len(), 0)?;
                *items.get_mut(at)? = arguments.item(1);
                items
            }
            "join" => {
                let separator = if matches!(first, Value::Undefined) { self.arena.text(",", span) } else { first };
                return Some(self.join(&items, &separator, span));
            }
            "at" => {
                let position = first.number()?;
                if position < 0.0 {
                    items.reverse();
                }
                return Some(item_at(
                    self.arena,
                    &items,
                    if position < 0.0 { -position - 1.0 } else { position } as usize,
                ));
            }
            "slice" => match (arguments.position(0, items.len(), 0), arguments.position(1, items.len(), items.len())) {
                (Some(start), Some(end)) if guard.is_none() || arguments.all.is_empty() => {
                    items[start..end.max(start)].to_vec()
                }
                _ => {
                    make_optional(&mut items, &Unknown::made_from(self.arena, [first, arguments.value(1)], span));
                    items
                }
            },
            "toReversed" => items.into_iter().rev().collect(),
            "toSorted" => self.sorted(items, &first, span),
            "values" | "toArray" => items,
            "keys" => items.iter().enumerate().map(|(at, item)| item.with(index(at))).collect(),
            "entries" => {
                let pair =
                    |(at, item): (usize, &Item<'a>)| item.with(self.array_of([index(at), item.value], item.span));
                items.iter().enumerate().map(pair).collect()
            }
            _ => return None,
        };
        Some(self.array(result, span))
    }

    /// Calls `callback` for each item, and gives the results.
    fn each(&mut self, items: &[Item<'a>], callback: &Value<'a>, list: &Value<'a>, span: Span) -> Vec<Item<'a>> {
        let mut guard: Option<Unknown> = None;
        let results = items.iter().enumerate().map(|(index, item)| {
            guard = guard.or(item.presence.cause().copied());
            let index = guard.as_ref().map_or(Value::from(index as f64), |it| it.derived(self.arena));
            let given = [item.value, index, *list].map(|value| Item::one(value, item.span));
            item.with(self.as_often_as(&item.presence, |this| this.call(callback, &Value::Undefined, &given, span)))
        });
        results.collect()
    }

    fn select(&mut self, items: &[Item<'a>], predicate: &Value<'a>, list: &Value<'a>, span: Span) -> Vec<Item<'a>> {
        let reads = self.changeable_reads;
        let verdicts = self.each(items, predicate, list, span);
        let is_settled = self.changeable_reads == reads;
        let kept = items.iter().zip(verdicts).filter_map(|(item, verdict)| match self.truth(&verdict.value, span) {
            Truth::Known(keep) if is_settled => keep.then_some(*item),
            // The usual predicate that is uncertain drops the empty option, as `filter(Boolean)` does.
            _ => {
                let options = item.value.options();
                let full = options.iter().filter(|option| options.len() == 1 || option.truthiness() != Some(false));
                let value = self.arena.union(full.copied(), item.value.condition().copied());
                Some(item.with(value).under(&Presence::Maybe(verdict.value.as_cause(self.arena, span))))
            }
        });
        kept.collect()
    }

    fn flatten(&mut self, items: Vec<Item<'a>>, depth: usize) -> Vec<Item<'a>> {
        let mut flat = Vec::with_capacity(items.len());
        for item in items {
            let is_list =
                |option: &Value<'a>| matches!(self.kind(option), Some(Kind::Array(_))) || option.unknown().is_some();
            if depth == 0 || !item.value.options().iter().any(is_list) || !self.afford(Work::Step) {
                flat.push(item);
                continue;
            }
            let inner = self.items(&item.value, item.span);
            let is_known = item.value.unknown().is_none();
            let inner = self.flatten(inner, if is_known { depth - 1 } else { 0 });
            flat.extend(inner.into_iter().map(|inner| inner.under(&item.presence)));
        }
        flat
    }

    fn reduce(
        &mut self,
        mut items: Vec<Item<'a>>,
        list: &Value<'a>,
        arguments: Arguments<'_, 'a>,
    ) -> Option<Value<'a>> {
        let (span, callback) = (arguments.span, arguments.value(0));
        let skipped = usize::from(arguments.all.len() < 2);
        let mut total = if skipped == 0 { arguments.value(1) } else { items.first()?.value };
        for (index, item) in items.drain(..).enumerate().skip(skipped) {
            let given = [total, item.value, Value::from(index as f64), *list].map(|it| Item::one(it, span));
            let next = self.as_often_as(&item.presence, |this| this.call(&callback, &Value::Undefined, &given, span));
            total = match item.presence {
                Presence::One => next,
                Presence::Maybe(cause) => self.arena.union([total, next], Some(cause)),
                Presence::Many(_) if total.is_same(&next) => total,
                Presence::Many(cause) => self.arena.union([next, cause.derived(self.arena)], Some(cause)),
            };
        }
        Some(total)
    }

    /// An insertion sort, since each comparison may run code. An order that is not known makes every item optional.
    fn sorted(&mut self, mut items: Vec<Item<'a>>, comparator: &Value<'a>, span: Span) -> Vec<Item<'a>> {
        for end in 1..items.len() {
            for at in (1..=end).rev() {
                let pair = [Item::one(items[at - 1].value, span), Item::one(items[at].value, span)];
                let is_after = match comparator {
                    _ if !self.afford(Work::Step) || items.len() > 200 => None,
                    _ if pair.iter().any(|item| matches!(item.value, Value::Undefined)) => {
                        Some(!matches!(pair[1].value, Value::Undefined))
                    }
                    Value::Undefined => {
                        let [left, right] = pair.map(|item| self.string_of(&item.value, span));
                        left.exact().zip(right.exact()).map(|(a, b)| a.encode_utf16().gt(b.encode_utf16()))
                    }
                    _ => {
                        let guard = Some(Condition::Open(comparator.as_cause(self.arena, span)));
                        self.within(guard, |it| it.call(comparator, &Value::Undefined, &pair, span))
                            .number()
                            .map(|it| it > 0.0)
                    }
                };
                match is_after {
                    Some(true) => items.swap(at - 1, at),
                    Some(false) => break,
                    None => {
                        make_optional(&mut items, &comparator.as_cause(self.arena, span));
                        return items;
                    }
                }
            }
        }
        items
    }
}

/// Whether any item that is there has a true verdict.
pub(super) fn any<'a: 'i, 'i>(verdicts: impl Iterator<Item = (&'i Item<'a>, Option<bool>)>) -> Option<bool> {
    let mut is_open = false;
    for (item, verdict) in verdicts {
        if verdict == Some(true) && item.is_certain() {
            return Some(true);
        }
        is_open |= verdict != Some(false);
    }
    (!is_open).then_some(false)
}
