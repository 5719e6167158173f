//! What a hero can own, and what each thing does.

use tickwire::prelude::*;

/// One particular thing. Only the [ledger](crate::ledger) and the webhook make one; all other code moves it.
#[derive(Data, Clone, Debug, PartialEq)]
pub struct Item {
    pub id: String,
    pub kind: ItemKind,
}

#[derive(Data, serde::Serialize, serde::Deserialize, Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum ItemKind {
    Potion,
    Bow,
    Crossbow,
    Staff,
    Goblet,
    Emerald,
    Idol,
    Crown,
}

#[derive(Clone, Copy)]
pub struct Weapon {
    pub damage: u16,
    pub reload: Duration,
}

/// What a raider with no weapon shoots with.
pub const SLING: Weapon = Weapon { damage: 10, reload: Duration::from_millis(400) };

impl ItemKind {
    pub const ALL: [Self; 8] = [
        Self::Potion,
        Self::Bow,
        Self::Crossbow,
        Self::Staff,
        Self::Goblet,
        Self::Emerald,
        Self::Idol,
        Self::Crown,
    ];

    /// The gold that the shop pays for one.
    pub fn worth(self) -> u32 {
        match self {
            Self::Potion => 5,
            Self::Goblet => 15,
            Self::Bow => 20,
            Self::Emerald => 40,
            Self::Crossbow => 60,
            Self::Idol => 90,
            Self::Staff => 150,
            Self::Crown => 250,
        }
    }

    /// What the shop asks for one, if it sells them.
    pub fn price(self) -> Option<u32> {
        (self == Self::Potion || self.weapon().is_some()).then(|| self.worth() * 3)
    }

    pub fn weapon(self) -> Option<Weapon> {
        let (damage, reload) = match self {
            Self::Bow => (14, 300),
            Self::Crossbow => (36, 500),
            Self::Staff => (20, 170),
            _ => return None,
        };
        Some(Weapon { damage, reload: Duration::from_millis(reload) })
    }

    /// A random find: the best of `luck` draws.
    pub fn find(rng: &mut Rng, luck: u8) -> Self {
        match (0..luck).map(|_| rng.range(0..100)).max().unwrap_or_default() {
            ..25 => Self::Potion,
            25..60 => Self::Goblet,
            60..68 => Self::Bow,
            68..88 => Self::Emerald,
            88..92 => Self::Crossbow,
            92..97 => Self::Idol,
            97 => Self::Staff,
            _ => Self::Crown,
        }
    }
}

pub fn worth_of(items: &[Item]) -> u32 {
    items.iter().map(|item| item.kind.worth()).sum()
}

/// Takes the item with this id out of `items`.
pub fn take(items: &mut Vec<Item>, id: &str) -> Result<Item, &'static str> {
    let index = items.iter().position(|item| item.id == id).ok_or("You no longer have that.")?;
    Ok(items.remove(index))
}
