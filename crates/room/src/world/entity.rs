use tickwire_protocol::{Bounds, Data, EntityId, Header, PlayerId};

use super::column::Row;
use super::grid::Cell;

/// Who may see an entity. Its owner always does, unless it is `Nobody`. What a player may not see is never sent to them.
///
/// For an entity that has a parent, it chooses among those who see the parent, and views play no further part.
#[derive(Data, Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Visibility {
    /// Everyone who has it in view.
    #[default]
    Everyone,
    /// Everyone, whatever their view.
    Always,
    /// Its team, whatever their view.
    Team,
    /// Its owner alone, whatever their view.
    Owner,
    /// Those who have it in view, when the game's `sees` hook agrees.
    Ruled,
    /// It stays on the server, even if it has an owner.
    Nobody,
}

/// What the game has said about an entity besides its fields.
#[derive(Data, Clone, Default)]
pub(crate) struct Traits {
    pub owner: Option<PlayerId>,
    pub avatar: bool,
    pub stays: bool,
    pub carried_over: bool,
    pub team: Option<u8>,
    pub visibility: Visibility,
    /// Rises when the owner changes or is corrected. A write must carry the current value.
    pub authority: u32,
    /// `authority` when the owner last changed. A command may carry any value since.
    pub granted: u32,
    pub teleports: u8,
    pub placed: String,
}

impl Traits {
    pub fn add_teleports(&mut self, count: u8) {
        self.teleports = self.teleports.wrapping_add(count) % 128;
    }

    /// Makes the owner take the server's values, and voids its writes in flight.
    pub(super) fn raise_authority(&mut self) {
        self.authority = self.authority.wrapping_add(1);
    }

    #[inline]
    pub fn header(&self) -> Header<'_> {
        let Self { owner, authority, avatar, teleports, .. } = *self;
        Header { owner, authority, avatar, teleports, placed: &self.placed }
    }
}

pub(crate) struct Entity {
    pub id: EntityId,
    pub kind: u16,
    pub(super) row: Row,
    pub traits: Traits,
    /// In the world, as of the last reindexing, as are `cell` and `inherited`.
    pub bounds: Option<Bounds>,
    /// A rider has its parent's.
    pub cell: Option<Cell>,
    /// For a rider, what its own visibility and its parent's come to.
    pub(super) inherited: Option<Visibility>,
    pub(super) place_in_cell: u32,
}

impl Entity {
    pub(super) fn new(id: EntityId, kind: u16, row: usize, traits: Traits) -> Self {
        Self {
            id,
            kind,
            row: Row::Living(row as u32),
            traits,
            bounds: None,
            cell: None,
            inherited: None,
            place_in_cell: 0,
        }
    }

    #[inline]
    pub fn is_riding(&self) -> bool {
        self.inherited.is_some()
    }

    /// Who sees it. A rider whose observers must be chosen one by one is `Ruled`, whether or not the game's rule is asked.
    #[inline]
    pub fn visibility(&self) -> Visibility {
        self.inherited.unwrap_or(self.traits.visibility)
    }

    #[inline]
    pub fn is_alive(&self) -> bool {
        matches!(self.row, Row::Living(_))
    }
}
