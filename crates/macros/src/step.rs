//! Exports a step from its crate's WebAssembly module.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::ext::IdentExt;
use syn::parse::Parser;
use syn::spanned::Spanned;
use syn::{Error, Expr, FnArg, ItemFn, Result, Type};

use crate::attributes::scoped;

const SHAPE: &str = "a step is `fn(entity: &mut Kind, input: &Input, seconds: f32)`, with no generics, and may also take a \
                     reference to its static data";

/// The function is kept even after an error, so that its callers raise no more.
pub fn expand(arguments: TokenStream, function: &ItemFn) -> TokenStream {
    let export = export(arguments, function).unwrap_or_else(Error::into_compile_error);
    quote!(#function #export)
}

fn export(arguments: TokenStream, function: &ItemFn) -> Result<TokenStream> {
    let mut prepare: Option<Expr> = None;
    let parser = syn::meta::parser(|meta| {
        if !meta.path.is_ident("prepare") {
            return Err(meta.error("`step` takes only `prepare = function`"));
        }
        prepare = Some(meta.value()?.parse()?);
        Ok(())
    });
    parser.parse2(arguments)?;

    let signature = &function.sig;
    let misshapen = || Error::new(signature.ident.span(), SHAPE);
    let type_of = |argument: &FnArg| match argument {
        FnArg::Typed(typed) => Ok((*typed.ty).clone()),
        FnArg::Receiver(_) => Err(misshapen()),
    };
    let types = signature.inputs.iter().map(type_of).collect::<Result<Vec<_>>>()?;
    let is_plain = signature.generics.params.is_empty() && signature.asyncness.is_none();
    let (entity, input, data) = match &types[..] {
        [Type::Reference(entity), input, _] if is_plain => (&entity.elem, input, None),
        [Type::Reference(entity), input, _, Type::Reference(data)] if is_plain => {
            (&entity.elem, input, Some(&*data.elem))
        }
        _ => return Err(misshapen()),
    };
    let (input, borrow) = match input {
        Type::Reference(input) => (&*input.elem, quote!(&)),
        input => (input, quote!()),
    };
    let prepare = match (prepare, data) {
        (Some(prepare), Some(_)) => quote!(#prepare),
        (Some(prepare), None) => {
            return Err(Error::new(prepare.span(), "this step has no fourth argument, for static data"));
        }
        (None, Some(Type::Slice(slice))) => {
            let item = &slice.elem;
            quote!(|data: Vec<#item>| data)
        }
        (None, Some(data)) => quote!(|data: #data| data),
        (None, None) => quote!(|(): ()| ()),
    };
    let (ident, data) = (&signature.ident, data.map(|_| quote!(__data)));
    let name = format!("step:{}", ident.unraw());
    let serve = quote_spanned!(ident.span()=> step_module::serve);
    // Other targets check it too, so that a mistake shows in the ordinary build.
    Ok(scoped(quote! {
        #[cfg_attr(target_family = "wasm", unsafe(export_name = #name))]
        extern "C" fn __export(__call: u32, __length: usize, __seconds: f32) -> *mut u8 {
            __p::#serve(
                (__call, __length, __seconds),
                #prepare,
                |__entity: &mut #entity, __input: #input, __seconds, __data| {
                    #ident(__entity, #borrow __input, __seconds, #data)
                },
            )
        }
    }))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_function_that_cannot_be_a_step_is_refused_with_the_shape_that_one_has() {
        let error = |arguments: &str, source: &str| {
            export(arguments.parse().unwrap(), &syn::parse_str(source).unwrap()).unwrap_err().to_string()
        };
        for source in [
            "fn walk(runner: &mut Runner, stick: &Stick) {}",
            "fn walk(&mut self, stick: &Stick, seconds: f32) {}",
            "fn walk<K>(runner: &mut K, stick: &Stick, seconds: f32) {}",
            "fn walk(runner: &mut Runner, stick: &Stick, seconds: f32, level: Level) {}",
        ] {
            assert_eq!(error("", source), SHAPE, "{source}");
        }
        let walk = "fn walk(runner: &mut Runner, stick: &Stick, seconds: f32) {}";
        assert!(error("prepare = Level::new", walk).contains("no fourth argument"));
        assert!(error("level = Level", walk).contains("takes only"));
    }
}
