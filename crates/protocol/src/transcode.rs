//! Converts a value between its bytes and JSON, going by its [`Type`] alone.

use serde_json::{Map, Value, json};

use crate::{DecodeError, Field, LaneType, Member, Put, Reader, Type, Variant};

/// A field's value in an object, under its name or a former one.
pub(crate) fn field_value<'a>(object: &'a Value, field: &Field) -> Option<&'a Value> {
    [&field.name].into_iter().chain(&field.was).find_map(|name| object.get(name))
}

/// Reads one value of type `ty`.
pub fn read(ty: &Type, reader: &mut Reader<'_>) -> Result<Value, DecodeError> {
    Ok(match ty {
        Type::Unit => Value::Null,
        Type::Bool => reader.bool()?.into(),
        Type::Unsigned(_) | Type::Entity | Type::Player => reader.uint()?.into(),
        Type::Signed(_) => reader.int()?.into(),
        Type::U64 | Type::I64 => ty.read_integer(reader)?.to_string().into(),
        Type::F32(_) | Type::F64(_) | Type::Fixed { .. } | Type::Angle { .. } => {
            ty.read_number(reader)?.into()
        }
        Type::Rotation => {
            let axis = |name| Ok((name, LaneType::Rotation.to_number(reader.int32()?)));
            Type::AXES.into_iter().map(axis).collect::<Result<_, DecodeError>>()?
        }
        Type::String { .. } => reader.str()?.into(),
        Type::Option(item) => reader.bool()?.then(|| read(item, reader)).transpose()?.into(),
        Type::List { item, .. } | Type::Set { item, .. } => reader.list(|reader| read(item, reader))?.into(),
        Type::Map { key, value, .. } => {
            reader.list(|reader| Ok(json!([read(key, reader)?, read(value, reader)?])))?.into()
        }
        Type::Struct { .. } if ty.is_serde() => {
            format!("{} bytes saved through serde", reader.bytes()?.len()).into()
        }
        Type::Struct { fields, .. } => read_fields(fields, reader)?.into(),
        Type::Enum { variants, .. } => {
            let variant = Variant::read(variants, reader)?;
            if variants.iter().all(|variant| variant.fields.is_empty()) {
                return Ok(variant.name.as_str().into());
            }
            let mut object = read_fields(&variant.fields, reader)?;
            object.insert("type".to_owned(), variant.name.as_str().into());
            object.into()
        }
    })
}

fn read_fields(fields: &[Field], reader: &mut Reader<'_>) -> Result<Map<String, Value>, DecodeError> {
    let fields = fields.iter().filter(|field| !field.is_marker());
    fields.map(|field| Ok((field.name.clone(), read(&field.ty, reader)?))).collect()
}

/// Writes `json` as a value of type `ty`. Null, and so a missing field, is the blank value; unknown fields are ignored.
/// Fields and variants may go by their former names.
pub fn write(ty: &Type, json: &Value, out: &mut Vec<u8>) -> Result<(), DecodeError> {
    let wrong = || DecodeError::new(format!("expected {}", ty.describe()));
    let blank = json.is_null();
    let number = |json: &Value| if json.is_null() { Ok(0.0) } else { json.as_f64().ok_or_else(wrong) };
    let integer = || match json {
        Value::Null => Some(0),
        Value::String(text) if matches!(ty, Type::U64 | Type::I64) => text.parse::<i128>().ok(),
        Value::Number(n) => n.as_i128().or(n.as_f64().filter(|n| n.fract() == 0.0).map(|n| n as i128)),
        _ => None,
    };
    let entries = || if blank { Ok(&[][..]) } else { json.as_array().map(Vec::as_slice).ok_or_else(wrong) };
    let lane = |lane: LaneType, number: f64| {
        lane.from_number(number)
            .map(i64::from)
            .map_err(|_| DecodeError::new(format!("{number} is too large")))
    };
    match ty {
        Type::Unit => {}
        Type::Bool => out.push(u8::from(!blank && json.as_bool().ok_or_else(wrong)?)),
        Type::Unsigned(_) | Type::U64 | Type::Entity | Type::Player => {
            out.put_uint(integer().and_then(|n| n.try_into().ok()).ok_or_else(wrong)?);
        }
        Type::Signed(_) | Type::I64 => {
            out.put_int(integer().and_then(|n| n.try_into().ok()).ok_or_else(wrong)?)
        }
        Type::F32(_) => out.put_f32(number(json)? as f32),
        Type::F64(_) => out.put_f64(number(json)?),
        Type::Fixed { step, .. } => out.put_int(lane(LaneType::Fixed { step: *step }, number(json)?)?),
        Type::Angle { bits } => out.put_int(lane(LaneType::Angle { bits: *bits }, number(json)?)?),
        Type::Rotation => {
            for axis in Type::AXES {
                let component = if blank && axis == "w" { 1.0 } else { number(&json[axis])? };
                out.put_int(lane(LaneType::Rotation, component)?);
            }
        }
        Type::String { .. } => out.put_str(if blank { "" } else { json.as_str().ok_or_else(wrong)? }),
        Type::Option(item) => {
            out.push(u8::from(!blank));
            if !blank {
                write(item, json, out)?;
            }
        }
        Type::List { item, .. } | Type::Set { item, .. } => {
            out.put_uint(entries()?.len() as u64);
            entries()?.iter().try_for_each(|entry| write(item, entry, out))?;
        }
        Type::Map { key, value, .. } => {
            out.put_uint(entries()?.len() as u64);
            for entry in entries()? {
                let Some([entry_key, entry_value]) = entry.as_array().map(Vec::as_slice) else {
                    return Err(wrong());
                };
                write(key, entry_key, out)?;
                write(value, entry_value, out)?;
            }
        }
        Type::Struct { fields, .. } if blank || json.is_object() => write_fields(fields, json, out)?,
        Type::Struct { .. } => return Err(wrong()),
        Type::Enum { name, variants, .. } => {
            let index = match json.as_str().or(json["type"].as_str()) {
                None if blank => 0,
                None => return Err(wrong()),
                Some(given) => variants
                    .iter()
                    .position(|variant| variant.answers_to(given))
                    .ok_or_else(|| DecodeError::new(format!("`{name}` has no variant {given:?}")))?,
            };
            out.put_uint(index as u64);
            write_fields(&variants[index].fields, json, out)?;
        }
    }
    Ok(())
}

fn write_fields(fields: &[Field], json: &Value, out: &mut Vec<u8>) -> Result<(), DecodeError> {
    fields.iter().try_for_each(|field| {
        write(&field.ty, field_value(json, field).unwrap_or(&Value::Null), out)
            .map_err(|e| e.within(&field.name))
    })
}
