//! A guest's data goes to an account; and a user's data is found, exported and deleted.

use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use tickwire::axum::{Router, routing};
use tickwire::prelude::*;
use tickwire::{Board, Caller, HandleError, Linked, Options, Running};
use tickwire_protocol::Control;

use crate::rig::*;

const HAUL: Board = Board::sum("haul");
const RATING: Board = Board::latest("rating");
const BEST: Board = Board::highest("best");

#[derive(Data, Default, Debug, PartialEq)]
struct Purse {
    gold: u64,
}

/// Whoever joins finds some gold, which is scored when they leave.
#[derive(Data, Default)]
struct Mine;

#[game]
impl Game for Mine {
    type Profile = Purse;
    type Options = u32;
    type Arrival = u64;
    /// A user, who need not be here, and their haul.
    type Event = (String, u32);

    fn settings() -> Settings {
        Settings { reservation_timeout: Duration::from_millis(500), ..Settings::default() }
    }

    fn event(&mut self, room: &mut Room<Self>, (user, haul): (String, u32)) {
        room.score_user(HAUL, &user, "late", haul.into());
    }

    fn unclaimed(gold: u64, purse: &mut Purse) {
        purse.gold += gold;
    }

    fn join(&mut self, room: &mut Room<Self>, player: PlayerId, found: u32) {
        room.profile_mut(player).unwrap().gold += u64::from(found);
        room.score(BEST, player, i64::from(found));
        room.set_label(player, found.to_string());
    }

    fn leave(&mut self, room: &mut Room<Self>, player: PlayerId) {
        room.score(HAUL, player, room.label(player).parse::<i64>().unwrap());
    }
}

fn server() -> Server {
    Server::new().game::<Mine>("mine")
}

/// A seat, and the guest's token that came before it, if one did.
fn dig(node: &Running, found: u32, credentials: Value) -> (Socket, Option<String>) {
    let mut hello = json!({ "game": "mine", "options": found, "private": true });
    hello.as_object_mut().unwrap().extend(credentials.as_object().unwrap().clone());
    let (mut socket, mut token) = (Socket::open(node.address()).hello(hello), None);
    loop {
        match socket.any_control() {
            Control::Guest { token: new } => token = Some(new),
            Control::Welcome(_) => return (socket, token),
            other => assert!(matches!(other, Control::Waiting { .. }), "{other:?}"),
        }
    }
}

/// A new guest's seat, user and token.
fn guest(node: &Running, found: u32) -> (Socket, String, String) {
    let (socket, token) = dig(node, found, json!({}));
    let token = token.unwrap();
    (socket, user_of(&token).to_owned(), token)
}

/// The seat and the user that a linked guest's token gets. It tries again if told to, as a client does.
fn guest_in_place_of(node: &Running, found: u32, spent_token: &str) -> (Socket, String) {
    let mut seated = None;
    eventually(|| {
        let hello = json!({ "game": "mine", "options": found, "private": true, "guest": spent_token });
        let (mut socket, mut user) = (Socket::open(node.address()).hello(hello), None);
        loop {
            match socket.any_control() {
                Control::Guest { token } => user = Some(user_of(&token).to_owned()),
                Control::Welcome(_) => {
                    break seated = Some((socket, user.expect("the spent token got a seat")));
                }
                Control::Close(close) => break assert_eq!(close.code, CloseCode::Unavailable),
                other => assert!(matches!(other, Control::Waiting { .. }), "{other:?}"),
            }
        }
        seated.is_some()
    });
    seated.unwrap()
}

fn user_of(guest_token: &str) -> &str {
    guest_token.split('.').next().unwrap()
}

/// The user's gold, and their scores in the order of the boards' names.
fn data(node: &Running, user: &str) -> (Option<u64>, Vec<i64>) {
    let all: Value = serde_json::from_str(&finish(node.export_user(user)).unwrap()).unwrap();
    let scores = all["scores"].as_array().unwrap().iter().map(|score| score["value"].as_i64().unwrap());
    (all["profiles"]["Purse"]["gold"].as_u64(), scores.collect())
}

