use super::*;

#[test]
fn splitting_starts_at_mass_36_and_throws_a_half_about_780() {
    // Cells that cannot steer show the throw alone.
    let mut test = world(Rules { start_speed: 0.0, ..bare() });
    let ann = player(&mut test, "Ann", 0.0, 35.0);
    act(&mut test, ann, Action::Aim { offset: Vec2::Y * 300.0 });
    act(&mut test, ann, Action::Split);
    assert_eq!(masses(&test, ann), [35.0]);

    place(&mut test, ann, 0.0, 36.0);
    act(&mut test, ann, Action::Split);
    test.run(seconds(3.0));
    assert_eq!(masses(&test, ann), [18.0, 18.0]);
    assert_near(cells(&test, ann)[1].at.y - MIDDLE.y, 780.0, 5.0);
}

#[test]
fn a_player_has_at_most_16_cells_which_keep_apart_and_merge_after_30_seconds() {
    let mut test = world(bare());
    let ann = player(&mut test, "Ann", 0.0, 1600.0);
    for _ in 0..6 {
        act(&mut test, ann, Action::Split);
    }
    test.run(seconds(28.0));
    assert_eq!(masses(&test, ann), [100.0; 16]);
    let apart = cells(&test, ann);
    assert!(apart[1..].iter().all(|cell| cell.at.distance(apart[0].at) > 160.0));

    test.run(seconds(6.0));
    assert_eq!(masses(&test, ann), [1600.0]);
}

#[test]
fn ejecting_starts_at_mass_36_costs_18_and_throws_a_blob_worth_14() {
    let mut test = world(bare());
    let (bob, ann) = (player(&mut test, "Bob", 800.0, 100.0), player(&mut test, "Ann", 0.0, 36.0));
    act(&mut test, ann, Action::Eject);
    act(&mut test, ann, Action::Eject);
    assert_eq!(test.room().count::<Blob>(), 1);
    test.run(seconds(2.0));
    assert_eq!((masses(&test, ann), masses(&test, bob)), (vec![18.0], vec![114.0]));
}

#[test]
fn only_the_newest_blobs_last() {
    let mut test = world(Rules { max_blobs: 3, ..bare() });
    let ann = player(&mut test, "Ann", 0.0, 300.0);
    for _ in 0..8 {
        act(&mut test, ann, Action::Eject);
    }
    assert_eq!((masses(&test, ann), test.room().count::<Blob>()), (vec![156.0], 3));
}

#[test]
fn a_small_cell_hides_under_a_virus_and_a_larger_one_eats_it_and_bursts() {
    let mut test = world(Rules { viruses: 1, ..bare() });
    let ann = player(&mut test, "Ann", 0.0, 120.0);
    test.edit(|_, room| room.all_mut::<Virus>().for_each(|virus| virus.at = MIDDLE));
    test.run_ticks(5);
    assert_eq!(masses(&test, ann), [120.0]);

    place(&mut test, ann, 0.0, 500.0);
    test.run_ticks(2);
    assert_eq!(masses(&test, ann).len(), 16);
    assert_near(masses(&test, ann).iter().sum(), 600.0, 0.01);
    assert_eq!(test.room().all::<Virus>().filter(|virus| virus.at != MIDDLE).count(), 1);
}

#[test]
fn the_seventh_blob_makes_a_virus_shoot_a_new_one() {
    let mut test = world(bare());
    let ann = player(&mut test, "Ann", 0.0, 300.0);
    virus(&mut test, 500.0);
    for blobs in 1..=7 {
        act(&mut test, ann, Action::Eject);
        test.run(seconds(2.0));
        assert_eq!(test.room().count::<Virus>(), if blobs < 7 { 1 } else { 2 });
    }
    assert_near(test.room().all::<Virus>().last().unwrap().at.x - MIDDLE.x, 500.0 + 780.0, 5.0);
}

#[test]
fn viruses_and_mass_stop_at_their_limits() {
    let mut test = world(Rules { max_viruses: 1, virus_feeds: 1, ..bare() });
    let ann = player(&mut test, "Ann", 0.0, 300.0);
    virus(&mut test, 500.0);
    act(&mut test, ann, Action::Eject);
    test.run(seconds(2.0));
    assert_eq!((test.room().count::<Virus>(), test.room().count::<Blob>()), (1, 0));

    let bob = player(&mut test, "Bob", -1100.0, 22_400.0);
    test.run_ticks(2);
    assert_eq!(masses(&test, bob), [22_500.0]);
}
