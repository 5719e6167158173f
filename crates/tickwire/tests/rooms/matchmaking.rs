use std::collections::BTreeMap;

use tickwire::EnqueueError;
use tickwire::prelude::*;
use tickwire::testkit::*;

struct HouseRules {
    password: &'static str,
    patience: Duration,
}

/// Sends each player off with the name of their town.
#[derive(Data, Default)]
struct Town {
    dequeued: Vec<Vec<PlayerId>>,
    /// Makes the `matched` hook panic.
    is_cursed: bool,
}

#[game]
impl Game for Town {
    fn settings() -> Settings {
        Settings { persistent: true, spectators: 1, ..Settings::default() }
    }

    fn admit(applicant: &Applicant) -> Result<(), String> {
        assert!(applicant.identity.user != "gremlin", "as ordered");
        let knows_password =
            applicant.filter.get("password").is_some_and(|it| it == applicant.app::<HouseRules>().password);
        match applicant.room {
            Some("palace") if !knows_password => Err(format!("{} needs a password", applicant.identity.user)),
            _ => Ok(()),
        }
    }

    fn matched(&mut self, room: &mut Room<Self>, found: Matched) {
        assert!(!self.is_cursed, "as ordered");
        let Some(arena) = found.destination::<Arena>() else { return room.transfer_party(found) };
        for &player in found.players() {
            room.transfer::<Arena>(player, &arena, room.id().to_owned());
        }
    }

    fn dequeued(&mut self, _: &mut Room<Self>, party: Vec<PlayerId>) {
        self.dequeued.push(party);
    }
}

#[derive(Data, Clone, Debug, Default, PartialEq)]
struct Wanted {
    map: String,
    rating: f64,
}

fn map(name: &str) -> Wanted {
    Wanted { map: name.into(), rating: 0.0 }
}

/// Two against two. A map's name can make its matchmaker go wrong.
#[derive(Data, Default)]
struct Arena {
    /// Each user's team, and where they came from.
    roster: BTreeMap<String, (Option<u8>, String)>,
}

#[game]
impl Game for Arena {
    type Wanted = Wanted;
    type Params = String;
    type Arrival = String;

    fn settings() -> Settings {
        Settings {
            capacity: 4,
            made_by_clients: false,
            reservation_timeout: seconds(8.0),
            ..Settings::default()
        }
    }

    fn admit(_: &Applicant) -> Result<(), String> {
        Err("only the matchmaker sends anyone here".to_owned())
    }

    fn matchmake(waiting: &Waiting<Self>) -> Vec<Match<Self>> {
        let rule = Grouping { teams: 2, patience: Duration::MAX, ..Grouping::default() };
        let mut matches = waiting.group(rule, |wanted| (wanted.map.clone(), wanted.rating));
        let new = || Match::new(String::new());
        for party in waiting.parties() {
            match party.wanted.map.as_str() {
                "panic" => panic!("as ordered"),
                "twice" => matches.extend([new().with(party), new().with(party)]),
                "nobody" => matches.push(new()),
                "everyone" => matches = vec![waiting.parties().iter().fold(new(), Match::with)],
                "patient" if party.waited >= waiting.app::<HouseRules>().patience => {
                    matches.push(new().with_team(7, party))
                }
                _ => {}
            }
        }
        matches
    }

    fn create(&mut self, room: &mut Room<Self>) {
        assert!(room.params() != "broken", "as ordered");
    }

    fn join(&mut self, room: &mut Room<Self>, player: PlayerId, _: ()) {
        let home = room.take_arrival(player).unwrap();
        self.roster.insert(room.identity(player).unwrap().user.clone(), (room.team(player), home));
    }

    fn leave(&mut self, room: &mut Room<Self>, player: PlayerId) {
        self.roster.remove(&room.identity(player).unwrap().user);
        room.backfill(1, room.team(player), map(room.params()));
    }
}

/// It has no hook for matchmaking.
#[derive(Data, Default)]
struct Race;

#[game]
impl Game for Race {
    type Wanted = Wanted;
    type Params = Wanted;

