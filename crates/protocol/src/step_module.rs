//! The inside of a step's WebAssembly module. `#[step]` exports one function that calls [`serve`], and the TypeScript client's
//! `steps.ts` is the other side.
//!
//! The module imports nothing. Each call returns the address of one buffer, which holds a length of four bytes and then that
//! many bytes. Values are in the exact wire form, and the module says what their types are, so a page needs no bindings for it.
//! An instance runs one step, and is of no use after a panic.

use std::cell::Cell;
use std::panic;

use crate::{Data, Form, Kind, Put, Reader, Type, TypeSpec};

/// Gives the types of the entity, the input and the static data.
const DESCRIBE: u32 = 0;
/// Makes room for `length` bytes, which the page then writes.
const RESERVE: u32 = 1;
/// Takes the static data.
const PREPARE: u32 = 2;
/// Takes an entity and an input. Gives the entity, and then the name, type and value of each spawn.
const RUN: u32 = 3;
// Any other call gives the message of the panic, if there has been one.

const HEAD: usize = 4;

/// Only what clients send has a limit.
const SPEC: TypeSpec = {
    let mut spec = TypeSpec::EXACT;
    spec.limit = u32::MAX as u64;
    spec
};

type Prepared = Box<dyn FnMut(&mut Reader<'_>, f32, &mut Vec<u8>)>;

// Each is taken out while it is used, so a panic leaves nothing borrowed.
thread_local! {
    static BUFFER: Cell<Vec<u8>> = const { Cell::new(Vec::new()) };
    static PREPARED: Cell<Option<Prepared>> = const { Cell::new(None) };
}

/// What a step can return.
#[diagnostic::on_unimplemented(
    message = "a step cannot return `{Self}`",
    note = "it returns nothing, or the entities that it spawns: an `Option` or a `Vec` of a kind, or a tuple of those"
)]
pub trait Spawns {
    fn write(self, out: &mut Vec<u8>);
}

impl<K: Kind> Spawns for Option<K> {
    fn write(self, out: &mut Vec<u8>) {
        if let Some(spawn) = self {
            out.put_str(K::NAME);
            K::ty(SPEC).write(out);
            spawn.encode(Form::Exact, out);
        }
    }
}

impl<K: Kind> Spawns for Vec<K> {
    fn write(self, out: &mut Vec<u8>) {
        self.into_iter().for_each(|spawn| Some(spawn).write(out));
    }
}

macro_rules! tuples {
    ($(($($item:ident $index:tt),*))*) => {$(
        impl<$($item: Spawns),*> Spawns for ($($item,)*) {
            fn write(self, _out: &mut Vec<u8>) {
                $(self.$index.write(_out);)*
            }
        }
    )*};
}

tuples!(() (A 0, B 1) (A 0, B 1, C 2) (A 0, B 1, C 2, D 3));

/// Answers one call from the page.
pub fn serve<K: Kind, I: Data, Given: Data, Static: 'static, S: Spawns + 'static>(
    (call, length, seconds): (u32, usize, f32),
    prepare: fn(Given) -> Static,
    step: fn(&mut K, I, f32, &mut Static) -> S,
) -> *mut u8 {
    let given = BUFFER.take();
    let reader = &mut Reader::new(given.get(HEAD..).unwrap_or_default());
    let mut out = vec![0; HEAD];
    match call {
        DESCRIBE => {
            panic::set_hook(Box::new(|panic| BUFFER.set(panic.to_string().into_bytes())));
            [K::ty(SPEC), I::ty(SPEC), Given::ty(SPEC)].iter().for_each(|ty| ty.write(&mut out));
        }
        RESERVE => out.resize(HEAD + length, 0),
        PREPARE => {
            let mut data = prepare(read(&Given::ty(SPEC), reader));
            let types = (K::ty(SPEC), I::ty(SPEC));
            PREPARED.set(Some(Box::new(move |reader, seconds, out| {
                let mut entity: K = read(&types.0, reader);
                let spawns = step(&mut entity, read(&types.1, reader), seconds, &mut data);
                entity.encode(Form::Exact, out);
                spawns.write(out);
            })));
        }
        RUN => {
            let mut prepared = PREPARED.take();
            prepared.iter_mut().for_each(|run| run(reader, seconds, &mut out));
            PREPARED.set(prepared);
        }
        _ => out.extend_from_slice(&given),
    }
    publish(out)
}

fn read<T: Data>(ty: &Type, reader: &mut Reader<'_>) -> T {
    T::decode(ty, reader).unwrap_or_else(|error| panic!("{error}"))
}

fn publish(mut buffer: Vec<u8>) -> *mut u8 {
    let length = (buffer.len() - HEAD) as u32;
    buffer[..HEAD].copy_from_slice(&length.to_le_bytes());
    let address = buffer.as_mut_ptr();
    BUFFER.set(buffer);
    address
}
