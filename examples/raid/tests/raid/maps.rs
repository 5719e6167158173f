use raid::games::town::{Stroll, Visitor};

use super::*;

#[test]
fn every_chest_and_waystone_can_be_walked_to() {
    let maps = Maps::load();
    for map in [Dungeon::Crypt, Dungeon::Forge].map(|dungeon| maps.dungeon(dungeon)) {
        assert!(map.places(b'X').count() > 0 && map.places(b'C').count() > 0);
        for goal in map.places(b'C').chain(map.places(b'X')) {
            let mut at = map.entrance();
            let arrives = (0..200).any(|_| {
                let heading = map.next_towards(at, goal).unwrap() - at;
                at = (0..3).fold(at, |at, _| map.walk(at, heading.normalize_or_zero(), 1.0 / 30.0));
                at.distance(goal) < 0.6
            });
            assert!(arrives, "the way to {goal} ends at {at}");
        }
    }
}

/// `browser.test.js` holds the page's step to these.
#[test]
fn a_walker_stays_out_of_walls_as_the_recorded_steps_say() {
    let (map, mut vectors) = (Maps::load().town, StepVectors::new());
    // Into the bonfire, the corner of the shop, and the angle between two trees.
    for (at, heading) in
        [((20.3, 15.9), (0.0, -1.0)), ((15.6, 12.6), (-1.0, -0.8)), ((4.7, 4.6), (-0.5, -0.5))]
    {
        let mut visitor = Visitor { at: at.into(), name: String::new() };
        for _ in 0..8 {
            vectors.record(&mut visitor, &Stroll { heading: heading.into() }, |visitor, stroll| {
                visitor.at = map.walk(visitor.at, stroll.heading, 1.0 / 30.0);
            });
            assert!(!map.is_solid(visitor.at));
        }
    }
    vectors.check("tests/steps/walk.json");
}
