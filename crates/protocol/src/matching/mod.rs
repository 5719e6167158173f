//! Matches another build's types with this build's. `docs/new-builds.md` gives the rules.
//!
//! Decoders go by a member's present name alone. So the other build's description of its bytes is first put into this build's
//! names, once, and a field whose values must not be passed over is marked with the reason.

mod fit;
mod steps;

pub(crate) use self::steps::Values;
use crate::types::Reading;
use crate::{Field, KindField, KindSchema, Schema, Type, Variant};

/// A field, a variant or a kind.
pub trait Member {
    /// Its name in this build.
    fn name(&self) -> &str;
    /// Its former names.
    fn was(&self) -> &[String];

    /// Whether it has this name or once had it.
    fn answers_to(&self, name: &str) -> bool {
        self.name() == name || self.was().iter().any(|former| former == name)
    }

    /// Finds its counterpart among another build's members: one of the same name, or else one that ever shared a name with it.
    fn find_in<'a, M: Member>(&self, others: &'a [M]) -> Option<&'a M> {
        let related = |other: &&M| {
            self.answers_to(other.name()) || other.was().iter().any(|name| self.answers_to(name))
        };
        others.iter().find(|other| other.name() == self.name()).or_else(|| others.iter().find(related))
    }
}

macro_rules! members {
    ($($member:ty),*) => {$(
        impl Member for $member {
            fn name(&self) -> &str {
                &self.name
            }
            fn was(&self) -> &[String] {
                &self.was
            }
        }
    )*};
}

members!(Field, Variant, KindField, KindSchema);

/// For each of `theirs`, its counterpart in `ours`. Each of `ours` is paired at most once, since two fields cannot merge.
pub fn pair<'a, M: Member>(theirs: &[M], ours: &'a [M]) -> Vec<Option<&'a M>> {
    let mutual = |their: &M| {
        their.find_in(ours).filter(|our| our.find_in(theirs).is_some_and(|back| back.name() == their.name()))
    };
    theirs.iter().map(mutual).collect()
}

/// What may happen to the values of a field that this build lacks and does not list as `dropped`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Loss {
    /// They are passed over.
    Allowed,
    /// They are refused if a new field could be the same one, under another name or in another place.
    UnlessRenamed,
    /// They are refused.
    Refused,
}

/// The state of one walk over two builds' types.
struct Adoption<'a> {
    loss: Loss,
    /// The parts of this build's type that each get a walk of their own, with another `loss`.
    roots: &'a [(&'a Type, Loss)],
    /// The fields that only this build has, each after the name of its record.
    gained: Vec<(&'a str, &'a Field)>,
}

impl Type {
    /// Renames the members of another build's type to match `own`, so that this build's decoder can read values by it.
    pub fn adopt(&mut self, own: &Self, loss: Loss) {
        self.adopt_root(own, loss);
    }

    /// As [`adopt`](Self::adopt), where `loss` holds only inside the parts of `own` that are one of `guarded`.
    pub fn adopt_guarding(&mut self, own: &Self, guarded: &[&Self], loss: Loss) {
        let roots: Vec<_> = guarded.iter().map(|&ty| (ty, loss)).collect();
        self.adopt_by(own, &mut Adoption { loss: Loss::Allowed, roots: &roots, gained: Vec::new() });
    }

    fn adopt_root(&mut self, own: &Self, loss: Loss) -> bool {
        let mut adoption = Adoption { loss, roots: &[], gained: Vec::new() };
        if loss != Loss::Allowed {
            // A field may have moved to a record that comes later, so a first walk finds all that was gained.
            self.clone().adopt_by(own, &mut adoption);
        }
        self.adopt_by(own, &mut adoption)
    }

