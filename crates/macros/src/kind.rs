use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{DataStruct, DeriveInput, Error, Fields, Ident, Result};

use crate::attributes::{Derive, Field, ItemAttributes, Marker, Saving, names, scoped};
use crate::data;

pub fn expand(input: &DeriveInput) -> Result<TokenStream> {
    let ident = &input.ident;
    let fields = match &input.data {
        syn::Data::Struct(DataStruct { fields: fields @ (Fields::Named(_) | Fields::Unit), .. })
            if input.generics.params.is_empty() =>
        {
            Field::all(fields, Derive::Replicate)?
        }
        _ => return Err(Error::new(ident.span(), "an entity is a struct with named fields and no generics")),
    };
    check(&fields)?;
    let name = ident.unraw().to_string();
    let parts = parts(&fields);
    let schemas = parts.iter().map(|part| {
        let fields = part.iter().map(PartField::schema);
        quote!(vec![#(#fields),*])
    });
    let captures =
        parts.iter().map(|part| part.iter().map(|sent| sent.call(&quote!(capture))).collect::<TokenStream>());
    let writes = parts.iter().flatten().filter(|sent| sent.field.is(Marker::OwnerWrites));
    let writes = writes.map(|sent| sent.call(&quote!(encode)));
    let sent = fields.iter().filter(|field| !field.is(Marker::ServerOnly)).map(|field| &field.member);
    let part_names = [quote!(Public), quote!(Team), quote!(Owner)];
    let bounds = bounds(&fields);
    let rewind = fields.iter().find(|field| field.is(Marker::Rewind)).map(|Field { ty, .. }| {
        quote!(impl __p::Rewind for #ident { type Point = <#ty as __p::Position>::Point; })
    });
    let rewinds = rewind.is_some();
    let (attachment_items, attachment_traits) = attachment(ident, &fields);
    let was = names(&ItemAttributes::of_type(input, Derive::Replicate)?.was);
    let unsaved = fields.iter().filter(|field| field.saving == Saving::Not).map(|field| &field.member);
    let reads = fields.iter().filter(|field| field.saving == Saving::AsData).map(|Field { name, member, ty: field_type, .. }| {
        quote!(#name => <#field_type as __p::Data>::decode(ty, reader).map(|value| self.#member = value),)
    });
    let kind = scoped(quote! {
        impl __p::Kind for #ident {
            const NAME: &'static str = #name;
            const REWIND: bool = #rewinds;

            fn schema() -> __p::KindSchema {
                __p::KindSchema { name: #name.to_owned(), parts: [#(#schemas),*], was: #was }
            }
            #[inline]
            fn capture_part(&self, part: __p::Part, out: &mut __p::Capture) {
                match part {
                    #(__p::Part::#part_names => { #captures })*
                }
            }
            #[inline]
            fn prefetch_fields(&self) {
                #(__p::Data::prefetch(&self.#sent);)*
            }
            #[inline]
            fn bounds(&self) -> Option<__p::Bounds> {
                #bounds
            }
            #attachment_items
            fn encode_writes(&self, out: &mut Vec<u8>) {
                #(#writes)*
            }
            fn swap_unsaved(&mut self, other: &mut Self) {
                #(::core::mem::swap(&mut self.#unsaved, &mut other.#unsaved);)*
            }
            fn decode_field(
                &mut self,
                name: &str,
                ty: &__p::Type,
                reader: &mut __p::Reader<'_>,
            ) -> Result<(), __p::DecodeError> {
                match name {
                    #(#reads)*
                    _ => ty.skip(reader),
                }
            }
        }
        impl __p::Kinds for #ident {
            const NAMES: &'static [&'static str] = &[#name];

            fn visit_each(visitor: &mut impl __p::KindVisitor) {
                visitor.visit::<Self>();
            }
        }
        #rewind
        #attachment_traits
    });
    let data = data::expand(input, Derive::Replicate)?;
    Ok(quote!(#data #kind))
}

fn check(fields: &[Field]) -> Result<()> {
    let marked = |marker| fields.iter().filter(move |field| field.is(marker));
    let no_position = marked(Marker::Position).next().is_none();
    let is_private = |field: &Field| {
        [Marker::ServerOnly, Marker::OwnerOnly, Marker::TeamOnly].into_iter().any(|marker| field.is(marker))
    };
    let faults = [
        (
            fields.iter().find(|field| field.name == "net"),
            "clients keep an entity's id and owner under `net`",
        ),
        (marked(Marker::Position).nth(1), "an entity has one position"),
        (marked(Marker::Extent).nth(1), "an entity has one extent"),
        (marked(Marker::Extent).find(|_| no_position), "an extent needs a `#[net(position)]` field"),
        (
            marked(Marker::Rewind).find(|field| !field.is(Marker::Position)),
            "`rewind` goes on the position field",
        ),
        (marked(Marker::Parent).nth(1), "an entity has one parent"),
        (
            marked(Marker::Parent)
                .find(|field| is_private(field) || marked(Marker::Position).all(is_private)),
            "a `parent` field and a `position` field go together, and both are sent to all who see the entity",
        ),
        (
            marked(Marker::Parent).find(|field| field.is(Marker::Predicted) || field.is(Marker::OwnerWrites)),
            "only the server sets a `parent`; send it a command or an input",
        ),
        (
            marked(Marker::DespawnWithParent).find(|field| !field.is(Marker::Parent)),
            "`despawn_with_parent` goes on the parent field",
        ),
    ];
    faults
        .into_iter()
        .try_for_each(|(field, message)| field.map_or(Ok(()), |field| Err(field.error(message))))
}

/// A field as one part sends it.
struct PartField<'a> {
    field: &'a Field,
    exact: bool,
}

/// The fields of the public, team and owner parts. A predicted field is in the owner's part as well as its own.
fn parts(fields: &[Field]) -> [Vec<PartField<'_>>; 3] {
    let [mut public, mut team, mut owner] = [vec![], vec![], vec![]];
    for field in fields.iter().filter(|field| !field.is(Marker::ServerOnly)) {
        if field.is(Marker::Predicted) || field.is(Marker::OwnerOnly) {
            owner.push(PartField { field, exact: field.is(Marker::Predicted) });
        }
        if !field.is(Marker::OwnerOnly) {
            if field.is(Marker::TeamOnly) { &mut team } else { &mut public }
                .push(PartField { field, exact: false });
        }
    }
    [public, team, owner]
}

impl PartField<'_> {
    fn schema(&self) -> TokenStream {
        let Field { name, ty, was, .. } = self.field;
        let was = names(was);
        let wire_type = self.field.wire_type(&if self.exact {
            quote!(__p::TypeSpec::EXACT)
        } else {
            quote!(__p::TypeSpec::WIRE)
        });
        let [position, predicted, owner_writes, in_step, snap, parent] = [
            Marker::Position,
            Marker::Predicted,
            Marker::OwnerWrites,
            Marker::InStep,
            Marker::Snap,
            Marker::Parent,
        ]
        .map(|marker| self.field.is(marker));
        quote!(__p::KindField {
            name: #name.to_owned(),
            flags: __p::Flags::default()
                .with(__p::Flags::POSITION, #position)
                .with(__p::Flags::PREDICTED, #predicted)
                .with(__p::Flags::OWNER_WRITES, #owner_writes)
                .with(__p::Flags::IN_STEP, #in_step || <#ty as __p::Data>::IN_STEP)
                .with(__p::Flags::SNAP, #snap)
                .with(__p::Flags::PARENT, #parent),
            ty: #wire_type,
            was: #was,
        })
    }

    /// Calls `encode` or `capture` on the field.
    fn call(&self, method: &TokenStream) -> TokenStream {
        let Field { member, ty, .. } = self.field;
        let form =
            self.field.form(&if self.exact { quote!(__p::Form::Exact) } else { quote!(__p::Form::Wire) });
        quote!(<#ty as __p::Data>::#method(&self.#member, #form, out);)
    }
}

fn bounds(fields: &[Field]) -> TokenStream {
    let marked = |marker| fields.iter().find(|field| field.is(marker));
    let Some(Field { member, ty, .. }) = marked(Marker::Position) else { return quote!(None) };
    let extent =
        marked(Marker::Extent).map_or(quote!(0.0), |Field { member, .. }| quote!(self.#member as f32));
    quote!(Some(__p::Bounds { at: __p::Point::to_space(<#ty as __p::Position>::point(&self.#member)), extent: #extent }))
}

/// What a kind needs to carry or ride on others: items of `Kind`, and whole impls.
fn attachment(ident: &Ident, fields: &[Field]) -> (TokenStream, TokenStream) {
    let marked = |marker| fields.iter().find(|field| field.is(marker));
    let Some(Field { member: position, ty, .. }) = marked(Marker::Position) else {
        return Default::default();
    };
    let mut items = quote! {
        fn local_pose(&self) -> Option<__p::Transform3> {
            Some(<#ty as __p::Position>::to_pose(&self.#position))
        }
    };
    let mut traits = quote!(impl __p::Positioned for #ident { type Position = #ty; });
    if let Some(field @ Field { member: parent, .. }) = marked(Marker::Parent) {
        let despawns = field.is(Marker::DespawnWithParent);
        // A field of the wrong type is then what the compiler points at.
        items.extend(quote_spanned! {field.ty.span()=>
            const DESPAWNS_WITH_PARENT: bool = #despawns;

            fn parent_id(&self) -> Option<__p::EntityId> {
                self.#parent
            }
            fn set_parent_id(&mut self, parent: Option<__p::EntityId>, pose: Option<__p::Transform3>) {
                self.#parent = parent;
                if let Some(pose) = pose {
                    self.#position = __p::Position::from_pose(pose);
                }
            }
        });
        traits.extend(quote!(impl __p::Rider for #ident {}));
    }
    (items, traits)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_parent_field_is_the_servers_and_is_public_with_a_position() {
        let error = |position: &str, parent: &str| {
            let source = format!(
                "struct Rider {{ #[net({position})] at: Vec2, #[net({parent})] on: Option<EntityId> }}"
            );
            expand(&syn::parse_str(&source).unwrap()).err().map(|error| error.to_string())
        };
        assert_eq!(error("position, predicted", "parent, despawn_with_parent"), None);
        for (position, parent, message) in [
            ("snap", "parent", "go together"),
            ("position, team_only", "parent", "go together"),
            ("position", "parent, server_only", "go together"),
            ("position", "parent, predicted", "only the server"),
            ("position", "parent, owner_writes", "only the server"),
            ("position", "despawn_with_parent", "goes on the parent field"),
            ("position, parent", "parent", "one parent"),
        ] {
            assert!(error(position, parent).unwrap().contains(message), "{position}; {parent}");
        }
    }
}
