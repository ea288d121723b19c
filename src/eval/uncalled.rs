//! Enters the functions in the slice that nothing was seen to call, as an unknown caller would.

use super::interpret::scope::ScopeId;
use super::schedule::{Cause, Task, Uncalled};
use super::{Condition, Evaluator, Item, Kind, ObjectId, Origin, Reason, Unknown, Value};
use crate::model::Span;
use crate::syntax::ir::Function;

impl<'a> Evaluator<'a> {
    /// Calls a function with unknown arguments. A method is called on each class that inherits it.
    pub(super) fn enter(&mut self, uncalled: &Uncalled) {
        let (id, span) = (uncalled.function, self.object(uncalled.function).span);
        if self.object(id).was_called || uncalled.lineage.contains(&span) {
            return;
        }
        let task = Task {
            activation: self.heap.clock,
            entered: Some(span),
            lineage: uncalled.lineage.clone(),
            ..Task::default()
        };
        self.in_task(task, Vec::new(), |this| {
            let Kind::Function(function, scope) = this.object(id).kind else {
                let guard = Some(Condition::Open(Value::Undefined.as_cause(self.arena, span)));
                this.schedule.task.lineage = uncalled.lineage.iter().copied().chain([span]).collect();
                this.note_unseen_code();
                this.within(guard, |this| this.instance(&Value::Object(id)));
                return;
            };
            let class = this.get(&uncalled.home.map_or(Value::Undefined, Value::Object), "constructor", span);
            let subclasses = class.object().map(|class| this.leaves_under(class)).unwrap_or_default();
            let classes = if subclasses.is_empty() {
                vec![class]
            } else {
                subclasses.iter().copied().map(Value::Object).collect()
            };
            let receivers: Vec<Value> = classes.iter().map(|class| this.receiver(class, uncalled.home, span)).collect();
            let arguments = this.arena.keep_all(&this.made_up_arguments(function, scope));
            if !std::mem::replace(&mut this.object_mut(id).was_called, true) {
                if !subclasses.is_empty() {
                    this.coverage.called.insert(span);
                    this.schedule.task.entered = None;
                }
                receivers
                    .into_iter()
                    .for_each(|it| this.run_job(&this.job(Value::Object(id), Cause::Entry(it, arguments)), None));
            }
        });
    }

    /// The classes that extend this one, directly or not, and that nothing extends.
    fn leaves_under(&self, class: ObjectId) -> Vec<ObjectId> {
        let (mut waiting, mut leaves) = (self.schedule.subclasses.get(&class).cloned().unwrap_or_default(), Vec::new());
        while let Some(class) = waiting.pop() {
            self.schedule.subclasses.get(&class).map_or_else(|| leaves.push(class), |inner| waiting.extend(inner));
        }
        leaves
    }

    fn receiver(&mut self, class: &Value<'a>, home: Option<ObjectId>, span: Span) -> Value<'a> {
        self.instance(class).unwrap_or_else(|| {
            // Whoever calls the method may have added to its object, as frameworks do.
            let receiver = self.allocate(Kind::Plain, span);
            (self.object_mut(receiver).prototype, self.object_mut(receiver).rest) =
                (home, Some(self.arena.cause(Reason::Changes, span)));
            Value::Object(receiver)
        })
    }

    pub(super) fn made_up_arguments(&mut self, function: &'a Function, scope: ScopeId) -> Vec<Item<'a>> {
        let arena = self.arena;
        let unknown = |name: Option<&'a str>, type_name: Option<&'a str>, span| {
            Unknown::new(
                arena,
                Origin::Parameter { function: function.span, name: name.unwrap_or("{…}"), type_name },
                span,
            )
        };
        let mut arguments = Vec::new();
        for parameter in &function.parameters {
            // A parameter whose type is a class in the slice gets an instance of it.
            let type_name = parameter.type_name.as_deref();
            let class = type_name
                .filter(|name| self.instance_of(scope).slice.is_used(name) && self.variable(scope, name).is_some());
            let class = class.map(|name| self.lookup(scope, name, parameter.span));
            let instance = class.and_then(|class| self.instance(&class));
            let name = parameter.pattern.name().map(|name| name.as_str());
            arguments.push(Item::one(
                instance.unwrap_or_else(|| unknown(name, type_name, parameter.span).into()),
                parameter.span,
            ));
        }
        if let Some(rest) = &function.rest {
            let list = unknown(rest.name().map(|name| name.as_str()), None, function.span);
            arguments.extend(self.items(&list.into(), function.span));
        }
        arguments
    }
}
