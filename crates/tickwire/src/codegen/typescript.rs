//! One TypeScript file of types for each game.

use std::collections::BTreeMap;

use tickwire_protocol::{Field, KindSchema, Schema, Type, Variant};

use super::{encode, pascal_case};

/// Words that cannot name a type or a constant, and the globals that the file itself uses.
const RESERVED: &str = "any arguments as await bigint boolean break case catch class const continue debugger \
    default delete do else enum eval export extends false finally for function if implements import in infer \
    instanceof interface keyof let never new null number object package private protected public readonly \
    return static string super switch symbol this throw true try type typeof undefined unique unknown var void \
    while with yield Map Record Set";

pub(super) fn files(game: &str, schema: &Schema) -> Vec<(String, String)> {
    let pascal = pascal_case(game);
    let mut letters = pascal.chars();
    let constant =
        unreserved(letters.next().into_iter().flat_map(char::to_lowercase).chain(letters).collect());
    let description = format!("{pascal}Game");

    let mut types = Types { description: &description, declared: BTreeMap::new() };
    let state = schema.kinds.first().filter(|state| state.parts.iter().any(|part| !part.is_empty()));
    let kinds: Vec<_> =
        schema.kinds.iter().skip(1).map(|kind| format!("{}: {}", kind.name, types.kind(kind))).collect();
    let mut members = vec![
        format!("kinds: {}", block(&kinds, "  ")),
        format!("state: {}", state.map_or_else(|| block(&[], ""), |state| types.kind(state))),
        format!("options: {}", types.name(&schema.options)),
        format!("input: {}", types.name(&schema.input)),
        format!("command: {}", types.name(&schema.command)),
        format!("entityCommand: {}", types.name(&schema.entity_command)),
        format!("request: {}", types.name(&schema.request)),
        format!("reply: {}", types.name(&schema.reply)),
        format!("call: {}", types.name(&schema.call)),
    ];
    if schema.profile != Type::Unit {
        members.push(format!("profile: {}", types.name(&schema.profile)));
    }

    let mut text = String::from("// Written by `codegen` from the game's Rust types. Do not edit it.\n\n");
    for (name, body) in &types.declared {
        let space = if body.starts_with('\n') { "" } else { " " };
        text += &format!("export type {name} ={space}{body};\n\n");
    }
    text += &format!("export type {description} = {};\n\n", block(&members, ""));
    text += &format!(
        "export const {constant}: import(\"tickwire\").Game<{description}> = {{\n  name: {game:?},\n  described: \"{}\",\n}};\n",
        encode(schema)
    );
    vec![(format!("{game}.ts"), text)]
}

fn unreserved(name: String) -> String {
    if RESERVED.split(' ').any(|word| word == name) { name + "_" } else { name }
}

/// An object type with a member on each line.
fn block(members: &[String], indent: &str) -> String {
    if members.is_empty() {
        return "Record<never, never>".to_owned();
    }
    let lines: String = members.iter().map(|member| format!("{indent}  {member};\n")).collect();
    format!("{{\n{lines}{indent}}}")
}

struct Types<'a> {
    description: &'a str,
    /// Each named type's body.
    declared: BTreeMap<String, String>,
}

impl Types<'_> {
    /// Declares a type, once. Different types of one name, such as two `Animator`s, are numbered from 2.
    fn declare(&mut self, name: &str, body: String) -> String {
        let base = if name == self.description { format!("{name}_") } else { unreserved(name.to_owned()) };
        let (mut name, mut number) = (base.clone(), 1);
        while self.declared.get(&name).is_some_and(|other| *other != body) {
            number += 1;
            name = format!("{base}{number}");
        }
        self.declared.insert(name.clone(), body);
        name
    }

    /// A field that is not public is absent for some viewers.
    fn kind(&mut self, kind: &KindSchema) -> String {
        let mut seen = Vec::new();
        let mut members = Vec::new();
        for (part, fields) in kind.parts.iter().enumerate() {
            for field in fields {
                if !seen.contains(&&field.name) {
                    seen.push(&field.name);
                    let optional = if part == 0 { "" } else { "?" };
                    members.push(format!("{}{optional}: {}", field.name, self.name(&field.ty)));
                }
            }
        }
        self.declare(&kind.name, block(&members, ""))
    }

    fn members(&mut self, fields: &[Field]) -> Vec<String> {
        fields.iter().map(|field| format!("{}: {}", field.name, self.name(&field.ty))).collect()
    }

    fn union(&mut self, variants: &[Variant]) -> String {
        let bare = variants.iter().all(|variant| variant.fields.is_empty());
        let line = |variant: &Variant| {
            let tag = format!("{:?}", variant.name);
            if bare {
                return format!("\n  | {tag}");
            }
            let members: String =
                self.members(&variant.fields).iter().map(|member| format!("; {member}")).collect();
            format!("\n  | {{ type: {tag}{members} }}")
        };
        variants.iter().map(line).collect()
    }

    /// How to write the type where it is used.
    fn name(&mut self, ty: &Type) -> String {
        match ty {
            Type::Unit => "null".to_owned(),
            Type::Bool => "boolean".to_owned(),
            Type::U64 | Type::I64 => "bigint".to_owned(),
            Type::String { .. } => "string".to_owned(),
            Type::Unsigned(_)
            | Type::Signed(_)
            | Type::F32(_)
            | Type::F64(_)
            | Type::Fixed { .. }
            | Type::Angle { .. }
            | Type::Entity
            | Type::Player => "number".to_owned(),
            Type::Rotation => {
                self.declare("Quat", block(&Type::AXES.map(|axis| format!("{axis}: number")), ""))
            }
            Type::Option(item) => format!("{} | null", self.name(item)),
            Type::List { item, .. } if matches!(**item, Type::Option(_)) => {
                format!("({})[]", self.name(item))
            }
            Type::List { item, .. } => format!("{}[]", self.name(item)),
            Type::Set { item, .. } => format!("Set<{}>", self.name(item)),
            Type::Map { key, value, .. } => format!("Map<{}, {}>", self.name(key), self.name(value)),
            Type::Struct { name, fields, .. } if name.is_empty() => {
                format!("{{ {} }}", self.members(fields).join("; "))
            }
            Type::Struct { name, fields, .. } => {
                let body = block(&self.members(fields), "");
                self.declare(name, body)
            }
            Type::Enum { name, variants, .. } => {
                let body = self.union(variants);
                self.declare(name, body)
            }
        }
    }
}
