//! Parties that rooms queue, and the hook that refuses joins, on real nodes. The rules themselves are tested in the test kit.

use std::collections::BTreeMap;

use tally::lobby::{Ask, Bout, Camp, Fighter};
use tickwire::client::{Connection, Event, Join, Transfer};
use tickwire_protocol::Control;

use crate::rig::*;

fn lone_node() -> Node {
    Node::run(tally(&[]).env("TALLY_BUILD", "lobby"), reserve_port())
}

fn node_of(redis: &Redis) -> Node {
    redis.run(tally(&[]).env("TALLY_BUILD", "lobby"), reserve_port())
}

/// A player who follows their camp's transfer.
#[derive(Default)]
struct Member {
    camp: Option<Connection<Camp>>,
    bout: Option<Connection<Bout>>,
    replies: Vec<Result<(), String>>,

    /// From the camp.
    welcomes: u32,
}

impl Member {
    fn poll(&mut self) {
        let mut transfer: Option<Transfer> = None;
        if let Some(camp) = &mut self.camp {
            camp.poll();
            while let Some(event) = camp.poll_event() {
                match event {
                    Event::Reply { result, .. } => {
                        self.replies.push(result.map_err(|error| error.to_string()))
                    }
                    Event::Joined { .. } => self.welcomes += 1,
                    Event::Transferred(to) => transfer = Some(to),
                    Event::Closed(close) => assert_eq!(close.code, CloseCode::Transferred),
                    _ => {}
                }
            }
        }
        if let Some(transfer) = transfer {
            self.bout = self.camp.take().map(|camp| camp.follow(transfer));
        }
        if let Some(bout) = &mut self.bout {
            bout.poll();
            while let Some(event) = bout.poll_event() {
                assert!(!matches!(event, Event::Closed(_)), "{event:?}");
            }
        }
    }

    /// The bout that they are in, and their team.
    fn side(&self) -> Option<(String, u8)> {
        let bout = self.bout.as_ref()?;
        Some((bout.room_id()?.to_owned(), bout.avatar::<Fighter>()?.team?))
    }
}

/// Every party of a test, each in a camp of its own.
#[derive(Default)]
struct Parties(Vec<Vec<Member>>);

impl Parties {
    #[track_caller]
    fn until(&mut self, mut condition: impl FnMut(&[Vec<Member>]) -> bool) {
        eventually(|| {
            self.0.iter_mut().flatten().for_each(Member::poll);
            condition(&self.0)
        });
    }

    /// Seats a party through this node, and returns its number.
    fn add(&mut self, address: std::net::SocketAddr, size: usize) -> usize {
        let (number, url) = (self.0.len(), format!("ws://{address}/ws"));
        let open = |_| Connection::open(&url, Join::new("camp").room(format!("camp-{number}")));
        self.0
            .push((0..size).map(open).map(|camp| Member { camp: Some(camp), ..Member::default() }).collect());
        self.until(|parties| parties[number].iter().flat_map(|it| &it.camp).all(|camp| camp.is_complete()));
        number
    }

    #[track_caller]
    fn ask(&mut self, party: usize, ask: Ask) {
        self.0[party][0].camp.as_mut().unwrap().request(ask).unwrap();
        self.until(|parties| !parties[party][0].replies.is_empty());
        self.0[party][0].replies.pop().unwrap().unwrap();
    }

    #[track_caller]
    fn queue(&mut self, node: &Node, size: usize, mode: &str) -> usize {
        let party = self.add(node.address, size);
        self.ask(party, Ask::Queue { mode: mode.into() });
        party
    }

    /// Waits until these parties are in bouts, each on one side.
    #[track_caller]
    fn sides<const N: usize>(&mut self, numbers: [usize; N]) -> [(String, u8); N] {
        self.until(|parties| numbers.iter().flat_map(|&it| &parties[it]).all(|it| it.side().is_some()));
        numbers.map(|number| {
            let side = self.0[number][0].side();
            assert!(self.0[number].iter().all(|member| member.side() == side));
            side.unwrap()
        })
    }
}

#[test]
fn parties_on_any_nodes_fill_both_teams_and_a_leavers_seat_is_filled_again() {
    let redis = Redis::start();
    for nodes in [vec![lone_node()], vec![node_of(&redis), node_of(&redis), node_of(&redis)]] {
        let (mut parties, mut turn) = (Parties::default(), nodes.iter().cycle());
        let mut queue = |parties: &mut Parties, size, mode| parties.queue(turn.next().unwrap(), size, mode);
        let stranger = queue(&mut parties, 1, "sand");
        let numbers = [1, 2, 1].map(|size| queue(&mut parties, size, "ice"));
        let [ann, pair, bo] = parties.sides(numbers);
        assert!(ann == bo && ann.0 == pair.0 && ann.1 != pair.1);
        assert_eq!(parties.0[numbers[0]][0].bout.as_ref().unwrap().avatar::<Fighter>().unwrap().mode, "ice");

        let mut leaver = parties.0[numbers[1]].pop().unwrap().bout.unwrap();
        leaver.leave();
        leaver.poll();
        let late = queue(&mut parties, 1, "ice");
        assert_eq!(parties.sides([late]), [pair]);
        assert!(parties.0[stranger][0].bout.is_none());
    }
}

#[test]
fn parties_that_wait_on_a_node_that_is_killed_are_matched_all_the_same_and_once() {
    parties_outlast(Process::kill);
}

