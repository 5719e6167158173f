use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::{Error, ImplItem, ImplItemType, ItemImpl, Type, TypeGroup, TypeParen, parse_quote};

use crate::attributes::scoped;

const TYPES: [&str; 15] = [
    "Kinds",
    "State",
    "Options",
    "Input",
    "Command",
    "EntityCommand",
    "Request",
    "Reply",
    "Call",
    "Event",
    "Profile",
    "Effect",
    "Params",
    "Arrival",
    "Wanted",
];

/// Moves the associated types into an `impl Contract`, and leaves the hooks where they are.
pub fn expand(mut block: ItemImpl) -> TokenStream {
    let mut aliases = Vec::new();
    block.items.retain(|item| match item {
        ImplItem::Type(alias) if TYPES.iter().any(|name| alias.ident == name) => {
            aliases.push(alias.clone());
            false
        }
        _ => true,
    });
    // This macro runs before `#[cfg]` does, so each default is conditional on none of the given types being compiled.
    let defaults = TYPES.map(|name| {
        let given = aliases.iter().filter(|alias| alias.ident == name).map(condition);
        let name = format_ident!("{name}");
        quote!(#[cfg(not(any(#(#given),*)))] type #name = ();)
    });
    let has_impls =
        aliases.iter().filter(|alias| alias.ident == "Kinds").map(|alias| has_impls(&block, alias));
    let game = &block.self_ty;
    let (parameters, _, bounds) = block.generics.split_for_impl();
    let contract = scoped(quote! {
        impl #parameters __p::Contract for #game #bounds {
            #(#aliases)*
            #(#defaults)*
        }
        #(#has_impls)*
    });
    let implemented = block.trait_.as_ref().and_then(|(path, _)| path.segments.last());
    if implemented.is_some_and(|segment| segment.ident == "Contract") {
        contract
    } else {
        let unclaimed = require_unclaimed(&block, &aliases);
        quote!(#contract #block #unclaimed)
    }
}

/// A compile error for a game whose players carry something in and have a profile, and that would drop what is not claimed.
fn require_unclaimed(block: &ItemImpl, aliases: &[ImplItemType]) -> TokenStream {
    if block.items.iter().any(|item| matches!(item, ImplItem::Fn(hook) if hook.sig.ident == "unclaimed")) {
        return TokenStream::new();
    }
    let is_unit = |ty: &Type| matches!(ty, Type::Tuple(tuple) if tuple.elems.is_empty());
    let given =
        |name: &'static str| aliases.iter().filter(move |alias| alias.ident == name && !is_unit(&alias.ty));
    let profiles: Vec<_> = given("Profile").map(condition).collect();
    let message = "a game with an `Arrival` and a `Profile` must say what becomes of an arrival that no room takes: \
        add `fn unclaimed(arrival: Self::Arrival, profile: &mut Self::Profile)`, and put it back in the profile there";
    let error = |arrival: &ImplItemType| {
        let (condition, error) =
            (condition(arrival), Error::new_spanned(arrival, message).into_compile_error());
        quote!(#[cfg(all(#condition, any(#(#profiles),*)))] #error)
    };
    given("Arrival").map(error).collect()
}

/// The `cfg` predicate under which an associated type exists.
fn condition(alias: &ImplItemType) -> TokenStream {
    let cfgs = alias.attrs.iter().filter(|attribute| attribute.path().is_ident("cfg"));
    let predicates = cfgs.filter_map(|attribute| attribute.meta.require_list().ok()).map(|list| &list.tokens);
    quote!(all(#(#predicates),*))
}

/// An `impl Has` for each kind in one form of `type Kinds`.
fn has_impls(block: &ItemImpl, alias: &ImplItemType) -> TokenStream {
    let (game, condition) = (&block.self_ty, condition(alias));
    let mut kinds = &alias.ty;
    while let Type::Group(TypeGroup { elem, .. }) | Type::Paren(TypeParen { elem, .. }) = kinds {
        kinds = elem;
    }
    let mut generics = block.generics.clone();
    // The room's state is kind 0.
    let indexes: Vec<_> = if let Type::Tuple(tuple) = kinds {
        tuple.elems.iter().zip(1usize..).map(|(kind, index)| (quote!(#kind), quote!(#index))).collect()
    } else {
        // A macro cannot expand a type alias, so a constant looks up each kind's index by its name.
        generics.params.push(parse_quote!(AnyKind: __p::Kind));
        let names = quote!(<<Self as __p::Contract>::Kinds as __p::Kinds>::NAMES);
        vec![(quote!(AnyKind), quote!(__p::derive_support::kind_index(#names, AnyKind::NAME)))]
    };
    let (parameters, _, bounds) = generics.split_for_impl();
    let has_impl = |(kind, index): &(TokenStream, TokenStream)| {
        quote! {
            #[cfg(#condition)]
            impl #parameters __p::Has<#kind> for #game #bounds { const INDEX: usize = #index; }
        }
    };
    indexes.iter().map(has_impl).collect()
}
