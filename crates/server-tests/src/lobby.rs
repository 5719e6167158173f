//! Two games: players wait in a camp, and are matched into bouts of two against two.

use tickwire::prelude::*;

#[derive(Data, Debug, Clone)]
pub enum Ask {
    /// Queues everyone in the camp as one party.
    Queue {
        mode: String,
    },
    Cancel,
}

#[derive(Data, Default)]
pub struct Camp;

#[game]
impl Game for Camp {
    type Request = Ask;

    fn admit(applicant: &Applicant) -> Result<(), String> {
        match (applicant.room, applicant.filter.get("door").map(String::as_str)) {
            (_, Some("panic")) => panic!("as ordered"),
            (Some(room), _) if !room.starts_with("camp") => Err(format!("{room} is no camp")),
            _ => Ok(()),
        }
    }

    fn request(&mut self, room: &mut Room<Self>, ticket: Ticket, ask: Ask) {
        let result = match ask {
            Ask::Queue { mode } => room.enqueue::<Bout>(&room.players(), mode).map_err(String::from),
            Ask::Cancel if room.dequeue(ticket.player()).is_empty() => Err("you are not queued".to_owned()),
            Ask::Cancel => Ok(()),
        };
        room.reply(ticket, result);
    }
}

#[derive(Replicate, Debug)]
pub struct Fighter {
    pub mode: String,
    pub team: Option<u8>,
}

#[derive(Data, Default)]
pub struct Bout;

#[game]
impl Game for Bout {
    type Kinds = (Fighter,);
    type Wanted = String;
    type Params = String;

    fn settings() -> Settings {
        Settings { capacity: 4, made_by_clients: false, ..Settings::default() }
    }

    fn matchmake(waiting: &Waiting<Self>) -> Vec<Match<Self>> {
        assert!(waiting.parties().iter().all(|party| party.wanted != "panic"), "as ordered");
        let rule = Grouping { teams: 2, patience: Duration::MAX, ..Grouping::default() };
        waiting.group(rule, |mode| (mode.clone(), 0.0))
    }

    fn create(&mut self, room: &mut Room<Self>) {
        assert!(room.params() != "broken", "as ordered");
    }

    fn join(&mut self, room: &mut Room<Self>, player: PlayerId, _: ()) {
        room.spawn(Fighter { mode: room.params().clone(), team: room.team(player) }).avatar_of(player);
    }

    fn leave(&mut self, room: &mut Room<Self>, player: PlayerId) {
        room.backfill(1, room.team(player), room.params().clone());
    }
}