#[test]
fn a_guest_who_signs_in_on_another_node_keeps_everything_and_the_old_token_opens_nothing() {
    let redis = Redis::start();
    let nodes = embed_pair(&redis, server);
    let (old_seat, user, token) = guest(&nodes[0], 7);
    let (_seat, new_token) = dig(&nodes[1], 1, json!({ "guest": token, "auth": jwt("ann") }));
    assert_eq!((new_token.as_deref(), old_seat.closed().code), (Some(""), CloseCode::Replaced));
    assert_eq!([data(&nodes[0], "ann"), data(&nodes[0], &user)], [(Some(8), vec![7, 7]), (None, vec![])]);

    assert_eq!(finish(nodes[0].link_guest(&user, "ann")), Ok(Linked::Moved));
    let (_copy, new_guest) = guest_in_place_of(&nodes[0], 2, &token);
    assert_eq!(
        ["ann", &user, &new_guest].map(|user| data(&nodes[1], user)),
        [(Some(8), vec![7, 7]), (None, vec![]), (Some(2), vec![2])]
    );
}

#[test]
fn what_a_guest_was_carrying_between_rooms_follows_them_to_the_account() {
    let node = server().start(signing_in()).unwrap();
    let (_old_seat, user, _) = guest(&node, 7);
    finish(node.make_room::<Mine>((), [(user.clone(), 50)])).unwrap();
    assert_eq!(finish(node.link_guest(&user, "ann")), Ok(Linked::Moved));
    finish(node.make_room::<Mine>((), [(user.clone(), 100)])).unwrap();
    eventually(|| data(&node, "ann").0 == Some(157));
    assert_eq!(admin(node.address(), &format!("user?user={user}"), None).1["linked_to"], "ann");
}

#[test]
fn a_purchase_for_a_linked_guest_reaches_the_account_once_and_their_token_does_not() {
    let routes = Router::new().route("/me", routing::get(async |caller: Caller| caller.user.clone()));
    let node = server().routes(routes).start(signing_in()).unwrap();
    let (_old_seat, user, token) = guest(&node, 7);
    let buy = |key| finish(node.edit_profile::<Purse>(&user, key, |purse| purse.gold += 100)).unwrap();
    assert!(buy("before"));
    assert_eq!(bearing(node.address(), "GET /me", &token, ""), (200, user.clone()));
    assert_eq!(finish(node.link_guest(&user, "ann")), Ok(Linked::Moved));
    assert!(matches!(finish(node.link_guest(&user, "bo")), Err(HandleError::Invalid(_))));

    let _seat = dig(&node, 0, json!({ "auth": jwt("ann") }));
    assert_eq!(["before", "after", "after"].map(buy), [false, true, false]);
    assert_eq!([data(&node, "ann").0, data(&node, &user).0], [Some(207), None]);
    assert_eq!(finish(node.profile::<Purse>(&user)), Ok(Some(Purse { gold: 207 })));
    eventually(|| bearing(node.address(), "GET /me", &token, "").0 == 401);
}

#[test]
fn only_a_guest_is_linked_and_only_to_an_account() {
    let node = server().start(signing_in()).unwrap();
    let [(_one_seat, one, _), (_other_seat, other, _)] = [7, 8].map(|found| guest(&node, found));
    finish(node.edit_profile::<Purse>("bo", "gift", |purse| purse.gold = 1)).unwrap();
    for (from, to) in [("bo", "ann"), (&one, &other), (&one, &one)] {
        assert!(matches!(finish(node.link_guest(from, to)), Err(HandleError::Invalid(_))), "{from} to {to}");
    }
    finish(node.make_room::<Mine>((), [("bo".to_owned(), 50)])).unwrap();
    eventually(|| data(&node, "bo").0 == Some(51));
    assert_eq!(["ann", &one, &other].map(|user| data(&node, user).0), [None, Some(7), Some(8)]);
}

#[test]
fn a_guest_who_is_linked_in_the_middle_of_a_join_is_told_to_try_again() {
    static IS_CHECKED: AtomicBool = AtomicBool::new(false);
    static IS_LINKED: AtomicBool = AtomicBool::new(false);
    // The hook runs after the guest's token has been checked.
    let hook = async |login: Login| {
        while login.token.is_some() && !IS_LINKED.load(SeqCst) {
            IS_CHECKED.store(true, SeqCst);
            tokio::time::sleep(Duration::from_millis(1)).await;
        }
        Ok(login.guest())
    };
    let node = server().auth(hook).start(Options::ephemeral()).unwrap();
    let (_old_seat, user, token) = guest(&node, 7);
    let hello = json!({ "game": "mine", "options": 2, "private": true, "guest": token, "auth": "slow" });
    let window = Socket::open(node.address()).hello(hello);
    eventually(|| IS_CHECKED.load(SeqCst));
    assert_eq!(finish(node.link_guest(&user, "ann")), Ok(Linked::Moved));
    IS_LINKED.store(true, SeqCst);
    let close = window.closed();
    assert_eq!(
        (close.code, &*close.reason),
        (CloseCode::Unavailable, "the guest has just been linked to an account")
    );
    let (_seat, new_guest) = guest_in_place_of(&node, 2, &token);
    assert_eq!(["ann", &user, &new_guest].map(|user| data(&node, user).0), [Some(7), None, Some(2)]);
}

