use std::any::type_name;
use std::collections::{BTreeMap, BTreeSet, VecDeque};

use super::derive_support::{field, read_fields, struct_fields};
use super::{Capture, Data, Form, Key, Shape};
use crate::{DecodeError, Put, Reader, Type};

impl<T: Data> Data for Option<T> {
    const IN_STEP: bool = T::IN_STEP;

    fn ty(shape: Shape) -> Type {
        let item = T::ty(shape.inside(type_name::<Self>()));
        Type::Option(Box::new(item))
    }
    fn blank() -> Self {
        None
    }
    #[inline]
    fn encode(&self, form: Form, out: &mut Vec<u8>) {
        out.push(u8::from(self.is_some()));
        if let Some(value) = self {
            value.encode(form, out);
        }
    }
    fn decode(ty: &Type, reader: &mut Reader<'_>) -> Result<Self, DecodeError> {
        match ty {
            Type::Option(item) => reader.bool()?.then(|| T::decode(item, reader)).transpose(),
            // The field was not optional in the build that wrote it.
            _ => T::decode(ty, reader).map(Some),
        }
    }
}

fn entry_type<T: Data>(shape: Shape) -> Box<Type> {
    let ty = T::ty(shape.inside(type_name::<T>()));
    assert!(!ty.is_empty(), "a collection cannot hold `{}`, which has no fields to send", type_name::<T>());
    Box::new(ty)
}

#[inline]
fn encode_entries<'a, T: Data>(entries: impl ExactSizeIterator<Item = &'a T>, form: Form, out: &mut Vec<u8>) {
    out.put_uint(entries.len() as u64);
    entries.for_each(|entry| entry.encode(form, out));
}

fn decode_entries<T: Data, C: FromIterator<T>>(ty: &Type, reader: &mut Reader<'_>) -> Result<C, DecodeError> {
    let (Type::List { limit, item } | Type::Set { limit, item }) = ty else {
        return Err(ty.mismatch("a list"));
    };
    (0..reader.count_within(*limit)?).map(|_| T::decode(item, reader)).collect()
}

macro_rules! sequences {
    ($($sequence:ident<$bound:ident> as $ty:ident),*) => {$(
        impl<T: $bound> Data for $sequence<T> {
            fn ty(shape: Shape) -> Type {
                Type::$ty { limit: shape.limit, item: entry_type::<T>(shape) }
            }
            fn blank() -> Self {
                Self::new()
            }
            #[inline]
            fn encode(&self, form: Form, out: &mut Vec<u8>) {
                encode_entries(self.iter(), form, out);
            }
            fn decode(ty: &Type, reader: &mut Reader<'_>) -> Result<Self, DecodeError> {
                decode_entries(ty, reader)
            }
        }
    )*};
}

sequences!(Vec<Data> as List, VecDeque<Data> as List, BTreeSet<Key> as Set);

/// Travels as a list. One that is short is filled with blanks.
impl<T: Data, const N: usize> Data for [T; N] {
    fn ty(shape: Shape) -> Type {
        Type::List { limit: N as u64, item: entry_type::<T>(shape) }
    }
    fn blank() -> Self {
        std::array::from_fn(|_| T::blank())
    }
    #[inline]
    fn encode(&self, form: Form, out: &mut Vec<u8>) {
        encode_entries(self.iter(), form, out);
    }
    fn decode(ty: &Type, reader: &mut Reader<'_>) -> Result<Self, DecodeError> {
        let entries: Vec<T> = decode_entries(ty, reader)?;
        if entries.len() > N {
            return Err(DecodeError::new(format!("{} entries do not fit in an array of {N}", entries.len())));
        }
        if let Type::List { item, .. } = ty
            && reader.enforces_limits
            && entries.len() < N
        {
            // Leaving an entry out must not be a way round its bounds.
            let mut blank = Vec::new();
            crate::json::write(item, &serde_json::Value::Null, &mut blank)?;
            T::decode(item, &mut Reader::untrusted(&blank))?;
        }
        let mut entries = entries.into_iter();
        Ok(std::array::from_fn(|_| entries.next().unwrap_or_else(T::blank)))
    }
}

impl<K: Key, V: Data> Data for BTreeMap<K, V> {
    fn ty(shape: Shape) -> Type {
        let value = Box::new(V::ty(shape.inside(type_name::<V>())));
        let mut key_shape = shape;
        (key_shape.min, key_shape.max) = (None, None);
        Type::Map { limit: shape.limit, key: entry_type::<K>(key_shape), value }
    }
    fn blank() -> Self {
        Self::new()
    }
    fn encode(&self, form: Form, out: &mut Vec<u8>) {
        out.put_uint(self.len() as u64);
        for (key, value) in self {
            key.encode(form, out);
            value.encode(form, out);
        }
    }
    fn decode(ty: &Type, reader: &mut Reader<'_>) -> Result<Self, DecodeError> {
        let Type::Map { limit, key, value } = ty else { return Err(ty.mismatch("a map")) };
        (0..reader.count_within(*limit)?)
            .map(|_| Ok((K::decode(key, reader)?, V::decode(value, reader)?)))
            .collect()
    }
}

macro_rules! tuples {
    ($(($($item:ident $index:tt),+))*) => {$(
        impl<$($item: Data),+> Data for ($($item,)+) {
            fn ty(shape: Shape) -> Type {
                let shape = shape.inside(type_name::<Self>());
                Type::Struct { name: String::new(), fields: vec![$(field(stringify!($index), $item::ty(shape))),+] }
            }
            fn blank() -> Self {
                ($($item::blank(),)+)
            }
            #[inline]
            fn encode(&self, form: Form, out: &mut Vec<u8>) {
                $(self.$index.encode(form, out);)+
            }
            fn decode(ty: &Type, reader: &mut Reader<'_>) -> Result<Self, DecodeError> {
                let mut tuple = Self::blank();
                read_fields(struct_fields(ty)?, reader, |name, ty, reader| match name {
                    $(stringify!($index) => $item::decode(ty, reader).map(|value| tuple.$index = value),)+
                    _ => ty.skip(reader),
                })?;
                Ok(tuple)
            }
            #[inline]
            fn capture(&self, form: Form, out: &mut Capture) {
                $(self.$index.capture(form, out);)+
            }
        }
    )*};
}

tuples!((A 0, B 1) (A 0, B 1, C 2) (A 0, B 1, C 2, D 3));
