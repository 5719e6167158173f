//! What a game can do and ask.

use tickwire::AttachError;

use super::*;

fn harbour() -> Test {
    let sea = || Sea { is_calm: true, ..Sea::default() };
    TestRoom::builder(sea).settings(|settings| settings.grid = Some(10.0)).build()
}

#[test]
fn attaching_and_detaching_leave_an_entity_where_it_is() {
    harbour().edit(|_, room| {
        let quarter = std::f32::consts::FRAC_PI_2;
        let ship = room.spawn(Ship { place: Transform2 { at: Vec2::new(10.0, 0.0), angle: quarter } }).id();
        let sword = room
            .spawn(Sword { place: Transform2 { at: Vec2::new(10.0, 2.0), angle: 0.0 }, held_by: None })
            .id();
        room.attach(sword, ship).unwrap();
        assert_near(room[sword].place.at, Vec2::new(2.0, 0.0));
        assert!((room[sword].place.angle + quarter).abs() < 1e-5 && room[sword].held_by == Some(ship.into()));

        room[ship].place = Transform2 { at: Vec2::new(0.0, 5.0), angle: 0.0 };
        assert_near(room.world_position(sword).unwrap().at, Vec2::new(2.0, 5.0));
        room.detach(sword);
        assert_near(room[sword].place.at, Vec2::new(2.0, 5.0));
        assert!((room[sword].place.angle + quarter).abs() < 1e-5 && room.riders(ship).is_empty());
    });
}

#[test]
fn riding_costs_no_more_bytes_than_standing_still() {
    let bytes = |grid: Option<f32>, swords: usize, ride: bool| {
        let mut test = TestRoom::builder(Sea::default).settings(|settings| settings.grid = grid).build();
        let ann = test.join(());
        test.edit(|_, room| {
            let ship = room.spawn(Ship::default()).id();
            (0..swords).for_each(|_| _ = room.spawn(if ride { sword_on(ship) } else { Sword::default() }));
            grid.inspect(|_| room.set_view(ann, View::at(Vec2::ZERO, Vec2::splat(100.0))));
        });
        test.run(seconds(1.0));
        let before = test[ann].stats().bytes_received;
        test.run_ticks(300);
        assert_eq!(test[ann].count::<Sword>(), swords);
        test[ann].stats().bytes_received - before
    };
    let [alone, beside, riding] =
        [(0, false), (50, false), (50, true)].map(|(swords, ride)| bytes(None, swords, ride));
    println!(
        "300 frames of a ship: {alone} bytes alone, {beside} beside 50 still swords, {riding} with them aboard"
    );
    assert!(alone > 600 && riding == beside);

    let [alone, riding] = [0, 50].map(|swords| bytes(Some(20.0), swords, true));
    println!("across cells of 20 units: {alone} bytes alone, {riding} with 50 swords aboard");
    assert!(riding - alone < 50 * 300 / 4, "a sword's move would take over 2 bits in each frame");
}

#[test]
fn each_kind_chooses_whether_it_goes_with_its_parent() {
    let mut test = harbour();
    let ann = test.join(());
    let (ship, sailor, sword) = test.edit(|_, room| {
        room.set_view(ann, View::at(Vec2::splat(50.0), Vec2::splat(20.0)));
        crew(room, Vec2::splat(50.0))
    });
    let parrot = test.edit(|_, room| {
        let mast = room.spawn(sword_on(ship)).id();
        room.spawn(Drone { at: Vec2::Y, on: Some(mast.into()), charge: 0 }).id()
    });
    test.settle();
    test.edit(|_, room| room.despawn(ship));
    test.run(seconds(1.0));
    assert_eq!((test[ann].ids::<Sword>(), test.room()[sailor].on), (vec![sword], None));
    assert_near(test[ann].get(sailor).unwrap().at, Vec2::new(52.0, 51.0));
    assert_near(test[ann].get(parrot).unwrap().at, Vec2::new(51.0, 51.0));

    test.edit(|_, room| _ = room.entity(sailor).owned_by(ann));
    test[ann].leave();
    test.run_until(|test| !test.room().exists(sailor));
    assert!(!test.room().exists(sword));
}

