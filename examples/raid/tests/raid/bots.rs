use raid::bots::{Looter, Shopper};
use tickwire::bots::Bot;

use super::*;

/// A bot, wherever it is.
enum Playing {
    InTown(Shopper, TestPlayer<Town>),
    InRaid(Looter, TestPlayer<Raid>),
}

impl Playing {
    fn take_turn(&mut self, test: &mut TestServer, rng: &mut Rng) {
        match self {
            Self::InTown(_, player) if test.sent_to(*player).is_some() => {
                *self = Self::InRaid(Looter::new(0).0, test.follow(*player));
            }
            Self::InRaid(_, player) if test.sent_to(*player).is_some() => {
                *self = Self::InTown(Shopper::new(0).0, test.follow(*player));
            }
            Self::InTown(bot, player) => bot.act(&mut test[*player], rng),
            Self::InRaid(bot, player) => bot.act(&mut test[*player], rng),
        }
    }
}

const USERS: [&str; 4] = ["ann", "bob", "cy", "di"];

fn send_bots(test: &mut TestServer) -> [Playing; 4] {
    USERS.map(|user| {
        let hero = Hero { stash: vec![item(ItemKind::Idol)], ..Hero::default() };
        Playing::InTown(Shopper::new(0).0, visit(test, user, hero))
    })
}

#[test]
fn bots_buy_trade_form_parties_raid_and_come_back() {
    let (mut test, mut rng) = (server(), Rng::new(1));
    let mut bots = send_bots(&mut test);
    let (mut partied, mut traded) = (false, false);
    while !(partied && traded && USERS.iter().all(|user| stored(&test, user).raids > 0)) {
        assert!(test.now() < seconds(180.0), "partied: {partied}, traded: {traded}");
        bots.iter_mut().for_each(|bot| bot.take_turn(&mut test, &mut rng));
        test.run(millis(100));
        let mut parties = test.rooms::<Town>().flat_map(|(_, town)| town.all::<Party>());
        partied |= parties.any(|party| party.members.len() > 1 && party.bound_for.is_some());
        traded |= USERS.iter().any(|user| stored(&test, user).trades > 0);
    }
    assert!([Cause::Bought, Cause::Found].iter().all(|cause| causes(&test).contains(cause)));
}

#[test]
fn the_town_and_its_raids_replay_exactly_through_stalls_resumes_and_a_deploy() {
    let (mut test, mut rng) = (server().link(Link::new(millis(80), millis(20))).record(), Rng::new(2));
    let (mut bots, mut turns_in_raid) = (send_bots(&mut test), 0);
    while turns_in_raid < 60 || USERS.iter().all(|user| stored(&test, user).raids == 0) {
        assert!(test.now() < seconds(180.0), "no bot has finished a raid");
        bots.iter_mut().for_each(|bot| bot.take_turn(&mut test, &mut rng));
        test.run(millis(100));
        let in_raid = |bot: &Playing| if let Playing::InRaid(_, player) = bot { Some(*player) } else { None };
        let Some(raider) = bots.iter().find_map(in_raid) else { continue };
        turns_in_raid += 1;
        match turns_in_raid {
            5 => test.stall(raider, millis(900)),
            20 => test.cut_for(raider, millis(500)),
            35 => test.upgrade(raid::server(Ledger::Log, None)),
            _ => {}
        }
    }
    assert!(test.recordings().len() >= 2);
    test.assert_replays();
}