    fn settings() -> Settings {
        Settings { capacity: 3, ..Settings::default() }
    }
}

type Party = Vec<TestPlayer<Town>>;

fn server() -> TestServer {
    let server = Server::new().app(HouseRules { password: "please", patience: seconds(20.0) });
    TestServer::new(server.game::<Town>("town").game::<Arena>("arena").game::<Race>("race"))
}

fn gather(test: &mut TestServer, town: &str, users: &[&str]) -> Party {
    users.iter().map(|user| test.join(user, Join::new("town").room(town))).collect()
}

/// Queues the users as a party, in a town that is named after the first.
fn queue<G: Game>(test: &mut TestServer, users: &[&str], wanted: G::Wanted) -> Party {
    let party = gather(test, users[0], users);
    test.edit::<Town, _>(users[0], |_, room| room.enqueue::<G>(&room.players(), wanted)).unwrap();
    party
}

fn follow(test: &mut TestServer, parties: &[Party]) -> Vec<TestPlayer<Arena>> {
    parties.concat().into_iter().map(|player| test.follow(player)).collect()
}

#[track_caller]
fn stay(test: &mut TestServer, parties: &[Party], duration: Duration) {
    test.run(duration);
    assert!(parties.concat().into_iter().all(|player| test.sent_to(player).is_none()));
}

/// The users of each team of the only arena.
#[track_caller]
fn teams(test: &TestServer) -> Vec<String> {
    let [(arena, _)] = Vec::from_iter(test.rooms::<Arena>())[..] else { panic!("there is not one arena") };
    let mut teams = BTreeMap::<_, Vec<&str>>::new();
    arena.roster.iter().for_each(|(user, (team, _))| teams.entry(team).or_default().push(user));
    teams.into_values().map(|users| users.join(" ")).collect()
}

fn full_arena(test: &mut TestServer) -> Vec<TestPlayer<Arena>> {
    let parties = [["ann", "bo"], ["cy", "di"]].map(|users| queue::<Arena>(test, &users, map("ice")));
    follow(test, &parties)
}

#[test]
fn parties_wait_in_their_rooms_and_then_go_together_with_their_team_and_what_they_carry() {
    let mut test = server();
    let mut parties = vec![
        queue::<Arena>(&mut test, &["ann"], map("ice")),
        queue::<Arena>(&mut test, &["bo", "cy"], map("ice")),
    ];
    let stranger = queue::<Arena>(&mut test, &["ed"], map("sand"));
    stay(&mut test, &parties, seconds(3.0));
    parties.push(queue::<Arena>(&mut test, &["di"], map("ice")));
    follow(&mut test, &parties);
    assert_eq!(teams(&test), ["ann di", "bo cy"]);
    let (arena, room) = test.rooms::<Arena>().next().unwrap();
    assert_eq!((room.params().as_str(), &arena.roster["cy"]), ("ice", &(Some(1), "bo".to_owned())));
    stay(&mut test, &[stranger], seconds(1.0));
}

#[test]
fn with_no_hook_equal_tickets_meet_become_the_parameters_and_start_short_handed_in_the_end() {
    let mut test = server();
    let parties = [("ann", "ice"), ("bo", "sand"), ("cy", "ice")]
        .map(|(user, name)| queue::<Race>(&mut test, &[user], map(name)));
    stay(&mut test, &parties, seconds(9.0));
    let [ann, cy] = [0, 2].map(|party| test.follow::<Race>(parties[party][0]));
    let (_, race) = test.room::<Race>(test[ann].room_id().unwrap());
    assert_eq!((race.params(), Some(race.id())), (&map("ice"), test[cy].room_id()));
    stay(&mut test, &parties[1..2], seconds(5.0));
}

#[test]
fn far_ratings_meet_only_after_a_wait() {
    let mut test = server();
    let parties = [(["ann", "bo"], 1000.0), (["cy", "di"], 1400.0)]
        .map(|(users, rating)| queue::<Arena>(&mut test, &users, Wanted { rating, ..map("ice") }));
    stay(&mut test, &parties, seconds(5.0));
    follow(&mut test, &parties);
    assert!(test.now() < seconds(8.0));
}