#[test]
fn searches_find_a_rider_where_it_is_in_the_world() {
    harbour().edit(|_, room| {
        // With this many, a search goes by the grid.
        (0..500).for_each(|_| _ = room.spawn(Sailor { at: Vec2::splat(-900.0), on: None }));
        let (ship, sailor, _) = crew(room, Vec2::ZERO);
        room[sailor].at = Vec2::new(45.0, 0.0);
        room[ship].place.at = Vec2::new(0.0, 200.0);
        assert_eq!(room.near::<Sailor>(Vec2::new(45.0, 200.0), 1.0), [sailor]);
        assert!(
            [Vec2::new(45.0, 0.0), Vec2::new(0.0, 200.0)]
                .iter()
                .all(|&at| room.near::<Sailor>(at, 1.0).is_empty())
        );
    });
}

#[test]
fn a_cycle_or_a_chain_past_the_limit_is_refused_with_the_names() {
    harbour().edit(|_, room| {
        let (ship, sailor, sword) = crew(room, Vec2::ZERO);
        room.entity(sword).placed_as("excalibur");
        assert_eq!(
            room.attach(sailor, sword).unwrap_err().to_string(),
            r#"an entity cannot ride on itself: Sailor(2v1) on Sword(3v1) "excalibur" on Sailor(2v1)"#
        );
        assert!(matches!(room.attach(sword, sword), Err(AttachError::Cycle(names)) if names.len() == 2));

        let top = (0..6).fold(sword, |parent, _| room.spawn(sword_on(parent)).id());
        let drone = room.spawn(Drone::default()).id();
        let Err(AttachError::TooDeep(names)) = room.attach(drone, top) else {
            panic!("nine ancestors were allowed")
        };
        assert_eq!((names.len(), &*names[0], &*names[9]), (10, "Drone(10v1)", "Ship(1v1)"));
        // What rides on the rider counts too.
        room.attach(drone, ship).unwrap();
        assert!(matches!(room.attach(sailor, drone), Err(AttachError::TooDeep(_))));

        let mine = room.spawn(Mine::default()).id();
        assert!(matches!(room.attach(sailor, mine), Err(AttachError::NoPosition { .. })));
        room.despawn(mine);
        assert!(matches!(room.attach(sailor, mine), Err(AttachError::Missing { .. })));
        assert_eq!((room[sailor].on, room[sailor].at), (Some(ship.into()), Vec2::new(2.0, 1.0)));
    });
}

#[test]
fn a_parent_field_that_is_refused_gets_its_last_value_back() {
    let mut test = harbour();
    let (ship, sailor, sword) = test.edit(|_, room| crew(room, Vec2::ZERO));
    test.run_ticks(1);
    test.edit(|_, room| {
        room[sailor].on = Some(sword.into());
        assert!(room.world_position(sword).is_some());
    });
    test.run_ticks(1);
    assert_eq!(test.room()[sailor].on, Some(ship.into()));

    test.edit(|_, room| (room[sailor].on, room[sword].held_by) = (Some(sword.into()), None));
    test.run_ticks(1);
    assert_eq!(test.edit(|_, room| room.riders(sword)), [sailor.entity()]);
}

#[test]
fn a_loaded_room_has_its_riders() {
    let mut test = harbour();
    let (ship, sailor, sword) = test.edit(|_, room| crew(room, Vec2::splat(30.0)));
    test.run_ticks(30);
    let saved = test.save();
    let [mut first, mut second] = [harbour(), harbour()];
    first.load(&saved).unwrap();
    second.load(&first.save()).unwrap();
    second.edit(|_, room| {
        assert_eq!(room.near::<Sword>(Vec2::new(33.0, 31.0), 0.1), [sword]);
        assert_eq!(room.riders(ship), [sailor.entity()]);
        room.despawn(sailor);
        assert!(!room.exists(sword));
    });
}
