use proc_macro2::TokenStream;
use quote::quote;
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{DataEnum, DeriveInput, Error, Fields, Result, parse_quote};

use crate::attributes::{Derive, Field, ItemAttributes, Marker, names, scoped};
use crate::record::Record;

/// The bodies of `Data`'s methods.
struct Bodies {
    ty: TokenStream,
    zeroed: TokenStream,
    encode: TokenStream,
    decode: TokenStream,
    decode_over: TokenStream,
    capture: TokenStream,
}

pub fn expand(input: &DeriveInput, derive: Derive) -> Result<TokenStream> {
    let ident = &input.ident;
    let name = ident.unraw().to_string();
    let (mut key, mut has_fields) = (false, false);
    let outer = ItemAttributes::of_type(input, derive)?;
    let Bodies { ty, zeroed, encode, decode, decode_over, capture } = match &input.data {
        syn::Data::Struct(data) => match (&data.fields, &Field::all(&data.fields, derive)?[..]) {
            (Fields::Unnamed(_), [field]) if !field.is(Marker::ServerOnly) => newtype_bodies(field, &outer)?,
            (_, fields) => {
                has_fields = true;
                struct_bodies(&name, &Record::new(quote!(Self), fields, &outer)?)
            }
        },
        syn::Data::Enum(data) => {
            key = data.variants.iter().all(|variant| variant.fields.is_empty());
            enum_bodies(&name, data, &outer)?
        }
        syn::Data::Union(_) => return Err(Error::new(ident.span(), "a union cannot be sent or saved")),
    };
    let in_step = outer.in_step;
    let mut generics = input.generics.clone();
    generics.type_params_mut().for_each(|parameter| parameter.bounds.push(parse_quote!(__p::Data)));
    let (parameters, arguments, bounds) = generics.split_for_impl();
    // `for<'a>` delays the check of the bound until a use as a key, so an enum without `Ord` still compiles.
    let key = (key && input.generics.params.is_empty())
        .then(|| quote!(impl __p::Key for #ident where for<'a> #ident: Ord {}));
    let step_fields = has_fields
        .then(|| quote!(impl #parameters __p::derive_support::StepFields for #ident #arguments #bounds {}));
    let stored_as = outer.stored_as.iter();
    Ok(scoped(quote! {
        impl #parameters __p::Data for #ident #arguments #bounds {
            const IN_STEP: bool = #in_step;
            #(const STORED_AS: Option<&'static str> = Some(#stored_as);)*

            fn ty(spec: __p::TypeSpec) -> __p::Type {
                let spec = spec.inside(#name);
                #ty
            }
            fn blank() -> Self {
                use __p::derive_support::{DefaultOf, WithDefault, WithoutDefault};
                (&DefaultOf::<Self>(::core::marker::PhantomData)).default_value().unwrap_or_else(|| #zeroed)
            }
            #[inline]
            fn encode(&self, form: __p::Form, out: &mut Vec<u8>) {
                #encode
            }
            fn decode(ty: &__p::Type, reader: &mut __p::Reader<'_>) -> Result<Self, __p::DecodeError> {
                #decode
            }
            fn decode_over(&mut self, ty: &__p::Type, reader: &mut __p::Reader<'_>) -> Result<(), __p::DecodeError> {
                #decode_over
            }
            #[inline]
            fn capture(&self, form: __p::Form, out: &mut __p::Capture) {
                #capture
            }
        }
        #key
        #step_fields
    }))
}

/// A struct with one unnamed field travels as that field.
fn newtype_bodies(field: &Field, outer: &ItemAttributes) -> Result<Bodies> {
    if let Some(name) = outer.dropped.first().or(field.was.first()) {
        let message = "a struct with one unnamed field is stored as that field, so `was` and `dropped` would do nothing \
                       here; put them on the type inside, or give the field a name";
        return Err(Error::new(name.span(), message));
    }
    if !outer.steps.is_empty() || field.default.is_some() {
        let message = "a struct with one unnamed field is stored as that field, so `migrate` and `default` would do \
                       nothing here; put them where the struct is used, or give the field a name";
        return Err(field.error(message));
    }
    let form = field.form(&quote!(form));
    Ok(Bodies {
        ty: field.wire_type(&quote!(spec)),
        zeroed: quote!(Self(__p::Data::blank())),
        encode: quote!(__p::Data::encode(&self.0, #form, out)),
        decode: quote!(__p::Data::decode(ty, reader).map(Self)),
        decode_over: quote!(__p::Data::decode_over(&mut self.0, ty, reader)),
        capture: quote!(__p::Data::capture(&self.0, #form, out)),
    })
}

fn struct_bodies(name: &str, record: &Record<'_>) -> Bodies {
    let (types, dropped, pattern) = (record.field_types(), record.dropped(), record.pattern());
    let (encode, capture) = (record.each_field(&quote!(encode)), record.each_field(&quote!(capture)));
    let read = record.read_over(&quote!(__p::derive_support::struct_fields(ty)?));
    Bodies {
        ty: quote!(__p::Type::Struct { name: #name.to_owned(), fields: #types, dropped: #dropped }),
        zeroed: record.zeroed(),
        encode: quote!(let #pattern = self; #encode),
        decode: quote!(__p::derive_support::decode_over_blank(ty, reader)),
        decode_over: quote!(let #pattern = self; #read),
        capture: quote!(let #pattern = self; #capture),
    }
}

fn enum_bodies(name: &str, data: &DataEnum, outer: &ItemAttributes) -> Result<Bodies> {
    if let Some((_, step)) = outer.steps.first() {
        return Err(Error::new(
            step.span(),
            "`migrate` goes on a variant, or on the struct that holds the enum",
        ));
    }
    let (mut types, mut blanks, mut encodes, mut decodes) = (vec![], vec![], vec![], vec![]);
    let (mut members, mut fallback) = (vec![], None);
    for (index, variant) in (0u64..).zip(&data.variants) {
        let fields = Field::all(&variant.fields, Derive::Data)?;
        if let Some(field) = fields.iter().find(|field| field.name == "type") {
            return Err(
                field.error("clients keep the variant's name in `type`, so a field cannot have that name")
            );
        }
        let own =
            ItemAttributes::read(&variant.attrs, "a variant", &["was", "dropped", "migrate", "unknown"])?;
        let ident = &variant.ident;
        let (variant_name, path) = (ident.unraw().to_string(), quote!(Self::#ident));
        let record = Record::new(path.clone(), &fields, &own)?;
        let (field_types, pattern, zeroed) = (record.field_types(), record.pattern(), record.zeroed());
        if own.unknown && fallback.replace(zeroed.clone()).is_some() {
            return Err(Error::new(ident.span(), "an enum has one `unknown` variant"));
        }
        let (encode, read) = (record.each_field(&quote!(encode)), record.read_over(&quote!(&variant.fields)));
        let (was, dropped) = (names(&own.was), record.dropped());
        types.push(quote!(__p::Variant { name: #variant_name.to_owned(), fields: #field_types, was: #was, dropped: #dropped }));
        encodes.push(quote!(#pattern => { __p::Put::put_uint(out, #index); #encode }));
        decodes.push(quote!(#variant_name => {
            if !matches!(self, #path { .. }) {
                *self = #zeroed;
            }
            if let #pattern = self {
                let read = #read;
                read.map_err(|error| error.within(#variant_name))?;
            }
            Ok(())
        }));
        blanks.push(zeroed);
        members.push((variant_name, own.was));
    }
    outer.check_names(members.iter().map(|(name, was)| (&**name, &**was)))?;
    let (zeroed, dropped) = (blanks.into_iter().next(), names(&outer.dropped));
    let fallback = fallback.map_or(quote!(None), |variant| quote!(Some(#variant)));
    Ok(Bodies {
        ty: quote!(__p::Type::Enum { name: #name.to_owned(), variants: vec![#(#types),*], dropped: #dropped }),
        zeroed: zeroed.ok_or_else(|| Error::new(data.enum_token.span(), "an enum needs a variant"))?,
        encode: quote!(match self { #(#encodes)* }),
        decode: quote!(__p::derive_support::decode_over_blank(ty, reader)),
        decode_over: quote! {
            let variant = __p::derive_support::read_variant(ty, reader)?;
            match variant.name.as_str() {
                #(#decodes)*
                _ => __p::derive_support::unknown_variant(#name, (ty, variant), #fallback, reader)
                    .map(|value| *self = value),
            }
        },
        capture: quote!(__p::Data::encode(self, form, &mut out.plain)),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_newtype_refuses_the_names_that_it_could_not_match() {
        let error = |source: &str| expand(&syn::parse_str(source).unwrap(), Derive::Data).err();
        for source in
            [r#"#[net(dropped = "old")] struct Gold(u32);"#, r#"struct Gold(#[net(was = "old")] u32);"#]
        {
            assert!(error(source).unwrap().to_string().contains("would do nothing"), "{source}");
        }
        assert!(error(r#"#[net(dropped = "2")] struct Pair(#[net(was = "old")] u32, u32);"#).is_none());
    }
}
