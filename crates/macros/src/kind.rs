use proc_macro2::TokenStream;
use quote::quote;
use syn::ext::IdentExt;
use syn::{DataStruct, DeriveInput, Error, Fields, Result};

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
    });
    let data = data::expand(input, Derive::Replicate)?;
    Ok(quote!(#data #kind))
}

fn check(fields: &[Field]) -> Result<()> {
    let marked = |marker| fields.iter().filter(move |field| field.is(marker));
    let no_position = marked(Marker::Position).next().is_none();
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
        let [position, predicted, owner_writes, in_step, snap] =
            [Marker::Position, Marker::Predicted, Marker::OwnerWrites, Marker::InStep, Marker::Snap]
                .map(|marker| self.field.is(marker));
        quote!(__p::KindField {
            name: #name.to_owned(),
            flags: __p::Flags::default()
                .with(__p::Flags::POSITION, #position)
                .with(__p::Flags::PREDICTED, #predicted)
                .with(__p::Flags::OWNER_WRITES, #owner_writes)
                .with(__p::Flags::IN_STEP, #in_step || <#ty as __p::Data>::IN_STEP)
                .with(__p::Flags::SNAP, #snap),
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
