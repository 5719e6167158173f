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
            Self::InTown(_, player) if test.transfer(*player).is_some() => {
                *self = Self::InRaid(Looter::new(0).0, test.follow(*player));
            }
            Self::InRaid(_, player) if test.transfer(*player).is_some() => {
                *self = Self::InTown(Shopper::new(0).0, test.follow(*player));
            }
            Self::InTown(bot, player) => bot.act(&mut test[*player], rng),
            Self::InRaid(bot, player) => bot.act(&mut test[*player], rng),
        }
    }
}

#[test]
fn bots_buy_trade_form_parties_raid_and_come_back() {
    let (mut test, mut rng, users) = (server(), Rng::new(1), ["ann", "bob", "cy", "di"]);
    let mut bots = users.map(|user| {
        let hero = Hero { stash: vec![item(ItemKind::Idol)], ..Hero::default() };
        Playing::InTown(Shopper::new(0).0, visit(&mut test, user, hero))
    });
    let (mut partied, mut traded) = (false, false);
    while !(partied && traded && users.iter().all(|user| stored(&test, user).raids > 0)) {
        assert!(test.now() < seconds(180.0), "partied: {partied}, traded: {traded}");
        bots.iter_mut().for_each(|bot| bot.take_turn(&mut test, &mut rng));
        test.run(millis(100));
        let mut parties = test.rooms::<Town>().flat_map(|(_, town)| town.all::<Party>());
        partied |= parties.any(|party| party.members.len() > 1 && party.bound_for.is_some());
        traded |= users.iter().any(|user| stored(&test, user).trades > 0);
    }
    assert!([Cause::Bought, Cause::Found].iter().all(|cause| causes(&test).contains(cause)));
}
