use std::any::Any;

use tickwire_protocol::{
    Bounds, Capture, DecodeError, EntityId, Form, Kind, KindSchema, KindVisitor, Part, Reader, Transform3,
    Type,
};

/// A value of some kind.
type Value = Box<dyn Any>;

/// Where an entity's value is in its column.
#[derive(Clone, Copy)]
pub(crate) enum Row {
    Living(u32),
    /// Despawned in this tick. The value is kept until its last changes are sent.
    Dead(u32),
}

/// The entities of one kind, packed in the order that games iterate them.
pub(super) struct Column<K> {
    pub ids: Vec<EntityId>,
    pub values: Vec<K>,
    dead: Vec<K>,
}

impl<K> Column<K> {
    #[inline]
    fn at(&self, row: Row) -> &K {
        match row {
            Row::Living(row) => &self.values[row as usize],
            Row::Dead(row) => &self.dead[row as usize],
        }
    }
}

/// Collects an empty column for each of a game's kinds.
pub(super) struct NewColumns(pub Vec<Box<dyn AnyColumn>>);

impl KindVisitor for NewColumns {
    fn visit<K: Kind>(&mut self) {
        self.0.push(Box::new(Column::<K> { ids: Vec::new(), values: Vec::new(), dead: Vec::new() }));
    }
}

/// What the room does with a column without knowing its kind.
pub(super) trait AnyColumn: Any + Send {
    fn ids(&self) -> &[EntityId];
    fn value(&self, row: Row) -> &dyn Any;

    fn prefetch_fields(&self, row: Row);
    fn bounds(&self, row: Row) -> Option<Bounds>;
    fn local_pose(&self, row: Row) -> Option<Transform3>;
    fn parent(&self, row: Row) -> Option<EntityId>;
    fn set_parent(&mut self, row: Row, parent: Option<EntityId>, pose: Option<Transform3>);
    fn capture(&self, row: Row, part: Part, out: &mut Capture);
    /// Moves a value to the dead rows, and the last living value into its row.
    fn remove(&mut self, row: u32) -> Row;
    fn drop_dead(&mut self);

    fn save(&self, row: Row, out: &mut Vec<u8>);
    fn load(&mut self, id: EntityId, ty: &Type, reader: &mut Reader<'_>) -> Result<(), DecodeError>;

    /// The owner-writes fields of `value`, which must be of this kind.
    fn encode_writes(&self, value: &dyn Any) -> Vec<u8>;
    /// A copy of an entity with an owner's write applied.
    fn propose(
        &self,
        row: Row,
        saved: &Type,
        schema: &KindSchema,
        write: &[u8],
    ) -> Result<Value, DecodeError>;
    fn replace(&mut self, row: Row, value: Value);
}

impl<K: Kind> AnyColumn for Column<K> {
    fn ids(&self) -> &[EntityId] {
        &self.ids
    }

    fn value(&self, row: Row) -> &dyn Any {
        self.at(row)
    }

    fn prefetch_fields(&self, row: Row) {
        self.at(row).prefetch_fields();
    }

    fn bounds(&self, row: Row) -> Option<Bounds> {
        self.at(row).bounds()
    }

    fn local_pose(&self, row: Row) -> Option<Transform3> {
        self.at(row).local_pose()
    }

    fn parent(&self, row: Row) -> Option<EntityId> {
        self.at(row).parent_id()
    }

    fn set_parent(&mut self, row: Row, parent: Option<EntityId>, pose: Option<Transform3>) {
        if let Row::Living(row) = row {
            self.values[row as usize].set_parent_id(parent, pose);
        }
    }

    fn capture(&self, row: Row, part: Part, out: &mut Capture) {
        self.at(row).capture_part(part, out);
    }

    fn remove(&mut self, row: u32) -> Row {
        self.ids.swap_remove(row as usize);
        self.dead.push(self.values.swap_remove(row as usize));
        Row::Dead(self.dead.len() as u32 - 1)
    }

    fn drop_dead(&mut self) {
        self.dead.clear();
    }

    fn save(&self, row: Row, out: &mut Vec<u8>) {
        self.at(row).encode(Form::Saved, out);
    }

    fn load(&mut self, id: EntityId, ty: &Type, reader: &mut Reader<'_>) -> Result<(), DecodeError> {
        self.values.push(K::decode(ty, reader)?);
        self.ids.push(id);
        Ok(())
    }

    fn encode_writes(&self, value: &dyn Any) -> Vec<u8> {
        let mut out = Vec::new();
        if let Some(value) = value.downcast_ref::<K>() {
            value.encode_writes(&mut out);
        }
        out
    }

    fn propose(
        &self,
        row: Row,
        saved: &Type,
        schema: &KindSchema,
        write: &[u8],
    ) -> Result<Value, DecodeError> {
        // Copying through the saved form spares every kind a `Clone` bound.
        let mut bytes = Vec::new();
        self.save(row, &mut bytes);
        let mut copy = K::decode(saved, &mut Reader::new(&bytes))?;
        let mut reader = Reader::untrusted(write);
        for field in schema.owner_writes() {
            copy.decode_field(&field.name, &field.ty, &mut reader)
                .map_err(|error| error.within(&field.name))?;
        }
        reader.finish()?;
        Ok(Box::new(copy))
    }

    fn replace(&mut self, row: Row, value: Value) {
        if let (Row::Living(row), Ok(mut value)) = (row, value.downcast::<K>()) {
            value.swap_unsaved(&mut self.values[row as usize]);
            self.values[row as usize] = *value;
        }
    }
}
