//! Two games that share a purse and send players to each other.

use tickwire::Board;
use tickwire::prelude::*;

pub const EARNED: Board = Board::sum("earned");
/// A visitor of this name is sent on before they have seen the town.
pub const HASTY: &str = "Hasty";

#[derive(Data, Default, Debug, Clone, PartialEq)]
pub struct Purse {
    pub gold: u32,
    pub finds: Vec<String>,
    #[net(server_only)]
    pub secret: u32,
}

#[derive(Data, Default)]
pub struct Visitor {
    pub name: String,
}

#[derive(Data)]
pub enum Errand {
    Earn {
        gold: u32,
    },
    /// To a cave of the player's own.
    Descend,
}

#[derive(Data, Default)]
pub struct Town;

#[game]
impl Game for Town {
    type Options = Visitor;
    type Request = Errand;
    type Profile = Purse;

    fn settings() -> Settings {
        Settings { send_profile: true, spectators: 1, ..Settings::default() }
    }

    fn join(&mut self, room: &mut Room<Self>, player: PlayerId, visitor: Visitor) {
        if visitor.name == HASTY {
            descend(room, player);
        }
        room.set_label(player, visitor.name);
    }

    fn request(&mut self, room: &mut Room<Self>, ticket: Ticket, errand: Errand) {
        match errand {
            Errand::Earn { gold } => {
                let purse = room.profile_mut(ticket.player()).unwrap();
                (purse.gold, purse.secret) = (purse.gold + gold, 1);
                room.score(EARNED, ticket.player(), gold.into());
                room.reply(ticket, Ok(()));
            }
            Errand::Descend => descend(room, ticket.player()),
        }
    }
}

fn descend(room: &mut Room<Town>, player: PlayerId) {
    let cave = room.make_room::<Cave>(3);
    room.transfer::<Cave>(player, cave, ());
}

#[derive(Replicate)]
pub struct Shaft {
    pub depth: u8,
}

/// Goes back to town, with a find.
#[derive(Data)]
pub struct Climb {
    pub find: String,
}

#[derive(Data, Default)]
pub struct Cave;

#[game]
impl Game for Cave {
    type State = Shaft;
    type Command = Climb;
    type Profile = Purse;
    type Params = u8;

    fn settings() -> Settings {
        Settings { send_profile: true, made_by_clients: false, ..Settings::default() }
    }

    fn create(&mut self, room: &mut Room<Self>) {
        room.state_mut().depth = *room.params();
    }

    fn command(&mut self, room: &mut Room<Self>, player: PlayerId, Climb { find }: Climb) {
        room.profile_mut(player).unwrap().finds.push(find);
        room.transfer::<Town>(player, "square", ());
    }
}