#[test]
fn a_party_that_cannot_be_queued_is_told_why_and_leaves_no_trace() {
    let mut test = server();
    gather(&mut test, "main", &["a", "b", "c", "d", "e"]);
    test.join::<Town>("watcher", Join::new("town").room("main").spectate());
    test.edit::<Town, _>("main", |_, room| {
        let (all, watcher) = (room.players(), room.spectators()[0]);
        let mut enqueue = |party: &[PlayerId], name: &str| room.enqueue::<Arena>(party, map(name));
        assert_eq!(enqueue(&[], "ice"), Err(EnqueueError::Empty));
        assert_eq!(enqueue(&all, "ice"), Err(EnqueueError::TooMany { capacity: 4 }));
        assert_eq!(enqueue(&[all[0], watcher], "ice"), Err(EnqueueError::NotAPlayer(watcher)));
        assert!(matches!(enqueue(&all[..1], &"x".repeat(5000)), Err(EnqueueError::TooLarge { .. })));
        assert_eq!(enqueue(&[all[0], all[0]], "ice"), Ok(()));
        assert_eq!(enqueue(&[all[1], all[0]], "sand"), Err(EnqueueError::AlreadyQueued(all[0])));
        assert_eq!((room.is_queued(all[1]), room.dequeue(all[0])), (false, vec![all[0]]));
    });
}

#[test]
fn a_party_that_cancels_is_never_sent_even_when_its_match_has_just_been_found() {
    let mut was_too_late = 0;
    for frames in 0..20 {
        let mut test = server();
        let parties =
            [["ann", "bo"], ["cy", "di"]].map(|users| queue::<Arena>(&mut test, &users, map("ice")));
        (0..frames).for_each(|_| test.run_frame());
        match test.edit::<Town, _>("ann", |_, room| room.dequeue(PlayerId(2))).len() {
            0 => was_too_late += 1,
            _ => stay(&mut test, &parties[..1], seconds(1.0)),
        }
    }
    assert!((1..19).contains(&was_too_late), "{was_too_late}");
}

#[test]
fn a_party_that_queues_and_cancels_over_and_over_makes_one_room_in_3_s_and_delays_nobody() {
    let mut test = server();
    let waiting = queue::<Arena>(&mut test, &["cy", "di"], map("ice"));
    let fickle = gather(&mut test, "ann", &["ann", "bo"]);
    let enqueue = |test: &mut TestServer| {
        test.edit::<Town, _>("ann", |_, room| room.enqueue::<Arena>(&room.players(), map("ice"))).unwrap();
    };
    for _ in 0..20 {
        enqueue(&mut test);
        test.run(seconds(0.1));
        assert_eq!(test.edit::<Town, _>("ann", |_, room| room.dequeue(PlayerId(1))).len(), 2);
    }
    assert_eq!(test.rooms::<Arena>().count(), 1);

    let other = queue::<Arena>(&mut test, &["ed", "flo"], map("ice"));
    follow(&mut test, &[waiting, other]);
    assert!(test.now() < seconds(3.0), "{:?}", test.now());

    enqueue(&mut test);
    let last = queue::<Arena>(&mut test, &["gus", "hal"], map("ice"));
    follow(&mut test, &[fickle, last]);
}

#[test]
fn a_party_loses_its_place_when_one_leaves_or_queues_elsewhere_or_it_fits_no_team() {
    let mut test = server();
    let pair = queue::<Arena>(&mut test, &["ann", "bo"], map("ice"));
    test[pair[0]].leave();
    queue::<Arena>(&mut test, &["cy", "di"], map("ice"));
    test.run(seconds(2.0));
    queue::<Arena>(&mut test, &["di"], map("ice"));
    queue::<Arena>(&mut test, &["ed", "flo", "gus"], map("ice"));
    test.run(seconds(1.0));
    let dequeued =
        |town| test.room::<Town>(town).0.dequeued.iter().flatten().map(|player| player.0).collect::<Vec<_>>();
    assert_eq!(["ann", "cy", "di", "ed"].map(dequeued), [&[2][..], &[1, 2], &[], &[1, 2, 3]]);
    assert_eq!(test.rooms::<Arena>().count(), 0);
}