#[test]
fn nothing_comes_back_to_a_deleted_account_through_its_guests() {
    on_each_store(|store| {
        let [node, _other] = embed_pair(store, server);
        let [user, others] = ["ann", "anna"].map(|account| {
            let (_old_seat, user, _) = guest(&node, 7);
            assert_eq!(finish(node.link_guest(&user, account)), Ok(Linked::Moved));
            user
        });
        finish(node.delete_user("ann")).unwrap();
        let link_of = |user| admin(node.address(), &format!("user?user={user}"), None).1["linked_to"].clone();
        assert_eq!([&user, &others].map(link_of), [Value::Null, json!("anna")]);
        let purchase = finish(node.edit_profile::<Purse>(&user, "late", |purse| purse.gold += 100));
        assert!(matches!(purchase, Err(HandleError::Invalid(_))));

        let _seat = dig(&node, 0, json!({ "auth": jwt("bo") }));
        let room = finish(node.locate("bo")).unwrap().remove(0).room;
        for user in [&user, &others] {
            finish(node.make_room::<Mine>((), [(user.clone(), 50)])).unwrap();
            assert_eq!(finish(node.send_to_room::<Mine>(&room, (user.clone(), 20))), Ok(true));
        }
        eventually(|| data(&node, "anna") == (Some(57), vec![7, 27]) && data(&node, &user).1.is_empty());
        assert_eq!([data(&node, "ann"), data(&node, &user)], [(None, vec![]), (None, vec![])]);
    });
}

#[test]
fn a_linked_guests_token_stays_spent_when_they_are_deleted() {
    let node = server().start(signing_in()).unwrap();
    let (_old_seat, user, token) = guest(&node, 7);
    assert_eq!(finish(node.link_guest(&user, "ann")), Ok(Linked::Moved));
    finish(node.delete_user(&user)).unwrap();
    assert_ne!(guest_in_place_of(&node, 2, &token).1, user);
    assert_eq!((finish(node.profile::<Purse>(&user)), data(&node, "ann").0), (Ok(None), Some(7)));
}

#[test]
fn a_score_that_a_room_stores_for_a_guest_after_the_link_reaches_the_account() {
    let node = server().start(signing_in()).unwrap();
    let (_seat, (_old_seat, user, _)) = (dig(&node, 0, json!({ "auth": jwt("bo") })), guest(&node, 7));
    assert_eq!(finish(node.link_guest(&user, "ann")), Ok(Linked::Moved));
    let room = finish(node.locate("bo")).unwrap().remove(0).room;
    assert_eq!(finish(node.send_to_room::<Mine>(&room, (user.clone(), 20))), Ok(true));
    eventually(|| data(&node, "ann").1 == [7, 27]);
    assert_eq!(data(&node, &user), (None, vec![]));
}

#[test]
fn what_a_deleted_user_was_carrying_makes_them_no_new_profile() {
    let node = server().start(signing_in()).unwrap();
    finish(node.make_room::<Mine>((), ["ann", "bo"].map(|user| (user.to_owned(), 50)))).unwrap();
    finish(node.delete_user("ann")).unwrap();
    finish(node.make_room::<Mine>((), [("ann".to_owned(), 1)])).unwrap();
    eventually(|| data(&node, "ann").0.is_some() && data(&node, "bo").0 == Some(50));
    assert_eq!(data(&node, "ann").0, Some(1));
}

#[test]
fn with_no_merge_an_account_that_has_a_profile_and_the_guest_each_keep_their_own() {
    let node = server().start(signing_in()).unwrap();
    finish(node.edit_profile::<Purse>("ann", "gift", |purse| purse.gold = 100)).unwrap();
    let (_old_seat, user, token) = guest(&node, 7);
    assert_eq!(data(&node, &user), (Some(7), vec![7]));
    let (_seat, new_token) = dig(&node, 1, json!({ "guest": token, "auth": jwt("ann") }));
    assert_eq!((new_token, finish(node.locate(&user)).unwrap().len()), (None, 1));
    assert_eq!([data(&node, "ann"), data(&node, &user)], [(Some(101), vec![1]), (Some(7), vec![7])]);
}

