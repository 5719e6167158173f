//! Works out which of an older record's values each `migrate` step takes and replaces.

use std::sync::Arc;

use super::{Adoption, Member, OwnFields};
use crate::types::{BoundStep, Migration, Reading};
use crate::{DecodeError, Field, Step, Type};

/// A record's values on their way through steps. `V` is whatever stands for a value.
pub(crate) struct Values<'a, V> {
    /// The fields of this build's record.
    own: &'a [Field],
    entries: Vec<Entry<V>>,
}

struct Entry<V> {
    name: String,
    value: V,
    /// Whether a step has had it, so that the record need have no field for it.
    taken: bool,
}

impl<'a, V> Values<'a, V> {
    pub fn new(own: &'a [Field], stored: impl Iterator<Item = (String, V)>) -> Self {
        Self { own, entries: stored.map(|(name, value)| Entry { name, value, taken: false }).collect() }
    }

    /// Finds a step's field under any name that the step or the record knows it by.
    fn position(&self, field: &Field) -> Option<usize> {
        let own = field.find_in(self.own);
        let named = |wanted: &dyn Fn(&str) -> bool| self.entries.iter().position(|entry| wanted(&entry.name));
        named(&|name| name == field.name)
            .or_else(|| named(&|name| field.answers_to(name) || own.is_some_and(|own| own.answers_to(name))))
    }

    /// The values of the fields that a step takes. `None` if they are all missing, when it has nothing to do.
    pub fn take<'f>(&mut self, fields: &'f [Field]) -> Option<Vec<(&'f Field, &V)>> {
        let found: Vec<_> = fields.iter().filter_map(|field| Some((field, self.position(field)?))).collect();
        found.iter().for_each(|&(_, at)| self.entries[at].taken = true);
        (fields.is_empty() || !found.is_empty())
            .then(|| found.into_iter().map(|(field, at)| (field, &self.entries[at].value)).collect())
    }

    /// Sets a field that `step` gives. It may replace only a value that was among what the step `takes`.
    pub fn give(&mut self, step: &Step, takes: &[Field], field: &Field, value: V) -> Result<(), DecodeError> {
        let entry = Entry { name: field.name.clone(), value, taken: false };
        match self.position(field) {
            None => self.entries.push(entry),
            Some(at) if takes.iter().any(|taken| self.position(taken) == Some(at)) => {
                self.entries[at] = entry
            }
            Some(_) => {
                let problem = format!("the step `{}` would overwrite it without reading it", step.name);
                let cure = "add the field to the struct that the step takes, or remove it from the one that it gives";
                return Err(DecodeError::with_cure(problem, cure).within(&field.name));
            }
        }
        Ok(())
    }

    /// What is left for the record itself to read.
    pub fn finish(self) -> impl Iterator<Item = (String, V)> {
        let is_wanted =
            |entry: &Entry<V>| !entry.taken || self.own.iter().any(|own| own.answers_to(&entry.name));
        self.entries.into_iter().filter(is_wanted).map(|entry| (entry.name, entry.value))
    }
}

impl<'a> OwnFields<'a> {
    /// If the stored record is of another version, has its marker say how to migrate it or why not, and returns true.
    pub(super) fn adopt_version(&self, theirs: &mut Vec<Field>, adoption: &mut Adoption<'a>) -> bool {
        let stored = Field::version(theirs);
        if stored == Field::version(self.fields) {
            return false;
        }
        if stored == 0 {
            theirs.insert(0, Field::version_marker(&[]));
        }
        let planned =
            Field::steps_since(self.fields, stored).and_then(|steps| self.plan(steps, theirs, adoption));
        theirs[0].reading = match planned {
            Ok(migration) => Reading::Migrated(Arc::new(migration)),
            Err(refusal) => Reading::Refused(refusal.to_string().into()),
        };
        true
    }

    fn plan(
        &self,
        steps: &[Step],
        stored: &[Field],
        adoption: &mut Adoption<'a>,
    ) -> Result<Migration, DecodeError> {
        let mut numbered = stored.to_vec();
        let unmarked = stored.iter().enumerate().filter(|(_, field)| !field.is_marker());
        let mut values =
            Values::new(self.fields, unmarked.map(|(number, field)| (field.name.clone(), number)));
        let mut bound = Vec::new();
        for step in steps {
            let [(name, wanted), (_, given)] = step.records();
            let Some(taken) = values.take(&wanted) else { continue };
            let as_wanted = |&(field, &number): &(&Field, &usize)| {
                (number, Field::new(&*field.name, numbered[number].ty.clone()))
            };
            let (takes, fields) = taken.iter().map(as_wanted).unzip();
            let mut input = Type::record(&name, fields);
            input.adopt(&Type::record(&name, wanted.clone()), adoption.loss);
            for field in &given {
                values.give(step, &wanted, field, numbered.len())?;
                numbered.push(field.clone());
            }
            let gives = given.into_iter().map(|field| field.ty).collect();
            bound.push(BoundStep { step: *step, takes, input, gives });
        }
        let kept: Vec<usize> = values.finish().map(|(_, number)| number).collect();
        let mut fields: Vec<Field> = kept.iter().map(|&number| numbered[number].clone()).collect();
        self.adopt_names(&mut fields, adoption);
        Ok(Migration { steps: bound, kept, fields })
    }
}
