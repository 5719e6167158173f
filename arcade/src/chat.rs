//! Names and chat, shared by all the games.
//!
//! A game lists [`Chat`] among its kinds, takes [`Join`] as its options and [`Say`] as its request, and
//! calls [`join`], [`leave`] and [`say`] from its hooks. The log is an entity and not a stream of calls,
//! so a newcomer or a reloaded page sees the recent lines.

use std::collections::{BTreeMap, VecDeque};

use tickwire::Has;
use tickwire::prelude::*;

/// Longer names are cut to this many characters.
pub const NAME_LENGTH: usize = 20;
/// Longer lines are refused.
pub const LINE_LENGTH: usize = 200;
/// The log keeps this many lines.
pub const HISTORY: usize = 30;
/// A player may say this many lines at once, and then one for each [`PACE`].
pub const BURST: u64 = 5;
pub const PACE: Duration = Duration::from_secs(2);

#[derive(Data, Clone, Default)]
pub struct Join {
    #[net(limit = 256)]
    pub name: String,
}

impl Join {
    pub fn named(name: impl Into<String>) -> Self {
        Self { name: name.into() }
    }
}

#[derive(Data, Clone)]
pub struct Say {
    pub text: String,
}

#[derive(Data, Clone, Debug, PartialEq)]
pub enum Line {
    Joined {
        name: String,
    },
    Left {
        name: String,
    },
    Said {
        name: String,
        text: String,
    },
    /// Said to every room of the game.
    Announced {
        name: String,
        text: String,
    },
    Notice {
        text: String,
    },
}

#[derive(Replicate, Default)]
pub struct Chat {
    /// The newest lines, oldest first.
    pub lines: VecDeque<Line>,
    /// How many lines there have ever been, from which a page tells which ones are new to it.
    pub posted: u32,
    #[net(server_only)]
    names: BTreeMap<PlayerId, String>,
    /// When each recent speaker has their whole burst back.
    #[net(server_only)]
    rested_at: BTreeMap<PlayerId, Tick>,
}

/// Tells the room that a player joined, and returns their name: tidied, never blank, and theirs alone.
pub fn join<G: Game + Has<Chat>>(room: &mut Room<G>, player: PlayerId, wanted: &str) -> String {
    let wanted: String = tidy(wanted).chars().take(NAME_LENGTH).collect();
    let stem = if legible(&wanted).is_empty() { "Guest" } else { wanted.trim_end() };
    let mut name = stem.to_owned();
    while find(room, &name).is_some() {
        let numbers = 10 * chat(room).names.len() as u32 + 10;
        name = format!("{stem} {}", room.rng().range(2..numbers));
    }
    chat(room).names.insert(player, name.clone());
    post(room, Line::Joined { name: name.clone() });
    name
}

/// Tells the room that a player left, and frees their name.
pub fn leave<G: Game + Has<Chat>>(room: &mut Room<G>, player: PlayerId) {
    chat(room).rested_at.remove(&player);
    if let Some(name) = chat(room).names.remove(&player) {
        post(room, Line::Left { name });
    }
}

/// Posts a player's line, or answers with why not.
pub fn say<G: Game<Reply = ()> + Has<Chat>>(room: &mut Room<G>, ticket: Ticket, say: Say) {
    let said = admit(room, ticket.player(), &say.text);
    let outcome = said.map(|(name, text)| post(room, Line::Said { name, text }));
    room.reply(ticket, outcome);
}

/// Checks a line's length and its speaker's pace. Gives the speaker's name and the tidied text.
pub fn admit<G: Game + Has<Chat>>(
    room: &mut Room<G>,
    player: PlayerId,
    text: &str,
) -> Result<(String, String), String> {
    let text = tidy(text);
    if legible(&text).is_empty() || text.chars().count() > LINE_LENGTH {
        return Err(format!("A line takes 1 to {LINE_LENGTH} characters."));
    }
    let (now, pace) = (room.now(), room.ticks(PACE));
    let chat = chat(room);
    let name = chat.names.get(&player).ok_or("You are not in this chat.")?;
    let rested_at = chat.rested_at.entry(player).or_insert(now);
    if *rested_at > now + pace * (BURST - 1) {
        return Err("You are chatting too fast. Wait a moment.".into());
    }
    *rested_at = now.max(*rested_at) + pace;
    Ok((name.clone(), text))
}

/// Posts a line from the game itself.
pub fn notice<G: Game + Has<Chat>>(room: &mut Room<G>, text: impl Into<String>) {
    post(room, Line::Notice { text: text.into() });
}

pub fn post<G: Game + Has<Chat>>(room: &mut Room<G>, line: Line) {
    let chat = chat(room);
    if chat.lines.len() >= HISTORY {
        chat.lines.pop_front();
    }
    chat.lines.push_back(line);
    chat.posted = chat.posted.wrapping_add(1);
}

/// The player whose name reads as this one.
pub fn find<G: Game + Has<Chat>>(room: &Room<G>, name: &str) -> Option<PlayerId> {
    let (names, name) = (&room.all::<Chat>().next()?.names, legible(name));
    names.iter().find(|(_, taken)| legible(taken) == name).map(|(player, _)| *player)
}

fn chat<G: Game + Has<Chat>>(room: &mut Room<G>) -> &mut Chat {
    let existing = room.each::<Chat>().next().map(|(id, _)| id);
    let id = existing.unwrap_or_else(|| room.spawn(Chat::default()).carried_over().id());
    &mut room[id]
}

/// One line with single spaces, less the characters that hide or reorder text. Joiners stay, because
/// Persian, Indic scripts and emoji need them.
fn tidy(text: &str) -> String {
    let is_shown = |c: &char| {
        let steers = matches!(c, '\u{200b}' | '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{feff}');
        !steers && (c.is_whitespace() || !c.is_control())
    };
    single_spaced(text.chars().filter(is_shown))
}

/// What a reader can make out: the text less Unicode's default-ignorable characters and the blank Braille cell.
fn legible(text: &str) -> String {
    let is_unseen = |c: char| {
        matches!(u32::from(c),
            0xad | 0x34f | 0x61c | 0x115f..=0x1160 | 0x17b4..=0x17b5 | 0x180b..=0x180f | 0x200b..=0x200f
            | 0x202a..=0x202e | 0x2060..=0x206f | 0x2800 | 0x3164 | 0xfe00..=0xfe0f | 0xfeff | 0xffa0
            | 0xfff0..=0xfff8 | 0x1bca0..=0x1bca3 | 0x1d173..=0x1d17a | 0xe0000..=0xe0fff)
    };
    single_spaced(text.chars().filter(|&c| !is_unseen(c)))
}

fn single_spaced(text: impl Iterator<Item = char>) -> String {
    text.collect::<String>().split_whitespace().collect::<Vec<_>>().join(" ")
}
