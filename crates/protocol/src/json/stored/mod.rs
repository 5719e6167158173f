//! Values as the JSON that stores keep: profiles, effects, parameters and arrivals. `docs/new-builds.md` gives the forms.
//!
//! It means the same after a database has reordered its keys and respelt its numbers, as Postgres does with `jsonb`. What that
//! cannot hold is written as text: NaN, the infinities, negative zero, and NUL.

mod reading;
mod stored_type;
mod writing;

use std::any::{TypeId, type_name};
use std::borrow::Cow;
use std::cell::RefCell;
use std::rc::Rc;

use rustc_hash::FxHashMap;
use serde_json::Value;

pub use self::stored_type::StoredType;
use crate::{Data, DecodeError, Form, Reader, Type, TypeSpec};

/// The key of a variant's name.
const VARIANT: &str = "type";
/// The key of the number of the last `migrate` step.
const VERSION: &str = "$version";
/// The only key of a `Some` that holds an option.
const SOME: &str = "$some";
/// The only key of a value saved through serde, whose bytes are in base 64.
const SERDE: &str = "$serde";

/// A code point that Unicode leaves to programs. It and then `0` stand for NUL, and two of it for itself.
const ESCAPE: char = '\u{FDD0}';

/// A type's descriptions, which are slow to make.
struct Described {
    saved: Type,
    /// Of the bytes that [`reading`] makes.
    sparse: Type,
}

fn described<T: Data>() -> Rc<Described> {
    thread_local!(static KNOWN: RefCell<FxHashMap<TypeId, Rc<Described>>> = RefCell::default());
    KNOWN.with_borrow_mut(|known| {
        let describe = || {
            let saved = T::ty(TypeSpec::SAVED);
            Rc::new(Described { sparse: reading::sparse(&saved), saved })
        };
        known.entry(TypeId::of::<T>()).or_insert_with(describe).clone()
    })
}

/// A value as it is stored: exact, and with its server-only fields.
pub fn to_stored<T: Data>(value: &T) -> String {
    let mut bytes = Vec::with_capacity(256);
    value.encode(Form::Saved, &mut bytes);
    writing::text(&described::<T>().saved, &bytes).expect("a value decodes by its own type")
}

/// Reads what [`to_stored`] wrote in this build or another, applying `was`, defaults and `migrate`. It fails rather than lose
/// a value that the source does not list as `dropped`.
pub fn from_stored<T: Data>(json: &str) -> Result<T, DecodeError> {
    let described = described::<T>();
    let read = |bytes: Vec<u8>| T::decode(&described.sparse, &mut Reader::new(&bytes));
    let json = parse(json)?;
    match reading::bytes(&described.saved, &json) {
        // A game that had `()` may take up any type.
        Err(_) if reading::is_nothing(&json) => Ok(T::blank()),
        bytes => bytes.and_then(read).map_err(DecodeError::or_migrate),
    }
}

fn parse(json: &str) -> Result<Value, DecodeError> {
    serde_json::from_str(json).map_err(|error| {
        DecodeError::with_cure(format!("it is not JSON ({error})"), "correct it in the store")
    })
}

/// The name under which values of a type are stored: its `#[net(stored_as)]`, or else its own name without any module's.
pub fn stored_name<T: Data>() -> String {
    if let Some(name) = T::STORED_AS {
        return name.to_owned();
    }
    let pieces = type_name::<T>().split_inclusive(|letter| "<>()[],; ".contains(letter));
    pieces.filter_map(|piece| piece.rsplit("::").next()).collect()
}

fn escape(text: &str) -> Cow<'_, str> {
    if !text.contains(['\0', ESCAPE]) {
        return text.into();
    }
    text.replace(ESCAPE, &format!("{ESCAPE}{ESCAPE}")).replace('\0', &format!("{ESCAPE}0")).into()
}

fn unescape(text: &str) -> Cow<'_, str> {
    if !text.contains(ESCAPE) {
        return text.into();
    }
    let mut letters = text.chars().peekable();
    let next = || match letters.next()? {
        ESCAPE if letters.next_if(|&next| next == '0' || next == ESCAPE) == Some('0') => Some('\0'),
        letter => Some(letter),
    };
    std::iter::from_fn(next).collect()
}
