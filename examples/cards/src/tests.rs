use tickwire::prelude::*;
use tickwire::testkit::*;

use crate::deck::*;
use crate::game::*;

fn named(name: &str) -> Entry {
    Entry { name: name.into() }
}

/// A round that has just been dealt, with its players in the order of their turns.
fn dealt<const N: usize>() -> (TestRoom<Eights>, [PlayerId; N]) {
    let mut test = TestRoom::builder(Eights::default).check_every_tick().build();
    let mut players = std::array::from_fn(|number| test.join(named(&format!("Player {number}"))));
    for player in players {
        test.ask(player, Move::Ready).unwrap();
    }
    test.settle();
    let first = players.iter().position(|&player| player == turn(&test).player).unwrap();
    players.rotate_left(first);
    (test, players)
}

fn turn(test: &TestRoom<Eights>) -> Turn {
    test.room().state().turn.unwrap()
}

fn refusal(test: &mut TestRoom<Eights>, player: PlayerId, request: Move) -> String {
    test.ask(player, request).unwrap_err().to_string()
}

/// What a player would do, knowing only what their client was sent.
fn best_move(test: &TestRoom<Eights>, player: PlayerId) -> Move {
    let top = test[player].state().turn.unwrap().top;
    let card = test[player].avatar::<Seat>().unwrap().hand.into_iter().find(|card| card.goes_on(top));
    card.map_or(Move::Draw, |card| Move::Play { card, suit: Suit::Hearts })
}

#[test]
fn cards_are_dealt_once_two_or_more_are_all_ready() {
    let mut test = TestRoom::<Eights>::new();
    let ann = test.join(named("Ann"));
    test.ask(ann, Move::Ready).unwrap();
    let (bob, cat) = (test.join(named("Bob")), test.join(named("Cat")));
    test.ask(bob, Move::Ready).unwrap();
    assert_eq!(test.room().state().turn, None);

    test[cat].leave();
    test.settle();
    assert_eq!(test[ann].avatar::<Seat>().unwrap().hand.len(), HAND);
}

#[test]
fn a_hand_reaches_only_its_holder() {
    let (mut test, [ann, bob]) = dealt();
    let spectator = test.spectate(named("Sam"));
    let seat = test.room().avatar_id::<Seat>(ann).unwrap();

    assert_eq!(test[ann].get(seat).unwrap().hand, test.room()[seat].hand);
    for other in [bob, spectator] {
        let seen = test[other].get(seat).unwrap();
        assert_eq!((seen.hand.len(), usize::from(seen.cards)), (0, HAND));
    }
}

#[test]
fn a_round_admits_spectators_but_no_players() {
    let (mut test, [ann, _]) = dealt();
    assert!(test.try_join(Join::new("").options(&named("Late"))).is_err());

    let spectator = test.spectate(named("Sam"));
    assert!(refusal(&mut test, spectator, Move::Draw).contains("only watch"));
    assert_eq!(test[ann].state().spectators, 1);

    test[spectator].leave();
    test.settle();
    assert_eq!(test[ann].state().spectators, 0);
}

#[test]
fn a_move_against_the_rules_is_refused_with_the_reason() {
    let (mut test, [ann, bob]) = dealt();
    let top = turn(&test).top;
    let suit = if top.suit == Suit::Clubs { Suit::Hearts } else { Suit::Clubs };
    let misfit = Card { suit, rank: if top.rank == 2 { 3 } else { 2 } };

    assert!(refusal(&mut test, bob, Move::Draw).contains("not your turn"));
    assert!(refusal(&mut test, ann, Move::Play { card: top, suit }).contains("do not hold"));
    assert!(refusal(&mut test, ann, Move::Play { card: misfit, suit }).contains("Match the suit"));
    assert_eq!(turn(&test).player, ann);
}

#[test]
fn an_eight_names_the_next_suit() {
    let (mut test, [ann, _]) = dealt();
    let card = Card { suit: Suit::Clubs, rank: 8 };
    test.edit(|_, room| room.avatar_mut::<Seat>(ann).unwrap().hand = vec![card; HAND]);

    test.ask(ann, Move::Play { card, suit: Suit::Hearts }).unwrap();
    assert_eq!(turn(&test).top, Card { suit: Suit::Hearts, rank: 8 });
}

#[test]
fn a_player_who_runs_out_of_time_draws_and_passes() {
    let (mut test, [ann, bob]) = dealt();
    test.run(TURN / 2);
    test.ask(ann, Move::Draw).unwrap();
    test.run(TURN - seconds(1.0));
    assert_eq!(turn(&test).player, bob);

    test.run(seconds(2.0));
    assert_eq!(turn(&test).player, ann);
    assert_eq!(test[bob].avatar::<Seat>().unwrap().hand.len(), HAND + 1);
}

#[test]
fn leaving_passes_the_turn_and_the_last_player_wins() {
    let (mut test, [ann, bob, cat]) = dealt();
    test[ann].leave();
    test.settle();
    assert_eq!(turn(&test).player, bob);

    test[bob].leave();
    test.settle();
    assert_eq!(test[cat].avatar::<Seat>().unwrap().wins, 1);
}

#[test]
fn a_round_is_played_to_its_end_through_reloads_and_restarts() {
    let (mut test, players) = dealt::<4>();
    while let Some(Turn { player, .. }) = test.room().state().turn {
        test.reload(player);
        test.restart();
        test.settle();
        test.ask(player, best_move(&test, player)).unwrap();
    }
    test.settle();

    let name = test.room().all::<Seat>().find(|seat| seat.wins == 1).unwrap().name.clone();
    for player in players {
        assert_eq!(test.calls(player), [Won { name: name.clone() }]);
    }
}
