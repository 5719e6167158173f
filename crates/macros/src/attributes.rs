//! A type's fields, with their `#[net(...)]` attributes read and checked.

use proc_macro2::TokenStream;
use quote::{format_ident, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::meta::ParseNestedMeta;
use syn::spanned::Spanned;
use syn::{
    Attribute, DeriveInput, Error, Expr, ExprLit, ExprPath, Fields, Ident, Lit, LitInt, LitStr, Member,
    Result, Token, Type,
};

/// Enough for a heading to look smooth across a screen: under a tenth of a degree.
const DEFAULT_ANGLE_BITS: u8 = 12;

/// Which derive is being expanded.
#[derive(Clone, Copy, PartialEq)]
pub enum Derive {
    Data,
    Replicate,
}

enum Rounding {
    Step(Expr),
    DefaultStep(Expr),
    Angle(u8),
}

/// How a field is saved.
#[derive(Clone, Copy, PartialEq)]
pub enum Saving {
    AsData,
    ThroughSerde,
    Not,
}

/// Attributes without a value. All but `server_only` are for `Replicate` alone.
#[derive(Clone, Copy, PartialEq)]
pub enum Marker {
    ServerOnly,
    Position,
    Extent,
    Rewind,
    OwnerOnly,
    TeamOnly,
    Predicted,
    OwnerWrites,
    InStep,
    Snap,
    Parent,
    DespawnWithParent,
}

const MARKERS: [(&str, Marker); 12] = [
    ("server_only", Marker::ServerOnly),
    ("position", Marker::Position),
    ("extent", Marker::Extent),
    ("rewind", Marker::Rewind),
    ("owner_only", Marker::OwnerOnly),
    ("team_only", Marker::TeamOnly),
    ("predicted", Marker::Predicted),
    ("owner_writes", Marker::OwnerWrites),
    ("in_step", Marker::InStep),
    ("snap", Marker::Snap),
    ("parent", Marker::Parent),
    ("despawn_with_parent", Marker::DespawnWithParent),
];

const CONFLICTS: [(Marker, Marker, &str); 6] = [
    (Marker::ServerOnly, Marker::OwnerOnly, "a `server_only` field is not sent to its owner"),
    (Marker::ServerOnly, Marker::TeamOnly, "a `server_only` field is not sent to its team"),
    (Marker::ServerOnly, Marker::Predicted, "a predicted field must reach its owner: use `owner_only`"),
    (
        Marker::ServerOnly,
        Marker::OwnerWrites,
        "a field that its owner writes must reach it: use `owner_only`",
    ),
    (Marker::OwnerOnly, Marker::TeamOnly, "choose one of `owner_only` and `team_only`"),
    (
        Marker::Predicted,
        Marker::OwnerWrites,
        "a field is either predicted from inputs or written by its owner",
    ),
];

pub struct Field {
    /// The name on the wire and in checkpoints.
    pub name: String,
    /// Its former names.
    pub was: Vec<LitStr>,
    pub member: Member,
    /// A local variable to bind it to in a pattern.
    pub binding: Ident,
    pub ty: Type,
    pub saving: Saving,
    /// Its value where stored data has none.
    pub default: Option<TokenStream>,
    rounding: Option<Rounding>,
    bounds: Vec<TokenStream>,
    has_range: bool,
    markers: Vec<Marker>,
}

impl Field {
    pub fn all(fields: &Fields, derive: Derive) -> Result<Vec<Self>> {
        let alone = fields.len() == 1;
        let parse = |(index, (field, member)): (usize, (&syn::Field, Member))| {
            let name = match &field.ident {
                Some(ident) => ident.unraw().to_string(),
                None if alone => "value".to_owned(),
                None => index.to_string(),
            };
            let binding = format_ident!("field_{index}");
            let mut parsed = Self {
                name,
                was: vec![],
                member,
                binding,
                ty: field.ty.clone(),
                saving: Saving::AsData,
                default: None,
                rounding: None,
                bounds: vec![],
                has_range: false,
                markers: vec![],
            };
            for attribute in field.attrs.iter().filter(|attribute| attribute.path().is_ident("net")) {
                attribute.parse_nested_meta(|meta| parsed.read(&meta, derive))?;
            }
            if parsed.has_range && matches!(parsed.rounding, Some(Rounding::Angle(_))) {
                return Err(parsed.error("an `angle` covers the whole turn; use `step` with `min` and `max`"));
            }
            if parsed.saving != Saving::AsData {
                let is_sent = parsed.rounding.is_some()
                    || !parsed.bounds.is_empty()
                    || parsed.markers.iter().any(|marker| *marker != Marker::ServerOnly);
                if is_sent {
                    return Err(parsed.error(
                        "a `serde` or `unsaved` field is never sent, so it takes only `default` and `was`",
                    ));
                }
                parsed.markers.push(Marker::ServerOnly);
            }
            match CONFLICTS.iter().find(|(a, b, _)| parsed.is(*a) && parsed.is(*b)) {
                Some((_, _, message)) => Err(parsed.error(message)),
                None => Ok(parsed),
            }
        };
        fields.iter().zip(fields.members()).enumerate().map(parse).collect()
    }

    fn read(&mut self, meta: &ParseNestedMeta<'_>, derive: Derive) -> Result<()> {
        let key = meta.path.require_ident()?;
        let value = || meta.value()?.parse::<Expr>();
        let rounding = match key.to_string().as_str() {
            "step" => Rounding::Step(value()?),
            "default_step" => Rounding::DefaultStep(value()?),
            "angle" if meta.input.peek(Token![=]) => match meta.value()?.parse::<LitInt>()?.base10_parse()? {
                bits @ 2..=24 => Rounding::Angle(bits),
                _ => return Err(meta.error("an angle has from 2 to 24 bits")),
            },
            "angle" => Rounding::Angle(DEFAULT_ANGLE_BITS),
            "min" | "max" => {
                self.has_range = true;
                return value().map(|value| self.bounds.push(quote!(#key = Some((#value) as f64))));
            }
            "was" => return meta.value()?.parse().map(|name| self.was.push(name)),
            "default" => {
                self.default = Some(match value()? {
                    text @ Expr::Lit(ExprLit { lit: Lit::Str(_), .. }) => {
                        quote!(::core::convert::Into::into(#text))
                    }
                    other => quote!(#other),
                });
                return Ok(());
            }
            "serde" | "unsaved" if self.saving != Saving::AsData => {
                return Err(meta.error("choose one of `serde` and `unsaved`"));
            }
            "serde" | "unsaved" => {
                self.saving = if key == "serde" { Saving::ThroughSerde } else { Saving::Not };
                return Ok(());
            }
            "dropped" => {
                return Err(meta.error("`dropped` goes on the struct or the variant that lost the field"));
            }
            "migrate" => {
                return Err(meta.error("`migrate` goes on the struct or the variant that has the field"));
            }
            "limit" => return value().map(|value| self.bounds.push(quote!(#key = (#value) as u64))),
            name => {
                let Some(&(_, marker)) = MARKERS.iter().find(|(known, _)| *known == name) else {
                    let markers = MARKERS.map(|(name, _)| name).join(", ");
                    return Err(meta.error(format!(
                        "unknown attribute; use step, angle, min, max, limit, was, default, serde, unsaved, {markers}"
                    )));
                };
                if marker != Marker::ServerOnly && derive == Derive::Data {
                    return Err(
                        meta.error(format!("`{name}` is for the fields of a `#[derive(Replicate)]` struct"))
                    );
                }
                self.markers.push(marker);
                return Ok(());
            }
        };
        match self.rounding.replace(rounding) {
            Some(_) => Err(meta.error("a field has one `step` or `angle`")),
            None => Ok(()),
        }
    }

    pub fn is(&self, marker: Marker) -> bool {
        self.markers.contains(&marker)
    }

    pub fn error(&self, message: &str) -> Error {
        Error::new(self.member.span(), message)
    }

    /// Its value in a type that has no `Default`.
    pub fn blank(&self) -> TokenStream {
        let ty = &self.ty;
        match (&self.default, self.saving) {
            (Some(default), _) => default.clone(),
            (None, Saving::AsData) => quote!(<#ty as __p::Data>::blank()),
            (None, _) => {
                quote_spanned!(ty.span()=> <#ty as __p::derive_support::FieldDefault>::field_default())
            }
        }
    }

    /// The field's `Form`, given that of what holds it.
    pub fn form(&self, outer: &TokenStream) -> TokenStream {
        let step = |step: &Expr| {
            let message = format!("the `step` of `{}` must be above zero", self.name);
            quote!(const { assert!((#step) as f64 > 0.0, #message); __p::Form::Step((#step) as f64) })
        };
        let (method, rounding) = match &self.rounding {
            None => return outer.clone(),
            Some(Rounding::Step(size)) => (quote!(rounded), step(size)),
            Some(Rounding::DefaultStep(size)) => (quote!(rounded_by_default), step(size)),
            Some(Rounding::Angle(bits)) => (quote!(rounded), quote!(__p::Form::Angle(#bits))),
        };
        quote!(#outer.#method(#rounding))
    }

    /// The field's `Type`, given the `TypeSpec` of what holds it.
    pub fn wire_type(&self, outer: &TokenStream) -> TokenStream {
        if self.saving == Saving::ThroughSerde {
            return quote!(__p::Type::serde());
        }
        let Self { ty, bounds, name, .. } = self;
        let form = self.form(&quote!(spec.form));
        quote!({
            let mut spec = #outer;
            spec.form = #form;
            #(spec.#bounds;)*
            assert!(spec.min.zip(spec.max).is_none_or(|(min, max)| min <= max), "`{}` has min above max", #name);
            <#ty as __p::Data>::ty(spec)
        })
    }

    /// `statement`, left out of everything but checkpoints if the field is server-only.
    pub fn if_included(&self, form: &TokenStream, statement: TokenStream) -> TokenStream {
        if self.is(Marker::ServerOnly) {
            quote!(if #form == __p::Form::Saved { #statement })
        } else {
            statement
        }
    }
}

/// The `#[net(...)]` attributes of a type or a variant.
#[derive(Default)]
pub struct ItemAttributes {
    pub was: Vec<LitStr>,
    pub dropped: Vec<LitStr>,
    /// Each `migrate` step, after its number.
    pub steps: Vec<(u32, ExprPath)>,
    pub stored_as: Option<LitStr>,
    pub in_step: bool,
    pub unknown: bool,
}

impl ItemAttributes {
    /// Reads the attributes in `allowed`, and refuses any other with an error that calls the item `what`.
    pub fn read(attributes: &[Attribute], what: &str, allowed: &[&str]) -> Result<Self> {
        let mut outer = Self::default();
        for attribute in attributes.iter().filter(|attribute| attribute.path().is_ident("net")) {
            attribute.parse_nested_meta(|meta| {
                match allowed.iter().copied().find(|name| meta.path.is_ident(name)) {
                    Some("was") => outer.was.push(meta.value()?.parse()?),
                    Some("dropped") => outer.dropped.push(meta.value()?.parse()?),
                    Some("migrate") => outer.read_steps(&meta)?,
                    Some("stored_as") => outer.stored_as = Some(meta.value()?.parse()?),
                    Some("in_step") => outer.in_step = true,
                    Some("unknown") => outer.unknown = true,
                    _ if meta.path.is_ident("was") => {
                        return Err(
                            meta.error("this type's name is not matched, so it can change without `was`; a profile or an effect keeps \
                             its stored name with `stored_as`")
                        );
                    }
                    _ => {
                        return Err(meta.error(format!(
                            "{what} takes only {}; the rest go on fields",
                            allowed.join(", ")
                        )));
                    }
                }
                Ok(())
            })?;
        }
        Ok(outer)
    }

    fn read_steps(&mut self, meta: &ParseNestedMeta<'_>) -> Result<()> {
        if !meta.input.peek(syn::token::Paren) {
            return Err(meta.error("steps are numbered, as in `migrate(1 = first_step, 2 = second_step)`"));
        }
        let steps;
        syn::parenthesized!(steps in meta.input);
        while !steps.is_empty() {
            let (literal, _, step): (LitInt, Token![=], _) = (steps.parse()?, steps.parse()?, steps.parse()?);
            let number: u32 = literal.base10_parse()?;
            if number == 0 || self.steps.last().is_some_and(|(last, _)| number - 1 != *last) {
                return Err(Error::new(
                    literal.span(),
                    "steps are numbered from 1, in order and without gaps",
                ));
            }
            self.steps.push((number, step));
            if !steps.is_empty() {
                steps.parse::<Token![,]>()?;
            }
        }
        Ok(())
    }

    pub fn of_type(input: &DeriveInput, derive: Derive) -> Result<Self> {
        match derive {
            Derive::Data => {
                Self::read(&input.attrs, "a type", &["dropped", "migrate", "stored_as", "in_step"])
            }
            Derive::Replicate => {
                Self::read(&input.attrs, "a kind", &["was", "dropped", "migrate", "stored_as", "in_step"])
            }
        }
    }

    /// Checks that no name, present, former or dropped, belongs to two members, which would make stored values ambiguous.
    pub fn check_names<'a>(&'a self, members: impl Iterator<Item = (&'a str, &'a [LitStr])>) -> Result<()> {
        let (mut taken, former): (Vec<_>, Vec<_>) = members.map(|(name, was)| (name.to_owned(), was)).unzip();
        for name in former.into_iter().flatten().chain(&self.dropped) {
            if taken.contains(&name.value()) {
                let message = format!(
                    "`{}` is in use here; a name cannot pass from one thing to another",
                    name.value()
                );
                return Err(Error::new(name.span(), message));
            }
            taken.push(name.value());
        }
        Ok(())
    }
}

/// The names, as a `Vec<String>`.
pub fn names(names: &[LitStr]) -> TokenStream {
    quote!(__p::derive_support::names(&[#(#names),*]))
}

/// Wraps generated items so that they can name the protocol crate as `__p`.
pub fn scoped(items: TokenStream) -> TokenStream {
    quote! {
        #[allow(unused, clippy::all)]
        const _: () = {
            use ::tickwire::__protocol as __p;
            use ::core::result::Result;
            #items
        };
    }
}
