use crate::eval::interpret::scope::ScopeId;
use crate::eval::{Evaluator, Item, Kind, ObjectId, Reason, Slot, Value};
use crate::model::Span;
use crate::syntax::ir::Class;

/// Variables of a class's scope. No program can spell these names.
const OWN_CLASS: &str = "*class";
const PARENT_CLASS: &str = "*parent";

impl<'a> Evaluator<'a> {
    pub(in crate::eval) fn class(&mut self, class: &'a Class, outer: ScopeId) -> Value<'a> {
        let span = class.span;
        for decorator in &class.decorators {
            if self.is_relevant(decorator.span, outer) {
                self.eval(decorator, outer);
            }
        }
        let parent = class.parent.as_ref().map_or(Value::Undefined, |parent| self.eval(parent, outer));
        let scope = self.child_scope(outer);
        let id = self.allocate(Kind::Class { class, scope, instance: None }, span);
        self.note_callable(id, class.name.as_deref(), outer);
        for name in [OWN_CLASS, "this"].into_iter().chain(class.name.as_deref()) {
            self.declare(scope, name, Value::Object(id));
        }
        self.declare(scope, PARENT_CLASS, parent);

        let prototype = self.allocate(Kind::Plain, span);
        self.object_mut(prototype).prototype = self.get(&parent, "prototype", span).object();
        self.object_mut(prototype).rest = parent.unknown().copied();
        self.object_mut(id).prototype = parent.object();
        parent.object().into_iter().for_each(|parent| self.schedule.subclasses.entry(parent).or_default().push(id));
        if !class.statics.is_empty() {
            self.watch(self.scope(scope).module, "this", &Value::Object(id), Some(span));
        }
        self.define(prototype, Slot::new("constructor", Value::Object(id), span));
        self.define(id, Slot::new("prototype", Value::Object(prototype), span));
        self.define_members(prototype, &class.methods, scope);
        self.define_members(id, &class.statics, scope);
        Value::Object(id)
    }

    /// `new callee(...arguments)`.
    pub fn construct(&mut self, callee: ObjectId, arguments: &[Item<'a>], span: Span) -> Value<'a> {
        let instance = self.allocate(Kind::Plain, self.object(callee).span);
        self.object_mut(instance).prototype = self.slot(callee, "prototype", span).value.object();
        let returned = self.initialise(callee, instance, arguments, span);
        Value::Object(returned.object().unwrap_or(instance))
    }

    fn initialise(&mut self, callee: ObjectId, instance: ObjectId, arguments: &[Item<'a>], span: Span) -> Value<'a> {
        let this = Value::Object(instance);
        let Kind::Class { class, scope, instance: latest } = &mut self.object_mut(callee).kind else {
            // The methods of a constructor function may be anywhere in its file.
            if let Kind::Function(function, scope) = self.object(callee).kind {
                self.watch(
                    self.scope(scope).module,
                    "this",
                    &this,
                    Some(Span { start: 0, end: u32::MAX, ..function.span }),
                );
            }
            return self.call_object(callee, &this, arguments, span);
        };
        *latest = Some(instance);
        let (class, scope) = (*class, *scope);
        self.note_call(callee, scope);
        self.watch(self.scope(scope).module, "this", &this, Some(class.span));
        let inner = self.child_scope(scope);
        self.declare(inner, "this", this);
        let Some(constructor) = &class.constructor else {
            self.call_super(arguments, inner, span);
            return Value::Undefined;
        };
        if class.parent.is_none() {
            // TypeScript assigns `constructor(private a)` before the fields, which may use it.
            for (parameter, argument) in constructor.parameters.iter().zip(arguments).filter(|(it, _)| it.is_field) {
                let name = parameter.pattern.name().map_or("", |name| name.as_str());
                self.define(instance, Slot::new(name, argument.value, parameter.span));
            }
            self.define_members(instance, &class.fields, inner);
        }
        let closure = self.allocate(Kind::Function(constructor, scope), constructor.span);
        self.call_object(closure, &this, arguments, span)
    }

    /// `super(...arguments)`, after which the class's own fields are set.
    pub(in crate::eval) fn call_super(&mut self, arguments: &[Item<'a>], scope: ScopeId, span: Span) -> Value<'a> {
        let Some(instance) = self.lookup(scope, "this", span).object() else { return Value::Undefined };
        if let Some(parent) = self.lookup(scope, PARENT_CLASS, span).object() {
            self.descend(|this| this.initialise(parent, instance, arguments, span));
        }
        let own = self.lookup(scope, OWN_CLASS, span);
        if let Some(&Kind::Class { class, scope, .. }) = self.kind(&own) {
            let inner = self.child_scope(scope);
            self.declare(inner, "this", Value::Object(instance));
            self.define_members(instance, &class.fields, inner);
        }
        Value::Undefined
    }

    pub(in crate::eval) fn super_prototype(&mut self, scope: ScopeId, span: Span) -> Value<'a> {
        match self.lookup(scope, PARENT_CLASS, span) {
            Value::Undefined => self.arena.opaque(Reason::NotModelled, span),
            parent => self.get(&parent, "prototype", span),
        }
    }

    /// The latest instance of a class, or else one that is made with unknown arguments.
    pub fn instance(&mut self, class: &Value<'a>) -> Option<Value<'a>> {
        let id = class.object()?;
        let Kind::Class { instance, .. } = self.object(id).kind else { return None };
        if let Some(instance) = instance {
            return Some(Value::Object(instance));
        }
        // Claimed first, so that classes which ask for each other come to an end.
        if std::mem::replace(&mut self.object_mut(id).was_called, true) {
            return None;
        }
        let mut declared = std::iter::successors(Some(id), |&id| self.object(id).prototype);
        let constructor = declared.find_map(|id| match &self.object(id).kind {
            Kind::Class { class, scope, .. } => Some((class.constructor.as_deref()?, *scope)),
            _ => None,
        });
        let arguments = constructor.as_ref().map(|(function, scope)| self.made_up_arguments(function, *scope));
        let was_called =
            constructor.as_ref().is_some_and(|(function, _)| self.coverage.called.contains(&function.span));
        let made = self.construct(id, &arguments.unwrap_or_default(), self.object(id).span);
        if let Some((function, _)) = constructor.filter(|_| !was_called) {
            self.coverage.called.remove(&function.span);
        }
        Some(made)
    }
}
