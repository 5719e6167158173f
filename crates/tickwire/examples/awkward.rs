//! A server for the C# client's tests, whose game is hard on bindings: its names collide once they are in C#, and with
//! `SECOND_BUILD` set it runs a later build, in which fields and variants have been added, removed and reordered.

use tickwire::prelude::*;

/// Everything but the types that differ between builds.
macro_rules! game {
    ($($kind:ident),*) => {
        #[derive(Replicate, Default)]
        pub struct Entity {
            entity: u8,
            net_: u8,
            fields: u8,
            to_string: u8,
            #[net(owner_only)]
            maybe: Option<u8>,
            #[net(owner_only, predicted)]
            spin: Quat,
        }

        #[derive(Data, Default)]
        pub struct Value {
            value: Option<Option<u8>>,
            cells: (u8, Option<u8>),
            at: [i8; 2],
            r#string: Wire,
            other: inner::Wire,
        }

        #[derive(Data, Default)]
        pub enum Wire {
            #[default]
            Wire,
            Unknown {
                unknown: u8,
                class: bool,
                r#in: String,
                event: (),
            },
        }

        mod inner {
            #[derive(tickwire::Data, Default)]
            pub struct Wire {
                a1: u8,
                a_1: u8,
            }
        }

        #[derive(Data, Default)]
        pub struct Awkward;

        #[game]
        impl Game for Awkward {
            type Kinds = ($($kind),*);
            type Command = Order;
            type Call = Order;
            type Request = Value;
            type Reply = Value;

            fn join(&mut self, room: &mut Room<Self>, player: PlayerId, _: ()) {
                let entity = Entity { entity: 1, net_: 2, fields: 3, to_string: 4, maybe: Some(5), spin: Quat::IDENTITY };
                room.spawn(entity).owned_by(player);
                room.spawn(Counter::default()).avatar_of(player);
            }

            fn command(&mut self, room: &mut Room<Self>, player: PlayerId, order: Order) {
                obey(room, player, &order);
                room.call(To::All, order);
            }

            fn request(&mut self, room: &mut Room<Self>, ticket: Ticket, value: Value) {
                room.reply(ticket, Ok(value));
            }
        }
    };
}

mod first {
    use super::*;

    #[derive(Replicate, Default)]
    pub struct Counter {
        total: u32,
        retired: bool,
    }

    #[derive(Data)]
    pub enum Order {
        Add { amount: u32 },
        Retire,
    }

    fn obey(room: &mut Room<Awkward>, player: PlayerId, order: &Order) {
        match (room.avatar_mut::<Counter>(player), order) {
            (Some(counter), Order::Add { amount }) => counter.total += amount,
            (Some(counter), Order::Retire) => counter.retired = true,
            (None, _) => {}
        }
    }

    game!(Entity, Counter);
}

mod second {
    use super::*;

    #[derive(Replicate)]
    pub struct Medal {
        worth: u32,
    }

    #[derive(Replicate, Default)]
    pub struct Counter {
        drift: Vec2,
        history: Vec<u32>,
        total: u32,
    }

    #[derive(Data)]
    pub enum Order {
        Award { worth: u32 },
        Add { note: String, amount: u32 },
    }

    fn obey(room: &mut Room<Awkward>, player: PlayerId, order: &Order) {
        if let (Some(counter), &Order::Add { amount, .. }) = (room.avatar_mut::<Counter>(player), order) {
            counter.drift.x += 1.0;
            counter.history.push(amount);
            counter.total += amount;
            room.spawn(Medal { worth: amount });
            room.call(To::All, Order::Award { worth: amount });
        }
    }

    game!(Medal, Counter, Entity);
}

fn main() -> ExitCode {
    match std::env::var_os("SECOND_BUILD") {
        None => Server::new().game::<first::Awkward>("awkward").run(),
        Some(_) => Server::new().game::<second::Awkward>("awkward").run(),
    }
}
