use ItemKind::*;
use raid::games::town::Trade;
use raid::hero::{FULL, STASH_SIZE};

use super::*;

fn owning(stash: &[ItemKind]) -> Hero {
    Hero { stash: stash.iter().copied().map(item).collect(), ..Hero::default() }
}

fn offer(items: &[&str], gold: u32) -> Order {
    Order::Offer { items: items.iter().map(|&id| id.to_owned()).collect(), gold }
}

/// Ann offers her crown, and Bob his bow and 30 gold. That is the second revision.
fn trading() -> (TestServer, TestPlayer<Town>, TestPlayer<Town>) {
    let mut test = server();
    let (ann, bob) = (visit(&mut test, "ann", owning(&[Crown])), visit(&mut test, "bob", owning(&[Bow])));
    test.ask(ann, Order::Trade { with: seat(&test, bob) }).unwrap();
    test.ask(bob, Order::Trade { with: seat(&test, ann) }).unwrap();
    test.ask(ann, offer(&["Crown"], 0)).unwrap();
    test.ask(bob, offer(&["Bow"], 30)).unwrap();
    (test, ann, bob)
}

#[test]
fn a_purchase_and_a_sale_are_stored_and_in_the_ledger_once_they_are_answered() {
    let mut test = server();
    let ann = visit(&mut test, "ann", owning(&[Idol]));
    test.ask(ann, Order::Buy { kind: Bow }).unwrap();
    test.ask(ann, Order::Sell { item: "Idol".into() }).unwrap();
    let hero = stored(&test, "ann");
    assert_eq!((hero.gold, kinds(&hero.pack), hero.stash), (100 - 60 + 90, vec![Bow], vec![]));
    assert_eq!(causes(&test), [Cause::Bought, Cause::Sold]);
}

#[test]
fn the_shop_refuses_what_cannot_be_done_and_takes_nothing() {
    let mut test = server();
    let (ann, bob) =
        (visit(&mut test, "ann", owning(&[])), visit(&mut test, "bob", owning(&[Goblet; STASH_SIZE])));
    assert_eq!(refusal(&mut test, ann, Order::Buy { kind: Staff }), "You cannot afford that.");
    assert_eq!(refusal(&mut test, ann, Order::Buy { kind: Goblet }), "That is not for sale.");
    assert_eq!(refusal(&mut test, ann, Order::Sell { item: "Goblet".into() }), "You no longer have that.");
    assert_eq!(refusal(&mut test, bob, Order::Buy { kind: Potion }), FULL);
    assert_eq!((stored(&test, "ann").gold, stored(&test, "bob").gold, causes(&test)), (100, 100, vec![]));
}

#[test]
fn a_trade_swaps_items_and_gold_once_both_agree_and_nobody_else_sees_it() {
    let (mut test, ann, bob) = trading();
    let cy = visit(&mut test, "cy", owning(&[]));
    test.ask(ann, Order::Agree { revision: 2 }).unwrap();
    assert_eq!((test[bob].count::<Trade>(), test[cy].count::<Trade>()), (1, 0));
    assert_eq!(kinds(&stored(&test, "ann").stash), [Crown]);
    test.ask(bob, Order::Agree { revision: 2 }).unwrap();
    let owned = ["ann", "bob"].map(|user| stored(&test, user)).map(|hero| (kinds(&hero.stash), hero.gold));
    assert_eq!(owned, [(vec![Bow], 130), (vec![Crown], 70)]);
}

#[test]
fn a_changed_offer_must_be_agreed_to_again() {
    let (mut test, ann, bob) = trading();
    test.ask(ann, Order::Agree { revision: 2 }).unwrap();
    test.ask(bob, offer(&[], 1)).unwrap();
    test.ask(bob, Order::Agree { revision: 3 }).unwrap();
    assert!(refusal(&mut test, ann, Order::Agree { revision: 2 }).contains("changed"));
    assert_eq!(kinds(&stored(&test, "ann").stash), [Crown]);
}

#[test]
fn nothing_changes_hands_if_what_was_offered_has_been_sold_or_spent() {
    for order in [Order::Sell { item: "Bow".into() }, Order::Buy { kind: Bow }] {
        let (mut test, ann, bob) = trading();
        test.ask(bob, offer(&["Bow"], 100)).unwrap();
        test.ask(bob, Order::Agree { revision: 3 }).unwrap();
        test.ask(bob, order).unwrap();
        assert!(refusal(&mut test, ann, Order::Agree { revision: 3 }).contains("no longer there"));
        let hero = stored(&test, "ann");
        assert_eq!((kinds(&hero.stash), hero.gold), (vec![Crown], 100));
    }
}

#[test]
fn a_party_takes_only_those_invited_and_only_its_leader_sets_out() {
    let mut test = server();
    let [ann, bob, cy, di, ed] =
        ["ann", "bob", "cy", "di", "ed"].map(|user| visit(&mut test, user, owning(&[])));
    let party = party_of(&test, ann).0;
    assert!(refusal(&mut test, bob, Order::Answer { party, accept: true }).contains("no such invitation"));
    for guest in [bob, cy, di] {
        team_up(&mut test, ann, guest);
    }
    test.ask(ann, Order::Invite { guest: seat(&test, ed) }).unwrap();
    assert_eq!(refusal(&mut test, ed, Order::Answer { party, accept: true }), "That party is full.");
    assert!(refusal(&mut test, bob, Order::SetOut { dungeon: Dungeon::Crypt }).contains("Only the leader"));
}

#[test]
fn a_member_who_leaves_calls_the_raid_off() {
    let mut test = server();
    let [ann, bob] = ["ann", "bob"].map(|user| visit(&mut test, user, owning(&[])));
    team_up(&mut test, ann, bob);
    test.ask(ann, Order::SetOut { dungeon: Dungeon::Forge }).unwrap();
    test[bob].leave();
    test.run(seconds(6.0));
    assert_eq!((party_of(&test, ann).1.bound_for, test.rooms::<Raid>().count()), (None, 0));
}
