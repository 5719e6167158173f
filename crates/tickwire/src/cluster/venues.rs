//! Gets a room ready for each match, before its players leave the rooms that they wait in.

use async_trait::async_trait;
use tickwire_room::host::RoomOrder;

use super::Orders;
use crate::lasting::Catalog;
use crate::matchmaking::{Preparation, Venues};

#[async_trait]
impl Venues for Orders {
    fn new_id(&self) -> String {
        RoomOrder::id_from(self.unique_bits())
    }

    async fn prepare(&self, game: &str, preparation: Preparation) -> bool {
        preparation.carry_out(self, game).await
    }
}