#[test]
fn a_member_who_is_away_when_the_match_is_found_is_sent_on_when_they_resume() {
    let mut test = server();
    let first = queue::<Arena>(&mut test, &["ann", "bo"], map("ice"));
    test.cut_for(first[1], seconds(3.0));
    let second = queue::<Arena>(&mut test, &["cy", "di"], map("ice"));
    follow(&mut test, &[first, second]);
    assert_eq!(teams(&test), ["ann bo", "cy di"]);
}

#[test]
fn a_pair_fills_the_seats_of_two_leavers_before_any_new_room_is_made() {
    let mut test = server();
    let players = full_arena(&mut test);
    players[2..].iter().for_each(|&player| test[player].leave());
    test.run(seconds(1.0));
    let late = [["ed", "flo"], ["gus", "hal"]].map(|users| queue::<Arena>(&mut test, &users, map("ice")));
    follow(&mut test, &late[..1]);
    stay(&mut test, &late[1..], seconds(10.0));
    assert_eq!(teams(&test), ["ann bo", "ed flo"]);
}

#[test]
fn a_backfilled_seat_is_kept_and_is_asked_for_again_if_its_player_never_comes() {
    let mut test = server();
    let players = full_arena(&mut test);
    test[players[0]].leave();
    let absentee = queue::<Arena>(&mut test, &["ed"], map("ice"));
    test.run_until(|test| test.sent_to(absentee[0]).is_some());
    assert_eq!(test.rooms::<Arena>().next().unwrap().1.expected(), ["ed"]);
    let next = [queue::<Arena>(&mut test, &["flo"], map("ice"))];
    stay(&mut test, &next, seconds(6.0));
    follow(&mut test, &next);
    assert_eq!(teams(&test), ["bo flo", "cy di"]);
}

#[test]
fn a_room_is_sent_nobody_past_its_capacity_or_after_it_has_cancelled() {
    let mut test = server();
    let players = full_arena(&mut test);
    let id = test[players[0]].room_id().unwrap().to_owned();
    test.edit::<Arena, _>(&id, |_, room| room.backfill(3, None, map("ice")));
    let late = [queue::<Arena>(&mut test, &["ed"], map("ice"))];
    stay(&mut test, &late, seconds(1.0));
    test.edit::<Arena, _>(&id, |_, room| room.kick(PlayerId(1), "out"));
    test.edit::<Arena, _>(&id, |_, room| room.cancel_backfills());
    stay(&mut test, &late, seconds(1.0));
    test.edit::<Arena, _>(&id, |_, room| room.backfill(3, Some(0), map("ice")));
    follow(&mut test, &late);
}

#[test]
fn a_panic_or_an_invalid_answer_costs_the_round_and_nobody_their_place() {
    for fault in ["panic", "twice", "nobody", "everyone"] {
        let mut test = server().allow_failure();
        let mut parties = vec![gather(&mut test, "zed", &["zed"])];
        parties.extend([["ann", "bo"], ["cy", "di"]].map(|users| gather(&mut test, users[0], &users)));
        test.edit::<Town, _>("zed", |_, room| room.enqueue::<Arena>(&[PlayerId(1)], map(fault))).unwrap();
        for town in ["ann", "cy"] {
            test.edit::<Town, _>(town, |_, room| room.enqueue::<Arena>(&room.players(), map("ice"))).unwrap();
        }
        stay(&mut test, &parties, seconds(3.0));
        assert_eq!(test.edit::<Town, _>("zed", |_, room| room.dequeue(PlayerId(1))).len(), 1);
        follow(&mut test, &parties[1..]);
        assert_eq!(teams(&test), ["ann bo", "cy di"]);
    }
}

#[test]
#[should_panic = "a party is in its answers twice"]
fn an_invalid_answer_fails_a_test_that_does_not_allow_failure() {
    let mut test = server();
    queue::<Arena>(&mut test, &["ann"], map("twice"));
    test.run(seconds(1.0));
}

