//! What an operator is shown of a player.

use tickwire_room::host::{Blueprint, Restore};

use crate::sandbox::*;

#[test]
fn a_label_is_saved_with_the_seat_and_sent_to_no_client() {
    let mut test = sandbox();
    let [named, other] = test.players();
    test.edit(|_, room| room.set_label(named, " Marigold "));
    test.settle();
    assert!(!test.leaked(named, "Marigold") && !test.leaked(other, "Marigold"));
    let mut loaded = sandbox();
    loaded.load(&test.save()).unwrap();
    assert_eq!([named, other].map(|player| loaded.room().label(player)), ["Marigold", ""]);
}

#[test]
fn a_long_label_is_cut_between_characters() {
    let mut test = sandbox();
    let [player] = test.players();
    test.edit(|_, room| room.set_label(player, "語".repeat(100_000)));
    assert_eq!(test.room().label(player), "語".repeat(64));
}

#[test]
fn what_a_picked_player_owns_is_listed_past_the_limit_on_a_kind() {
    let mut test = sandbox();
    let [player] = test.players();
    let units = [(); 5].map(|()| test.spawn(Unit::default()));
    test.edit(|_, room| room.entity(units[4]).owned_by(player).id());
    let restore = Restore { epoch: 9, crashed: false };
    let machine = Blueprint::new("test", Sandbox::default).load(&test.save(), restore).unwrap();
    let owners = |picked| {
        let units = machine.inspect().entities(2, picked).into_iter().filter(|entity| entity.kind == "Unit");
        units.map(|unit| unit.owner).collect::<Vec<_>>()
    };
    assert_eq!([owners(None), owners(Some(player))], [[None, None], [Some(player.0), None]]);
}
