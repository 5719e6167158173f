use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{DataEnum, DeriveInput, Error, Fields, Result, parse_quote};

use crate::attributes::{Context, Field, Mark, scoped};

/// The bodies of `Data`'s methods.
struct Bodies {
    ty: TokenStream,
    zeroed: TokenStream,
    encode: TokenStream,
    decode: TokenStream,
    capture: TokenStream,
}

pub fn expand(input: &DeriveInput, context: Context) -> Result<TokenStream> {
    let ident = &input.ident;
    let name = ident.unraw().to_string();
    let mut key = false;
    let Bodies { ty, zeroed, encode, decode, capture } = match &input.data {
        syn::Data::Struct(data) => match (&data.fields, &Field::all(&data.fields, context)?[..]) {
            (Fields::Unnamed(_), [field]) if !field.is(Mark::ServerOnly) => newtype(field),
            (_, fields) => record(&name, fields),
        },
        syn::Data::Enum(data) => {
            key = data.variants.iter().all(|variant| variant.fields.is_empty());
            choice(&name, data)?
        }
        syn::Data::Union(_) => return Err(Error::new(ident.span(), "a union cannot be sent or saved")),
    };
    let mut in_step = false;
    for attribute in input.attrs.iter().filter(|attribute| attribute.path().is_ident("net")) {
        attribute.parse_nested_meta(|meta| {
            in_step = meta.path.is_ident("in_step");
            if in_step {
                Ok(())
            } else {
                Err(meta.error("a type takes only `in_step`; the rest go on fields"))
            }
        })?;
    }
    let mut generics = input.generics.clone();
    generics.type_params_mut().for_each(|parameter| parameter.bounds.push(parse_quote!(__p::Data)));
    let (parameters, arguments, bounds) = generics.split_for_impl();
    // The binder defers the bound, so that an enum without `Ord` is simply not a key.
    let key = (key && input.generics.params.is_empty())
        .then(|| quote!(impl __p::Key for #ident where for<'a> #ident: Ord {}));
    Ok(scoped(quote! {
        impl #parameters __p::Data for #ident #arguments #bounds {
            const IN_STEP: bool = #in_step;

            fn ty(shape: __p::Shape) -> __p::Type {
                let shape = shape.inside(#name);
                #ty
            }
            fn blank() -> Self {
                use __p::derive_support::{Probe, WithDefault, WithoutDefault};
                (&Probe::<Self>(::core::marker::PhantomData)).default_value().unwrap_or_else(|| #zeroed)
            }
            #[inline]
            fn encode(&self, form: __p::Form, out: &mut Vec<u8>) {
                #encode
            }
            fn decode(ty: &__p::Type, reader: &mut __p::Reader<'_>) -> Result<Self, __p::DecodeError> {
                #decode
            }
            #[inline]
            fn capture(&self, form: __p::Form, out: &mut __p::Capture) {
                #capture
            }
        }
        #key
    }))
}

/// A struct with one unnamed field travels as that field.
fn newtype(field: &Field) -> Bodies {
    let form = field.form(&quote!(form));
    Bodies {
        ty: field.wire_type(&quote!(shape)),
        zeroed: quote!(Self(__p::Data::blank())),
        encode: quote!(__p::Data::encode(&self.0, #form, out)),
        decode: quote!(__p::Data::decode(ty, reader).map(Self)),
        capture: quote!(__p::Data::capture(&self.0, #form, out)),
    }
}

fn record(name: &str, fields: &[Field]) -> Bodies {
    let types = field_types(fields);
    let pattern = pattern(&quote!(Self), fields);
    let (encode, capture) = (each_field(fields, &quote!(encode)), each_field(fields, &quote!(capture)));
    let read = read_field(fields);
    Bodies {
        ty: quote!(__p::Type::Struct { name: #name.to_owned(), fields: #types }),
        zeroed: zeroed(&quote!(Self), fields),
        encode: quote!(let #pattern = self; #encode),
        decode: quote! {
            let mut value = <Self as __p::Data>::blank();
            let #pattern = &mut value;
            let fields = __p::derive_support::struct_fields(ty)?;
            __p::derive_support::read_fields(fields, reader, |name, ty, reader| #read)?;
            Ok(value)
        },
        capture: quote!(let #pattern = self; #capture),
    }
}

fn choice(name: &str, data: &DataEnum) -> Result<Bodies> {
    let (mut types, mut blanks, mut encodes, mut decodes) = (vec![], vec![], vec![], vec![]);
    for (index, variant) in (0u64..).zip(&data.variants) {
        let fields = Field::all(&variant.fields, Context::Data)?;
        if let Some(field) = fields.iter().find(|field| field.name == "type") {
            return Err(
                field.error("clients keep the variant's name in `type`, so a field cannot have that name")
            );
        }
        let ident = &variant.ident;
        let (variant_name, path) = (ident.unraw().to_string(), quote!(Self::#ident));
        let (field_types, pattern, zeroed) =
            (field_types(&fields), pattern(&path, &fields), zeroed(&path, &fields));
        let (encode, read) = (each_field(&fields, &quote!(encode)), read_field(&fields));
        types.push(quote!(__p::Variant { name: #variant_name.to_owned(), fields: #field_types }));
        encodes.push(quote!(#pattern => { __p::Put::put_uint(out, #index); #encode }));
        decodes.push(quote!(#variant_name => {
            let mut value = #zeroed;
            if let #pattern = &mut value {
                __p::derive_support::read_fields(&variant.fields, reader, |name, ty, reader| #read)
                    .map_err(|error| error.within(#variant_name))?;
            }
            Ok(value)
        }));
        blanks.push(zeroed);
    }
    let zeroed = blanks.into_iter().next();
    Ok(Bodies {
        ty: quote!(__p::Type::Enum { name: #name.to_owned(), variants: vec![#(#types),*] }),
        zeroed: zeroed.ok_or_else(|| Error::new(data.enum_token.span(), "an enum needs a variant"))?,
        encode: quote!(match self { #(#encodes)* }),
        decode: quote! {
            let variant = __p::derive_support::read_variant(ty, reader)?;
            match variant.name.as_str() {
                #(#decodes)*
                _ => __p::derive_support::skip_variant(#name, variant, reader).map(|()| __p::Data::blank()),
            }
        },
        capture: quote!(__p::Data::encode(self, form, &mut out.plain)),
    })
}

pub fn pattern(path: &TokenStream, fields: &[Field]) -> TokenStream {
    let bound = fields.iter().map(|Field { member, binding, .. }| quote!(#member: #binding));
    quote!(#path { #(#bound),* })
}

fn zeroed(path: &TokenStream, fields: &[Field]) -> TokenStream {
    let blanks = fields.iter().map(|Field { member, ty, .. }| quote!(#member: <#ty as __p::Data>::blank()));
    quote!(#path { #(#blanks),* })
}

fn field_types(fields: &[Field]) -> TokenStream {
    let pushes = fields.iter().map(|field| {
        let (name, ty) = (&field.name, field.wire_type(&quote!(shape)));
        field.if_included(&quote!(shape.form), quote!(fields.push(__p::derive_support::field(#name, #ty));))
    });
    quote!({ let mut fields = Vec::new(); #(#pushes)* fields })
}

/// Calls `encode` or `capture` on each bound field.
fn each_field(fields: &[Field], method: &TokenStream) -> TokenStream {
    let call = |field @ Field { binding, ty, .. }: &Field| {
        let form = field.form(&quote!(form));
        let method = quote_spanned!(ty.span()=> <#ty as __p::Data>::#method);
        field.if_included(&quote!(form), quote!(#method(#binding, #form, out);))
    };
    fields.iter().map(call).collect()
}

/// Reads into the bound field called `name`.
pub fn read_field(fields: &[Field]) -> TokenStream {
    let arms = fields.iter().map(|Field { name, binding, ty: field_type, .. }| {
        quote!(#name => <#field_type as __p::Data>::decode(ty, reader).map(|value| *#binding = value),)
    });
    quote!(match name { #(#arms)* _ => ty.skip(reader) })
}
