//! The code for the fields of one struct or variant.

use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Error, Result};

use crate::attributes::{Field, ItemAttributes, Saving};

pub struct Record<'a> {
    path: TokenStream,
    fields: &'a [Field],
    attributes: &'a ItemAttributes,
}

impl<'a> Record<'a> {
    pub fn new(path: TokenStream, fields: &'a [Field], attributes: &'a ItemAttributes) -> Result<Self> {
        attributes.check_names(fields.iter().map(|field| (&*field.name, &*field.was)))?;
        match attributes.steps.first() {
            Some((_, step)) if fields.is_empty() => {
                Err(Error::new(step.span(), "there are no fields here for a step to set"))
            }
            _ => Ok(Self { path, fields, attributes }),
        }
    }

    fn saved(&self) -> impl Iterator<Item = &Field> {
        self.fields.iter().filter(|field| field.saving != Saving::Not)
    }

    fn unsaved(&self) -> impl Iterator<Item = &Field> {
        self.fields.iter().filter(|field| field.saving == Saving::Not)
    }

    /// Binds each field.
    pub fn pattern(&self) -> TokenStream {
        let bound = self.fields.iter().map(|Field { member, binding, .. }| quote!(#member: #binding));
        let path = &self.path;
        quote!(#path { #(#bound),* })
    }

    pub fn zeroed(&self) -> TokenStream {
        let (members, blanks) =
            (self.fields.iter().map(|field| &field.member), self.fields.iter().map(Field::blank));
        let path = &self.path;
        quote!(#path { #(#members: #blanks),* })
    }

    /// The names whose stored values may be lost. To mark a field `unsaved` says so too.
    pub fn dropped(&self) -> TokenStream {
        let (unsaved, former) =
            (self.unsaved().map(|field| &field.name), self.unsaved().flat_map(|field| &field.was));
        let dropped = &self.attributes.dropped;
        quote!(__p::derive_support::names(&[#(#dropped,)* #(#unsaved,)* #(#former,)*]))
    }

    pub fn field_types(&self) -> TokenStream {
        let steps = self.attributes.steps.iter().map(|(number, step)| {
            let name = step.to_token_stream().to_string().replace(' ', "");
            quote_spanned!(step.span()=> __p::Step {
                number: #number,
                name: #name,
                types: || __p::derive_support::step_types(#step),
                run: |ty, reader, out| __p::derive_support::run_step((#name, #step), ty, reader, out),
            })
        });
        let version = (steps.len() > 0).then(|| quote!(__p::Field::version_marker(&[#(#steps),*])));
        let unsaved = self.unsaved().next().map(|_| quote!(__p::Field::unsaved_marker()));
        let markers = version.into_iter().chain(unsaved);
        let pushes = self.saved().map(|field| {
            let (name, was, ty) = (&field.name, &field.was, field.wire_type(&quote!(spec)));
            let described = quote!(__p::derive_support::renamed_field(#name, &[#(#was),*], #ty));
            field.if_included(&quote!(spec.form), quote!(fields.push(#described);))
        });
        quote!({
            let mut fields = Vec::new();
            #(if spec.form == __p::Form::Saved { fields.push(#markers); })*
            #(#pushes)*
            fields
        })
    }

    /// Calls `encode` or `capture` on each bound field.
    pub fn each_field(&self, method: &TokenStream) -> TokenStream {
        let call = |field @ Field { binding, ty, .. }: &Field| {
            let call = if field.saving == Saving::ThroughSerde {
                let out = if method.to_string() == "capture" { quote!(&mut out.plain) } else { quote!(out) };
                let encode = quote_spanned!(ty.span()=> __p::derive_support::encode_serde::<#ty>);
                quote!(#encode(#binding, #out);)
            } else {
                let form = field.form(&quote!(form));
                let method = quote_spanned!(ty.span()=> <#ty as __p::Data>::#method);
                quote!(#method(#binding, #form, out);)
            };
            field.if_included(&quote!(form), call)
        };
        self.saved().map(call).collect()
    }

    /// Reads the `stored` fields over the bound ones, and gives its default to each that has one and was not stored.
    pub fn read_over(&self, stored: &TokenStream) -> TokenStream {
        let (mut flags, mut defaults, mut arms) = (vec![], vec![], vec![]);
        for Field { name, binding, ty: field_type, saving, default, .. } in self.saved() {
            let read = match saving {
                Saving::ThroughSerde => {
                    quote!(__p::derive_support::decode_serde(ty, reader).map(|value| *#binding = value))
                }
                _ => quote!(<#field_type as __p::Data>::decode_over(#binding, ty, reader)),
            };
            let Some(default) = default else {
                arms.push(quote!(#name => #read,));
                continue;
            };
            let found = format_ident!("found_{binding}");
            arms.push(quote!(#name => { #found = true; #read }));
            defaults.push(quote!(if !#found { *#binding = #default; }));
            flags.push(found);
        }
        let read_fields =
            if self.attributes.steps.is_empty() { quote!(read_fields) } else { quote!(read_migrated_fields) };
        quote!({
            #(let mut #flags = false;)*
            let read = __p::derive_support::#read_fields(#stored, reader, |name, ty, reader| {
                match name { #(#arms)* _ => ty.skip(reader) }
            });
            #(#defaults)*
            read
        })
    }
}