    /// Returns true if this build has `()` where the other has a value, and `loss` forbids discarding it.
    fn adopt_by<'a>(&mut self, own: &'a Self, adoption: &mut Adoption<'a>) -> bool {
        if let Some(&(_, loss)) = adoption.roots.iter().find(|(ty, _)| *ty == own) {
            return self.adopt_root(own, loss);
        }
        match (self, own) {
            (theirs, Self::Unit) => adoption.loss == Loss::Refused && !theirs.is_empty(),
            _ if own.is_serde() => false,
            (Self::Option(item), Self::Option(own))
            | (
                Self::List { item, .. } | Self::Set { item, .. },
                Self::List { item: own, .. } | Self::Set { item: own, .. },
            ) => item.adopt_by(own, adoption),
            (theirs, Self::Option(own)) => theirs.adopt_by(own, adoption),
            (Self::Map { key, value, .. }, Self::Map { key: own_key, value: own_value, .. }) => {
                key.adopt_by(own_key, adoption) | value.adopt_by(own_value, adoption)
            }
            (
                Self::Struct { fields, dropped, .. },
                Self::Struct { name, fields: own, dropped: own_dropped },
            ) => {
                dropped.clone_from(own_dropped);
                OwnFields { name, fields: own, dropped: own_dropped }.adopt(fields, adoption);
                false
            }
            (
                Self::Enum { variants, dropped, .. },
                Self::Enum { variants: own, dropped: own_dropped, .. },
            ) => {
                dropped.clone_from(own_dropped);
                for variant in variants {
                    let Some(Variant { name, fields, dropped, was }) = variant.find_in(own) else { continue };
                    rename(&mut variant.name, &mut variant.was, name, was);
                    variant.dropped.clone_from(dropped);
                    OwnFields { name, fields, dropped }.adopt(&mut variant.fields, adoption);
                }
                false
            }
            _ => false,
        }
    }

    /// Whether such a value could have become an `own`, even if this build could not read it as one.
    fn resembles(&self, own: &Self) -> bool {
        fn overlap<M: Member>(theirs: &[M], ours: &[M]) -> bool {
            theirs.iter().any(|their| their.find_in(ours).is_some())
        }
        let is_number = |ty: &Self| ty.is_integer() || ty.is_float();
        match (self, own) {
            (Self::Option(item) | Self::List { item, .. } | Self::Set { item, .. }, other)
            | (other, Self::Option(item) | Self::List { item, .. } | Self::Set { item, .. }) => {
                item.resembles(other)
            }
            (Self::Map { value, .. }, Self::Map { value: own, .. }) => value.resembles(own),
            (Self::Map { key, value, .. }, other) | (other, Self::Map { key, value, .. }) => {
                key.resembles(other) || value.resembles(other)
            }
            (Self::Struct { name, fields, .. }, Self::Struct { name: own_name, fields: own, .. })
                if name == own_name || overlap(fields, own) =>
            {
                true
            }
            (Self::Struct { fields, .. }, other) | (other, Self::Struct { fields, .. }) => {
                !fields.is_empty() && fields.iter().all(|field| field.ty.resembles(other))
            }
            (Self::Enum { name, variants, .. }, Self::Enum { name: own_name, variants: own, .. }) => {
                name == own_name || overlap(variants, own)
            }
            _ if is_number(self) => is_number(own),
            _ => std::mem::discriminant(self) == std::mem::discriminant(own),
        }
    }

    /// Whether a struct at any depth in it has a field of this name.
    fn holds_field(&self, name: &str) -> bool {
        match self {
            Self::Option(item) | Self::List { item, .. } | Self::Map { value: item, .. } => {
                item.holds_field(name)
            }
            Self::Struct { fields, .. } => fields.iter().any(|field| field.is_or_holds(name)),
            _ => false,
        }
    }
}

impl Field {
    /// A tuple's places are not names, as every tuple has them.
    fn is_or_holds(&self, name: &str) -> bool {
        !name.starts_with(char::is_numeric) && (self.answers_to(name) || self.ty.holds_field(name))
    }

    fn may_have_moved_to(&self, new: &Self) -> bool {
        new.is_or_holds(&self.name) || self.is_or_holds(&new.name)
    }

    /// How the source says that `record` has lost the field called `name` on purpose.
    pub(crate) fn how_to_drop(record: &str, name: &str) -> String {
        if FOREIGN.contains(&record) {
            "go back to the old type, or to let the whole value go, give the field that holds it a new name and list the \
             old one in #[net(dropped)]".to_owned()
        } else {
            format!("put #[net(dropped = \"{name}\")] on `{record}` to let the values go")
        }
    }
}

/// Gives a member this build's name. Every other name that it has had in either build becomes a former name,
/// so that it can still be matched with a third build.
fn rename(name: &mut String, was: &mut Vec<String>, own_name: &str, own_was: &[String]) {
    let theirs = std::mem::replace(name, own_name.to_owned());
    let known = std::mem::replace(was, own_was.to_vec());
    was.extend(known.into_iter().chain([theirs]).filter(|name| name != own_name && !own_was.contains(name)));
}

/// The fields of one of this build's structs or variants.
struct OwnFields<'a> {
    name: &'a str,
    fields: &'a [Field],
    dropped: &'a [String],
}

/// The records that a game uses and cannot put attributes on. A tuple has no name.
const FOREIGN: [&str; 6] = ["", "Vec2", "Vec3", "Vec4", "Transform2", "Transform3"];

impl<'a> OwnFields<'a> {
    fn adopt(&self, theirs: &mut Vec<Field>, adoption: &mut Adoption<'a>) {
        if !self.adopt_version(theirs, adoption) {
            self.adopt_names(theirs, adoption);
        }
    }

