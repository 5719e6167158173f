//! Tickwire's derive macros. Use them through the `tickwire` crate.

mod attributes;
mod data;
mod game;
mod kind;
mod record;
mod step;

use proc_macro::TokenStream;
use syn::{DeriveInput, Error, ItemFn, ItemImpl, parse_macro_input};

/// Makes a struct or an enum sendable and savable.
///
/// Fields take `#[net(step = 0.01)]`, `#[net(angle)]`, `#[net(min = 0, max = 1)]`, `#[net(limit = 40)]` and
/// `#[net(server_only)]`. `#[net(default_step = 0.01)]` is a `step` that a field holding the whole struct can override.
///
/// `#[net(was = "old")]` gives a field's or a variant's former name. `#[net(dropped = "old")]`, on a type or a variant, lets
/// the stored values of a member that it no longer has be lost. `#[net(unknown)]` marks the variant that a Rust client reads in
/// place of one that it lacks.
///
/// `#[net(default = 5)]` is a field's value where stored data has none. `#[net(migrate(1 = step))]`, on a struct or a variant,
/// converts the fields of older builds. `#[net(stored_as = "Old")]` keeps a renamed profile or effect under its old name.
///
/// A field that is not `Data` is `#[net(serde)]`, saved through serde, or `#[net(unsaved)]`. Neither is sent.
#[proc_macro_derive(Data, attributes(net))]
pub fn derive_data(input: TokenStream) -> TokenStream {
    let input = parse_macro_input!(input as DeriveInput);
    data::expand(&input, attributes::Derive::Data).unwrap_or_else(Error::into_compile_error).into()
}

/// Makes a struct a kind of entity.
///
/// Besides the attributes of `Data`, fields take `position`, `extent`, `rewind`, `owner_only`, `team_only`, `predicted`,
/// `owner_writes`, `in_step`, `snap`, `parent` and `despawn_with_parent`. The struct itself takes `#[net(was = "OldKind")]`.
#[proc_macro_derive(Replicate, attributes(net))]
pub fn derive_replicate(input: TokenStream) -> TokenStream {
    let input = parse_macro_input!(input as DeriveInput);
    kind::expand(&input).unwrap_or_else(Error::into_compile_error).into()
}

/// Goes above `impl Game`, or a client's `impl Contract`. It sets the associated types left out to `()`, and makes using
/// a kind that is not in `Kinds` a compile error.
#[proc_macro_attribute]
pub fn game(_arguments: TokenStream, input: TokenStream) -> TokenStream {
    game::expand(parse_macro_input!(input as ItemImpl)).into()
}

/// Marks a function as a step that pages predict with, once `tickwire-pages` has compiled its crate to WebAssembly. The function
/// itself is left as it is, for the game's `input` hook to call.
///
/// It takes `(entity: &mut Kind, input: &Input, seconds: f32)`, and may then take a reference to static data, such as a level,
/// which a page passes once. That is `Data`, or else `#[step(prepare = function)]` makes it from something that is. It may return
/// what it spawns: an `Option` or a `Vec` of a kind, or a tuple of those.
#[proc_macro_attribute]
pub fn step(arguments: TokenStream, input: TokenStream) -> TokenStream {
    step::expand(arguments.into(), &parse_macro_input!(input as ItemFn)).into()
}