#[test]
fn parties_that_wait_on_a_node_that_hands_over_are_matched_all_the_same_and_once() {
    parties_outlast(Process::stop);
}

fn parties_outlast(end: fn(&mut Process)) {
    let redis = Redis::with_short_leases();
    let mut doomed = node_of(&redis);
    // The camps are made while their node is the only one, and then their players come through another.
    let mut founders = Parties::default();
    (0..3).for_each(|_| _ = founders.add(doomed.address, 1));
    let rejoin =
        |camp: Connection<Camp>| Join::new("camp").resume(camp.seat().unwrap()).guest(camp.guest().unwrap());
    let joins: Vec<_> =
        founders.0.into_iter().flatten().flat_map(|founder| founder.camp).map(rejoin).collect();
    let survivors = [node_of(&redis), node_of(&redis)];
    let mut parties = Parties::default();
    for (number, join) in joins.into_iter().enumerate() {
        let camp = Connection::open(&format!("ws://{}/ws", survivors[number % 2].address), join);
        parties.0.push(vec![Member { camp: Some(camp), ..Member::default() }]);
        parties.until(|parties| parties[number][0].camp.as_ref().unwrap().is_complete());
        parties.ask(number, Ask::Queue { mode: "ice".into() });
    }
    end(&mut doomed);
    // The fourth comes only once the three camps run elsewhere, so each of their tickets has been offered twice.
    parties.until(|parties| parties.iter().flatten().all(|member| member.welcomes == 2));
    let fourth = parties.queue(&survivors[0], 1, "ice");

    let mut sides = BTreeMap::<_, u32>::new();
    parties.sides([0, 1, 2, fourth]).into_iter().for_each(|side| *sides.entry(side).or_default() += 1);
    let sides: Vec<_> = sides.into_iter().collect();
    assert!(matches!(&sides[..], [((one, 0), 2), ((other, 1), 2)] if one == other), "{sides:?}");
}

#[test]
fn a_party_keeps_its_place_when_its_server_is_killed_and_started_again() {
    let (mut node, mut parties) = (lone_node(), Parties::default());
    let first = parties.queue(&node, 2, "ice");
    node.kill();
    node.revive();
    let second = parties.queue(&node, 2, "ice");
    let [first, second] = parties.sides([first, second]);
    assert_eq!(first.0, second.0);
}

#[test]
fn a_matchmaker_that_panics_costs_its_round_and_a_room_that_cannot_be_made_costs_nobody_their_seat() {
    let (node, mut parties) = (lone_node(), Parties::default());
    let culprit = parties.queue(&node, 1, "panic");
    node.says("the matchmaker has lost a round: it panicked with \"as ordered\"");
    let [one, other, unlucky, also_unlucky] =
        ["ice", "ice", "broken", "broken"].map(|mode| parties.queue(&node, 2, mode));
    parties.ask(culprit, Ask::Cancel);
    parties.sides([one, other]);
    node.says("a match's room could not be got ready");
    [unlucky, also_unlucky].into_iter().for_each(|party| parties.ask(party, Ask::Cancel));
}

#[test]
fn a_refused_join_makes_no_room_and_a_panic_costs_only_that_join() {
    let node = lone_node();
    let hello = |hello: Value| Socket::open(node.address).hello(hello);
    let refusal = hello(json!({ "game": "camp", "room": "palace" })).closed();
    assert_eq!((refusal.code, refusal.reason.as_str()), (CloseCode::Kicked, "palace is no camp"));
    assert_eq!(
        hello(json!({ "game": "camp", "filter": { "door": "panic" } })).closed().code,
        CloseCode::RoomFailed
    );
    assert_eq!(hello(json!({ "game": "bout", "queue": { "size": 2 } })).closed().code, CloseCode::NotFound);

    // The server's choice of room is no camp by name, so the hook would refuse this resume.
    let seat = hello(json!({ "game": "camp" })).welcome();
    let resume = json!({ "token": seat.token, "timeline": seat.timeline });
    assert_eq!(
        hello(json!({ "game": "camp", "room": seat.room, "resume": resume })).welcome().player,
        seat.player
    );
    eventually(|| get(node.address, "/api/rooms?game=camp").1.contains(&seat.room));
    assert!(!get(node.address, "/api/rooms?game=camp").1.contains("palace"));
}

#[test]
fn a_player_who_is_redirected_to_the_servers_choice_is_not_refused_for_naming_it() {
    let redis = Redis::start();
    let public = || {
        let port = reserve_port();
        redis.run(
            tally(&["--public-url", &format!("http://127.0.0.1:{port}")]).env("TALLY_BUILD", "lobby"),
            port,
        )
    };
    let owner = public();
    let room = Socket::open(owner.address).hello(json!({ "game": "camp" })).welcome().room;
    let other = public();
    eventually(|| get(other.address, "/api/rooms?game=camp").1.contains(&room));
    let answer = Socket::open(other.address).hello(json!({ "game": "camp" })).answer();
    assert!(matches!(answer, Control::Redirect { .. }), "{answer:?}");

    let camp = Connection::open(&format!("ws://{}/ws", other.address), Join::new("camp"));
    let mut parties = Parties(vec![vec![Member { camp: Some(camp), ..Member::default() }]]);
    parties.until(|parties| parties[0][0].camp.as_ref().unwrap().room_id() == Some(&room));
    let claimed = json!({ "game": "camp", "room": room, "redirected": true });
    assert_eq!(Socket::open(owner.address).hello(claimed).closed().code, CloseCode::Kicked);
}
