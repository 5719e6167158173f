use tickwire_protocol::Contract;
use tickwire_protocol::json::StoredType;

/// The types of a game that a store keeps as JSON.
pub struct StoredTypes {
    pub profile: StoredType,
    pub effect: StoredType,
    pub params: StoredType,
    pub arrival: StoredType,
}

impl StoredTypes {
    pub(super) fn of<G: Contract>() -> Self {
        Self {
            profile: StoredType::of::<G::Profile>(),
            effect: StoredType::of::<G::Effect>(),
            params: StoredType::of::<G::Params>(),
            arrival: StoredType::of::<G::Arrival>(),
        }
    }
}
