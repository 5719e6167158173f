use glam::{Quat, Vec2, Vec3, Vec4};

use super::derive_support::{decode_over_blank, field, read_fields, struct_fields};
use super::{Capture, Data, Form, TypeSpec};
use crate::{DecodeError, LaneType, Put, Reader, Type};

macro_rules! vectors {
    ($($vector:ident { $($axis:ident),+ })*) => {$(
        impl Data for $vector {
            fn ty(spec: TypeSpec) -> Type {
                let spec = spec.inside(stringify!($vector));
                let fields = vec![$(field(stringify!($axis), f32::ty(spec))),+];
                Type::record(stringify!($vector), fields)
            }
            fn blank() -> Self {
                Self::ZERO
            }
            #[inline]
            fn encode(&self, form: Form, out: &mut Vec<u8>) {
                $(self.$axis.encode(form, out);)+
            }
            #[inline]
            fn decode(ty: &Type, reader: &mut Reader<'_>) -> Result<Self, DecodeError> {
                decode_over_blank(ty, reader)
            }
            #[inline]
            fn decode_over(&mut self, ty: &Type, reader: &mut Reader<'_>) -> Result<(), DecodeError> {
                read_fields(struct_fields(ty)?, reader, |name, ty, reader| match name {
                    $(stringify!($axis) => f32::decode(ty, reader).map(|value| self.$axis = value),)+
                    _ => ty.skip(reader),
                })
            }
            #[inline]
            fn capture(&self, form: Form, out: &mut Capture) {
                $(self.$axis.capture(form, out);)+
            }
        }
    )*};
}

vectors!(Vec2 { x, y } Vec3 { x, y, z } Vec4 { x, y, z, w });

impl Data for Quat {
    fn ty(spec: TypeSpec) -> Type {
        if spec.form.is_exact() { Vec4::ty(spec) } else { Type::Rotation }
    }

    fn blank() -> Self {
        Self::IDENTITY
    }

    fn encode(&self, form: Form, out: &mut Vec<u8>) {
        if form.is_exact() {
            return Vec4::from(*self).encode(form, out);
        }
        self.to_array()
            .into_iter()
            .for_each(|axis| out.put_int(LaneType::Rotation.round(axis.into()).into()));
    }

    fn decode(ty: &Type, reader: &mut Reader<'_>) -> Result<Self, DecodeError> {
        let rounded = matches!(ty, Type::Rotation);
        let axes = if rounded {
            let mut axis = || reader.int32().map(|value| LaneType::Rotation.to_number(value) as f32);
            Vec4::new(axis()?, axis()?, axis()?, axis()?)
        } else if struct_fields(ty).is_ok_and(|axes| axes.iter().map(|axis| &axis.name).eq(Type::AXES)) {
            Vec4::decode(ty, reader)?
        } else {
            return Err(ty.mismatch("a rotation"));
        };
        let normal = rounded || reader.enforces_limits;
        Ok(Self::from_vec4(if normal { axes.normalize_or(Vec4::W) } else { axes }))
    }

    #[inline]
    fn capture(&self, form: Form, out: &mut Capture) {
        let lane = if form.is_exact() { LaneType::Float } else { LaneType::Rotation };
        self.to_array().into_iter().for_each(|axis| out.lane(lane, axis.into()));
    }
}
