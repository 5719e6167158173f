//! The chat commands that need the server: `-all TEXT` and `-kick NAME`. Pages handle the others.

use tickwire::prelude::*;

use super::{Cells, Event};
use crate::chat::{self, Line, Say};

/// The topic that every room of Cells, on every node, listens to.
pub(super) const EVERYWHERE: &str = "chat";

pub(super) fn hear(room: &mut Room<Cells>, ticket: Ticket, say: Say) {
    let outcome = match say.text.split_once(' ').unwrap_or((&say.text, "")) {
        ("-all", text) => announce(room, ticket.player(), text),
        ("-kick", name) => kick(room, ticket.player(), name.trim()),
        _ => return chat::say(room, ticket, say),
    };
    room.reply(ticket, outcome);
}

fn announce(room: &mut Room<Cells>, player: PlayerId, text: &str) -> Result<(), String> {
    let (name, text) = chat::admit(room, player, text)?;
    room.announce(EVERYWHERE, Event::Announced(Line::Announced { name, text }));
    Ok(())
}

fn kick(room: &mut Room<Cells>, admin: PlayerId, name: &str) -> Result<(), String> {
    if !room.identity(admin).is_some_and(|identity| identity.admin) {
        return Err("Only an admin can kick.".into());
    }
    let player = chat::find(room, name).ok_or_else(|| format!("No player here is called \"{name}\"."))?;
    room.kick(player, "An admin removed you from the room.");
    chat::notice(room, format!("{name} was kicked."));
    Ok(())
}
