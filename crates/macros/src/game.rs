use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::{ImplItem, ItemImpl, Type, parse_quote};

use crate::attributes::scoped;

const TYPES: [&str; 10] =
    ["Kinds", "State", "Options", "Input", "Command", "EntityCommand", "Request", "Reply", "Call", "Event"];

/// Moves the associated types into an `impl Contract`, and leaves the hooks where they are.
pub fn expand(mut block: ItemImpl) -> TokenStream {
    let mut take = |name: &str| {
        let named = |item: &ImplItem| matches!(item, ImplItem::Type(alias) if alias.ident == name);
        match block.items.iter().position(named).map(|index| block.items.remove(index)) {
            Some(ImplItem::Type(alias)) => alias.ty,
            _ => parse_quote!(()),
        }
    };
    let mut types = TYPES.map(&mut take);
    let kinds: Vec<Type> = match &types[0] {
        Type::Tuple(tuple) => tuple.elems.iter().cloned().collect(),
        Type::Paren(alone) => vec![(*alone.elem).clone()],
        alone => vec![alone.clone()],
    };
    types[0] = parse_quote!((#(#kinds,)*));
    let names = TYPES.map(|name| format_ident!("{name}"));
    let game = &block.self_ty;
    let (parameters, _, bounds) = block.generics.split_for_impl();
    // The room's state is kind 0.
    let memberships = kinds.iter().zip(1usize..).map(|(kind, index)| {
        quote!(impl #parameters __p::Has<#kind> for #game #bounds { const INDEX: usize = #index; })
    });
    let contract = scoped(quote! {
        impl #parameters __p::Contract for #game #bounds {
            #(type #names = #types;)*
        }
        #(#memberships)*
    });
    let implemented = block.trait_.as_ref().and_then(|(_, path, _)| path.segments.last());
    if implemented.is_some_and(|segment| segment.ident == "Contract") {
        contract
    } else {
        quote!(#contract #block)
    }
}
