//! A game with a profile, a score and an effect, for the dashboard's tests. Whoever joins buys a sword, and its receipt fails to
//! be sent until someone posts to `/mend`.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use tickwire::Board;
use tickwire::axum::{Router, routing::post};
use tickwire::prelude::*;

const SPENT: Board = Board::sum("spent");

static MAIL_WORKS: AtomicBool = AtomicBool::new(false);

#[derive(Data)]
struct Item {
    name: String,
    worth: u32,
}

#[derive(Data, Default)]
struct Customer {
    name: String,
    items: Vec<Item>,
    #[net(server_only)]
    number: u64,
}

#[derive(Data)]
struct Receipt {
    to: String,
    cents: u32,
}

#[derive(Data)]
struct Visit {
    name: String,
}

#[derive(Data, Default)]
struct Shop;

#[game]
impl Game for Shop {
    type Options = Visit;
    type Profile = Customer;
    type Effect = Receipt;

    fn join(&mut self, room: &mut Room<Self>, player: PlayerId, Visit { name }: Visit) {
        let Some(customer) = room.profile_mut(player) else { return };
        (customer.name, customer.number) = (name.clone(), u64::MAX);
        customer.items.push(Item { name: "sword".into(), worth: 1200 });
        room.set_label(player, &name);
        room.score(SPENT, player, 1200);
        room.effect(Receipt { to: name, cents: 1200 });
    }
}

fn main() -> ExitCode {
    Server::new()
        .game::<Shop>("shop")
        .routes(Router::new().route("/mend", post(async || MAIL_WORKS.store(true, Relaxed))))
        .effects::<Receipt>(|Receipt { to, .. }, _| async move {
            if MAIL_WORKS.load(Relaxed) {
                Ok(())
            } else {
                Err(format!("the mail server refused {to}").into())
            }
        })
        .run()
}
