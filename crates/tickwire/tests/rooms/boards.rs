//! Leaderboards, from hooks.

use tickwire::prelude::*;
use tickwire::testkit::*;
use tickwire::{Board, Rank};

const TOTAL: Board = Board::sum("points");
const BEST: Board = Board::highest("points").daily();
const WORST: Board = Board::lowest("points").weekly();

/// Each request scores on every board, and is answered with the top of `TOTAL`.
#[derive(Data, Default)]
struct Darts {
    thrown: i64,
}

#[game]
impl Game for Darts {
    type Options = String;
    type Command = i64;
    type Request = i64;
    type Reply = Vec<Rank>;
    type Event = (Ticket, Option<Vec<Rank>>);

    fn join(&mut self, room: &mut Room<Self>, player: PlayerId, name: String) {
        room.set_label(player, name);
    }

    fn command(&mut self, room: &mut Room<Self>, player: PlayerId, points: i64) {
        self.thrown += points;
        [TOTAL, BEST, WORST].into_iter().for_each(|board| room.score(board, player, points));
    }

    fn request(&mut self, room: &mut Room<Self>, ticket: Ticket, points: i64) {
        self.command(room, ticket.player(), points);
        room.ranks(TOTAL.top(10), move |ranks| (ticket, ranks));
    }

    fn event(&mut self, room: &mut Room<Self>, (ticket, ranks): (Ticket, Option<Vec<Rank>>)) {
        room.reply(ticket, ranks.ok_or("interrupted".to_owned()));
    }

    fn leave(&mut self, room: &mut Room<Self>, player: PlayerId) {
        room.score(Board::sum("visits"), player, 1);
    }
}

fn lines(ranks: Vec<Rank>) -> Vec<String> {
    ranks.iter().map(|Rank { rank, name, score, .. }| format!("{rank} {name} {score}")).collect()
}

#[test]
fn a_board_keeps_the_sum_the_highest_or_the_lowest_and_a_hook_reads_what_it_has_just_scored() {
    let mut test = TestRoom::<Darts>::new();
    let [ann, bob] = ["Ann", "Bob"].map(|name| test.join(name.into()));
    [5, -2, 9].into_iter().for_each(|points| test[ann].send(points).unwrap());
    let told = test.ask(bob, 7).unwrap();
    assert!(told.iter().all(|rank| rank.user.is_empty()), "a client was sent a user's id");
    assert_eq!(lines(told), ["1 Ann 12", "2 Bob 7"]);
    assert_eq!(lines(test.ranks(BEST.top(10))), ["1 Ann 9", "2 Bob 7"]);
    assert_eq!(lines(test.ranks(WORST.top(10))), ["1 Ann -2", "2 Bob 7"]);
    let user = test.room().identity(bob).unwrap().user.clone();
    test.edit(|_, room| room.set_label(bob, "Robert"));
    test.ask(bob, 5).unwrap();
    assert_eq!(lines(test.ranks(TOTAL.around(&user, 1))), ["1 Robert 12"]);
    assert_eq!(lines(test.ranks(BEST.around(&user, 1))), ["2 Robert 7"]);
}

#[test]
fn a_new_day_or_week_starts_empty_and_the_old_one_can_still_be_read() {
    let mut test = TestRoom::<Darts>::new();
    let ann = test.join("Ann".into());
    for (points, days) in [(3, 1), (2, 6)] {
        test.ask(ann, points).unwrap();
        test.skip_days(days);
    }
    let read = |board: Board, ago| lines(test.ranks(board.top(1).ago(ago))).concat();
    assert_eq!([0, 5, 6, 7].map(|ago| read(BEST, ago)), ["", "", "1 Ann 2", "1 Ann 3"]);
    assert_eq!([0, 1].map(|ago| read(WORST, ago)), ["", "1 Ann 2"]);
    assert_eq!([0, 1].map(|ago| read(TOTAL, ago)), ["1 Ann 5", ""]);
}

#[test]
fn a_player_scores_until_the_end_of_leave_and_any_user_can_be_scored_for_within_bounds() {
    let mut test = TestRoom::<Darts>::new();
    let [ann, _] = ["Ann", "Bob"].map(|name| test.join(name.into()));
    test[ann].leave();
    test.settle();
    test.edit(|_, room| {
        room.score(TOTAL, ann, 1);
        (0..2).for_each(|_| room.score_user(TOTAL, "guild-1", "G".repeat(99), i64::MAX));
    });
    test.run_ticks(1);
    assert_eq!(lines(test.ranks(Board::sum("visits").top(10))), ["1 Ann 1"]);
    assert_eq!(lines(test.ranks(TOTAL.top(10))), [format!("1 {} {}", "G".repeat(64), Board::MAX_SCORE)]);
}

#[test]
fn through_crashes_and_outages_a_board_has_exactly_the_points_that_its_room_has() {
    let mut test = TestServer::new(Server::new().game::<Darts>("darts"));
    test.set_store_delay(millis(40));
    let ann = test.join::<Darts>("ann", Join::new("darts").room("pub").options(&"Ann".to_owned()));
    let (mut rng, mut sent) = (Rng::new(1), 0);
    for _ in 0..40 {
        for _ in 0..rng.range(1..8) {
            sent += i64::from(test[ann].send(1).is_ok());
            test.run(millis(rng.range(0..400)));
        }
        match rng.range(0..3) {
            0 => test.crash(),
            1 => test.stop_store_for(millis(rng.range(0..3000))),
            _ => {}
        }
    }
    test.settle();
    test.run(seconds(6.0));
    let thrown = test.room::<Darts>("pub").0.thrown;
    assert!(thrown > 20 && thrown < sent, "{thrown} of {sent} were kept");
    assert_eq!(lines(test.ranks(TOTAL.top(10))), [format!("1 Ann {thrown}")]);
}

#[test]
#[should_panic(expected = "a board's name must be")]
fn a_name_that_could_be_taken_for_another_boards_is_refused() {
    Board::sum("points:sum:daily");
}