    fn adopt_names(&self, theirs: &mut [Field], adoption: &mut Adoption<'a>) {
        let pairs = pair(theirs, self.fields);
        let is_new = |own: &&Field| pairs.iter().flatten().all(|paired| paired.name != own.name);
        let new: Vec<_> = self.fields.iter().filter(|own| !own.is_marker()).filter(is_new).collect();
        adoption.gained.extend(new.iter().map(|&field| (self.name, field)));
        for (field, own) in theirs.iter_mut().zip(&pairs) {
            field.guarded = adoption.loss != Loss::Allowed;
            let Some(own) = own else {
                let refusal = self.refusal(field, &new, adoption);
                field.reading = refusal.map_or(Reading::Plain, |refusal| Reading::Refused(refusal.into()));
                continue;
            };
            rename(&mut field.name, &mut field.was, &own.name, &own.was);
            if field.ty.is_serde() && !own.ty.is_serde() {
                let refusal = field.ty.mismatch(own.ty.describe()).or_migrate();
                field.reading = Reading::Refused(refusal.to_string().into());
            } else if field.ty.adopt_by(&own.ty, adoption) {
                let refusal = "this build has `()` where the room has a value; give it back its type";
                field.reading = Reading::Refused(refusal.into());
            }
        }
    }

    /// Why the values of a field that this build lacks may not be passed over.
    fn refusal(&self, lost: &Field, new: &[&Field], adoption: &Adoption<'_>) -> Option<String> {
        if adoption.loss == Loss::Allowed
            || lost.ty.is_empty()
            || self.dropped.iter().any(|name| lost.answers_to(name))
        {
            return None;
        }
        let name = &lost.name;
        if let Some(renamed) = lost.find_in(self.fields) {
            return Some(format!("the room has both this and the field that is now `{}`", renamed.name));
        }
        let all_are_new = new.len() == self.fields.iter().filter(|own| !own.is_marker()).count();
        let renamed = new.iter().find(|new| lost.ty.resembles(&new.ty) && !lost.may_have_moved_to(new));
        let moved = adoption.gained.iter().find(|(_, new)| lost.may_have_moved_to(new));
        let (problem, keep) = match (renamed, moved) {
            (None, Some((record, new))) => {
                let record = if record.is_empty() { "a tuple".to_owned() } else { format!("`{record}`") };
                let problem =
                    format!("it seems to have moved to `{}` in {record}, and values cannot follow", new.name);
                (problem, "move it back, move them in a #[net(migrate)] step, or ".to_owned())
            }
            _ if let Some(new) = renamed.or(new.first().filter(|_| all_are_new)) => (
                format!("this build has no such field, and has a new `{}`", new.name),
                format!("put #[net(was = \"{name}\")] on a field whose type can hold its values, or "),
            ),
            _ if adoption.loss == Loss::Refused => {
                ("this build has no such field, and the room is persistent".to_owned(), String::new())
            }
            _ => return None,
        };
        let keep = if FOREIGN.contains(&self.name) { "" } else { &keep };
        Some(format!("{problem}; {keep}{}", Field::how_to_drop(self.name, name)))
    }
}

impl Schema {
    /// Renames the members of a server's schema to match a client's own.
    pub fn adopt(&mut self, own: &Self) {
        // The room's state is always kind 0, whatever its name. It is left as it is if the client declares no state.
        if let Some(((state, kinds), (own_state, own_kinds))) =
            self.kinds.split_first_mut().zip(own.kinds.split_first())
        {
            if own_state.parts.iter().any(|part| !part.is_empty()) {
                state.adopt(own_state);
            }
            let pairs = pair(kinds, own_kinds);
            kinds
                .iter_mut()
                .zip(pairs)
                .for_each(|(kind, own)| own.into_iter().for_each(|own| kind.adopt(own)));
        }
        let Self { kinds: _, options, input, command, entity_command, request, reply, call, profile } = self;
        profile.adopt(&own.profile, Loss::Allowed);
        let messages = [options, input, command, entity_command, request, reply, call];
        messages.into_iter().zip(own.messages()).for_each(|(ty, own)| ty.adopt(own, Loss::Allowed));
    }
}

impl KindSchema {
    fn adopt(&mut self, own: &Self) {
        rename(&mut self.name, &mut self.was, &own.name, &own.was);
        let own_fields = own.parts.concat();
        let pairs = pair(&self.parts.concat(), &own_fields);
        for (field, own) in self.parts.iter_mut().flatten().zip(pairs) {
            if let Some(own) = own {
                rename(&mut field.name, &mut field.was, &own.name, &own.was);
                field.ty.adopt(&own.ty, Loss::Allowed);
            }
        }
    }
}
