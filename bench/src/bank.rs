//! The game behind `ledger`: each request moves gold from one player's profile to another's.

use std::sync::atomic::{AtomicU32, Ordering};

use tickwire::prelude::*;

pub const BRANCH_PLAYERS: u32 = 8;
pub const FIRST_GOLD: i64 = 1_000_000;
const WORLD_SIDE: f32 = 4500.0;

#[derive(Data)]
pub struct Purse {
    pub gold: i64,
    /// How many transfers its owner has made.
    pub transfers: u64,
}

impl Default for Purse {
    fn default() -> Self {
        Self { gold: FIRST_GOLD, transfers: 0 }
    }
}

#[derive(Data)]
pub struct Payment {
    /// Picks one of the room's other players.
    pub payee: u16,
    pub gold: u8,
}

#[derive(Replicate)]
pub struct Stall {
    #[net(position, step = 0.01)]
    at: Vec2,
    name: String,
    takings: u32,
}

/// With `WORLD`, the room is persistent, and each transfer also changes one of its stalls, picked at random.
#[derive(Data, Default)]
pub struct Bank<const WORLD: bool> {
    capacity: u32,
    stalls: u32,
    players: Vec<PlayerId>,
    /// The others' ids follow it.
    first_stall: EntityId,
}

#[game]
impl<const WORLD: bool> Game for Bank<WORLD> {
    type Kinds = (Stall,);
    type Profile = Purse;
    type Request = Payment;

    fn settings() -> Settings {
        Settings { persistent: WORLD, grid: WORLD.then_some(20.0), ..Settings::default() }
    }

    fn create(&mut self, room: &mut Room<Self>) {
        room.set_capacity(self.capacity);
        for _ in 0..self.stalls {
            let at = room.rng().point(Vec2::ZERO, Vec2::splat(WORLD_SIDE));
            let name = (0..8).map(|_| char::from(room.rng().range(b'a'..=b'z'))).collect();
            room.spawn(Stall { at, name, takings: 0 });
        }
        self.first_stall = room.ids::<Stall>().first().map_or(EntityId::NONE, |&stall| stall.into());
    }

    fn join(&mut self, _: &mut Room<Self>, player: PlayerId, _: ()) {
        self.players.push(player);
    }

    fn leave(&mut self, _: &mut Room<Self>, player: PlayerId) {
        self.players.retain(|&other| other != player);
    }

    fn request(&mut self, room: &mut Room<Self>, ticket: Ticket, payment: Payment) {
        let outcome = self.pay(room, ticket.player(), payment);
        room.reply(ticket, outcome.ok_or_else(|| "the transfer was refused".to_owned()));
    }
}

impl<const WORLD: bool> Bank<WORLD> {
    fn pay(&self, room: &mut Room<Self>, payer: PlayerId, Payment { payee, gold }: Payment) -> Option<()> {
        // The last player stands in for the payer.
        let (&last, others) = self.players.split_last()?;
        let payee = others[usize::from(payee).checked_rem(others.len())?];
        let payee = if payee == payer { last } else { payee };
        let purse = room.profile_mut(payer).filter(|purse| purse.gold >= gold.into())?;
        purse.gold -= i64::from(gold);
        purse.transfers += 1;
        room.profile_mut(payee).expect("every player has a profile").gold += i64::from(gold);
        if WORLD {
            let index = self.first_stall.index() + room.rng().range(0..self.stalls);
            let stall = EntityId::new(index, 1).of::<Stall>();
            room[stall].takings += u32::from(gold);
        }
        Some(())
    }
}

/// The user of the `number`th player to join, from 0.
pub fn user(number: u32) -> String {
    format!("player-{number}")
}

/// Rooms of `capacity`, which are worlds if they have `stalls`.
pub fn server(name: &str, capacity: u32, stalls: u32) -> Server {
    static JOINED: AtomicU32 = AtomicU32::new(0);
    let server = Server::new().auth(async |_| {
        Ok(Identity { user: user(JOINED.fetch_add(1, Ordering::Relaxed)), ..Identity::default() })
    });
    match stalls {
        0 => server.game_with(name, move || Bank::<false> { capacity, ..Bank::default() }),
        _ => server.game_with(name, move || Bank::<true> { capacity, stalls, ..Bank::default() }),
    }
}