#[test]
fn parties_whose_room_cannot_be_made_keep_their_seats_and_their_places() {
    let mut test = server().allow_failure();
    let parties = [["ann", "bo"], ["cy", "di"]].map(|users| queue::<Arena>(&mut test, &users, map("broken")));
    stay(&mut test, &parties, seconds(12.0));
    assert!(test.room::<Town>("ann").1.is_queued(PlayerId(1)));
}

#[test]
fn a_party_is_matched_again_when_its_room_panics_before_sending_it() {
    let mut test = server().allow_failure();
    let first = queue::<Arena>(&mut test, &["ann", "bo"], map("ice"));
    let second = gather(&mut test, "cy", &["cy", "di"]);
    test.edit::<Town, _>("cy", |_, room| room.enqueue::<Arena>(&room.players(), map("ice"))).unwrap();
    // The curse is in no checkpoint by the time that the match comes.
    test.run_until(|test| test.rooms::<Arena>().count() == 1);
    test.edit::<Town, _>("ann", |town, _| town.is_cursed = true);
    follow(&mut test, &[second]);
    let third = queue::<Arena>(&mut test, &["ed", "flo"], map("ice"));
    let players = follow(&mut test, &[first, third]);
    assert_eq!(test[players[0]].room_id(), test[players[3]].room_id());
}

#[test]
fn a_party_keeps_the_time_that_it_has_waited_through_a_restart_and_a_crash() {
    let mut test = server();
    let party = [queue::<Arena>(&mut test, &["ann"], map("patient"))];
    stay(&mut test, &party, seconds(8.0));
    test.restart();
    stay(&mut test, &party, seconds(8.0));
    test.crash();
    follow(&mut test, &party);
    assert!((seconds(20.0)..seconds(25.0)).contains(&test.now()), "{:?}", test.now());
}

#[test]
fn whenever_the_server_crashes_each_party_ends_up_whole_in_one_match_or_still_queued() {
    let mut parted = 0;
    for milliseconds in (0..600).step_by(15) {
        let mut test = server();
        let parties = [["ann", "bo"], ["cy", "di"]].map(|users| gather(&mut test, users[0], &users));
        test.set_store_delay(Duration::from_millis(40));
        for town in ["ann", "cy"] {
            test.edit::<Town, _>(town, |_, room| room.enqueue::<Arena>(&room.players(), map("ice"))).unwrap();
        }
        test.run(Duration::from_millis(90 + milliseconds));
        test.crash();
        test.run(seconds(4.0));
        let sent = |player| test.sent_to(player).map(|to| to.room);
        let rooms = parties.each_ref().map(|party| [sent(party[0]), sent(party[1])]);
        for (town, [room, partners]) in ["ann", "cy"].into_iter().zip(&rooms) {
            let is_queued = test.rooms::<Town>().any(|(_, it)| it.id() == town && it.is_queued(PlayerId(1)));
            assert!(room == partners && room.is_some() != is_queued, "at {milliseconds}: {rooms:?}");
        }
        match rooms {
            [[Some(one), _], [Some(other), _]] => assert_eq!(one, other),
            // One town's departure was stored and the other's was not.
            _ => parted += 1,
        }
        let leaving =
            parties.into_iter().filter(|party| test.sent_to(party[0]).is_some()).collect::<Vec<_>>();
        assert!(!follow(&mut test, &leaving).is_empty());
    }
    assert!(parted <= 3, "{parted}");
}

#[test]
fn a_refused_join_makes_no_room_and_a_panic_costs_only_that_join() {
    let (mut test, palace) = (server().allow_failure(), || Join::new("town").room("palace"));
    let refusal = test.try_join::<Town>("ann", palace()).unwrap_err();
    assert_eq!(refusal, Close::new(CloseCode::Kicked, "ann needs a password"));
    assert_eq!(test.try_join::<Town>("gremlin", palace()).unwrap_err().code, CloseCode::RoomFailed);
    assert_eq!(test.rooms::<Town>().count(), 0);
    test.join::<Town>("ann", palace().filter("password", "please"));
}