#[test]
fn many_links_at_once_merge_a_profile_and_add_the_scores_exactly_once() {
    on_each_store(|store| {
        let nodes = embed_pair(store, || {
            server().merge_profiles::<Purse>(|account, guest| account.gold += guest.gold)
        });
        let _seat = dig(&nodes[0], 100, json!({ "auth": jwt("ann") }));
        let (_old_seat, user, _) = guest(&nodes[1], 7);
        std::thread::scope(|scope| {
            for node in nodes.iter().cycle().take(8) {
                scope.spawn(|| assert_eq!(finish(node.link_guest(&user, "ann")), Ok(Linked::Moved)));
            }
        });
        assert_eq!(
            [data(&nodes[0], "ann"), data(&nodes[0], &user)],
            [(Some(107), vec![100, 107]), (None, vec![])]
        );
    });
}

#[test]
fn an_account_keeps_its_own_latest_score_and_its_name_when_a_guest_is_linked() {
    #[derive(Data, Default)]
    struct Duel;

    #[game]
    impl Game for Duel {
        type Options = u32;

        fn join(&mut self, room: &mut Room<Self>, player: PlayerId, rating: u32) {
            room.set_label(player, format!("rated {rating}"));
            room.score(RATING, player, rating.into());
        }
    }

    let node = Server::new().game::<Duel>("mine").start(signing_in()).unwrap();
    let board = || {
        Vec::from_iter(finish(node.ranks(RATING.top(9))).unwrap().into_iter().map(|it| (it.name, it.score)))
    };
    let (_seat, (_old_seat, user, _)) = (dig(&node, 1201, json!({ "auth": jwt("ann") })), guest(&node, 1215));
    eventually(|| board().len() == 2);
    assert_eq!(finish(node.link_guest(&user, "ann")), Ok(Linked::Moved));
    assert_eq!(board(), [("rated 1201".to_owned(), 1201)]);
}

#[test]
fn a_merge_that_panics_or_a_banned_guest_moves_nothing_and_the_account_still_gets_in() {
    let node = server().merge_profiles::<Purse>(|_, _| panic!("as ordered")).start(signing_in()).unwrap();
    finish(node.edit_profile::<Purse>("ann", "gift", |purse| purse.gold = 100)).unwrap();
    let (_old_seat, user, token) = guest(&node, 7);
    assert_eq!(dig(&node, 0, json!({ "guest": token, "auth": jwt("ann") })).1, None);
    finish(node.ban(&user, "", None)).unwrap();
    assert_eq!(finish(node.link_guest(&user, "bo")), Err(HandleError::Invalid("the guest is banned".into())));
    assert_eq!(["ann", "bo", &user].map(|user| data(&node, user).0), [Some(100), None, Some(7)]);
}

#[test]
fn the_dashboard_finds_shows_and_deletes_a_user_who_is_playing_on_another_node() {
    let redis = Redis::start();
    let nodes = embed_pair(&redis, server);
    let [ann, _anna, _bo] =
        ["ann", "anna", "bo"].map(|user| dig(&nodes[0], 7, json!({ "auth": jwt(user) })).0);
    for node in &nodes {
        assert_eq!(admin(node.address(), "users?search=ann", None).1, json!(["ann", "anna"]));
        let user = admin(node.address(), "user?user=ann", None).1;
        assert_eq!(
            [&user["profiles"], &user["seats"][0]["game"]],
            [&json!({ "Purse": { "gold": 7 } }), &json!("mine")]
        );
    }
    let body = json!({ "user": "ann" }).to_string();
    for line in [
        "GET /admin/api/user?user=ann",
        "GET /admin/api/effects",
        "POST /admin/api/delete-user",
        "POST /admin/api/ban",
    ] {
        assert_eq!(bearing(nodes[1].address(), line, &jwt("ann"), &body).0, 401);
    }
    assert_eq!(admin(nodes[1].address(), "delete-user", Some(json!({ "user": "" }))).0, 422);
    assert_eq!(admin(nodes[1].address(), "delete-user", Some(json!({ "user": "ann" }))).0, 200);
    assert_eq!(ann.closed().code, CloseCode::Kicked);
    assert_eq!([data(&nodes[0], "ann"), data(&nodes[0], "anna")], [(None, vec![]), (Some(7), vec![7])]);
}
