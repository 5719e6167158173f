//! Builds of a game with lasting data: a persistent room, profiles, effects that are never delivered, and arrivals.

use tickwire::prelude::*;

#[derive(Data, Default)]
pub struct Gold {
    pub gold: u32,
}

#[derive(Data, Default)]
pub struct Pence {
    gold: u64,
}

fn to_pence(old: Gold) -> Pence {
    Pence { gold: u64::from(old.gold) * 100 }
}

/// One build. A request deposits so much gold everywhere, and the reply is the player's and then the room's.
macro_rules! build {
    (
        $module:ident,
        $(#[$hero_attribute:meta])* $hero:ident { gold: $gold:ty $(, $(#[$attribute:meta])* $field:ident: $type:ty)* },
        $(#[$game_attribute:meta])* Vault { $($room_field:ident: $room_type:ty),* },
        $parcel:ty
    ) => {
        pub mod $module {
            use super::*;

            #[derive(Data, Default)]
            $(#[$hero_attribute])*
            pub struct $hero {
                gold: $gold,
                $($(#[$attribute])* $field: $type,)*
            }

            #[derive(Data, Default)]
            $(#[$game_attribute])*
            pub struct Vault {
                gold: $gold,
                $($room_field: $room_type,)*
            }

            #[game]
            impl Game for Vault {
                type Profile = $hero;
                type Effect = $parcel;
                type Arrival = $parcel;
                type Request = Option<u16>;
                type Reply = (u64, u64);

                fn settings() -> Settings {
                    let reservation_timeout = Duration::from_secs(600);
                    Settings { persistent: true, reservation_timeout, ..Settings::default() }
                }

                fn unclaimed(_: $parcel, _: &mut $hero) {}

                fn loaded(&mut self, room: &mut Room<Self>, _: Loaded) {
                    assert!(*room.app::<String>() != "cursed", "as ordered");
                }

                /// With no amount, the player is sent away.
                fn request(&mut self, room: &mut Room<Self>, ticket: Ticket, amount: Option<u16>) {
                    let Some(amount) = amount else {
                        return assert!(room.transfer::<Self>(ticket.player(), "elsewhere", Default::default()));
                    };
                    let hero = room.profile_mut(ticket.player()).unwrap();
                    hero.gold += <$gold>::from(amount);
                    self.gold += <$gold>::from(amount);
                    let reply = (hero.gold.into(), self.gold.into());
                    room.effect(Default::default());
                    room.reply(ticket, Ok(reply));
                }
            }

            pub fn serve(server: Server, name: &str) -> Server {
                server.game::<Vault>(name).effects::<$parcel>(|_, _| async { Err("nobody is there".into()) })
            }
        }
    };
}

#[derive(Data, Default)]
#[net(stored_as = "Gold")]
pub struct Empty {}

build!(first, Hero { gold: u32, title: String }, Vault { moat: bool }, Gold);
build!(
    wider,
    Hero {
        gold: u32,
        title: String,
        #[net(default = 3)]
        lives: u8
    },
    Vault { moat: bool, wall: u8 },
    Gold
);
build!(forgetful, Hero { gold: u32 }, Vault {}, Empty);
build!(
    deliberate,
    #[net(dropped = "title")]
    Hero { gold: u32 },
    #[net(dropped = "moat")]
    Vault {},
    Gold
);
build!(narrower, Hero { gold: u16, title: String }, Vault { moat: bool }, Gold);
build!(renamed, Champion { gold: u32, title: String }, Vault { moat: bool }, Gold);
build!(
    kept,
    #[net(stored_as = "Hero")]
    Champion { gold: u32, title: String },
    Vault { moat: bool },
    Gold
);
build!(
    afresh,
    Champion { gold: u32, title: String },
    #[net(dropped = "Hero")]
    Vault { moat: bool },
    Gold
);
build!(
    pence,
    #[net(migrate(1 = to_pence))]
    Hero { gold: u64, title: String },
    #[net(migrate(1 = to_pence))]
    Vault { moat: bool },
    Gold
);

/// Allows a profile the bytes that the first build's take, which is too few once they have the wider build's field.
#[derive(Data, Default)]
struct Closet;

#[game]
impl Game for Closet {
    type Profile = wider::Hero;

    fn settings() -> Settings {
        Settings {
            limits: tickwire::Limits { profile_bytes: 24, ..Default::default() },
            ..Settings::default()
        }
    }
}

/// The server of the build with this name.
pub fn server(build: &str) -> Server {
    let server = Server::new().app(build.to_owned());
    match build {
        "first" | "cursed" => first::serve(server, "vault"),
        "annex" => wider::serve(server, "annex"),
        "forgetful" => forgetful::serve(server, "vault"),
        "deliberate" => deliberate::serve(server, "vault"),
        "narrower" => narrower::serve(server, "vault"),
        "renamed" => renamed::serve(server, "vault"),
        "kept" => kept::serve(server, "vault"),
        "afresh" => afresh::serve(server, "vault"),
        "pence" => pence::serve(server, "vault"),
        "cramped" => wider::serve(server, "vault").game::<Closet>("closet"),
        "twins" => first::serve(server, "vault").game::<wider::Vault>("other"),
        _ => panic!("there is no such build"),
    }
}
