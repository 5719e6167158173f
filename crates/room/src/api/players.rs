use std::time::Duration;

use tickwire_protocol::{Close, CloseCode, Contract, PlayerId};

use super::Room;
use crate::interest::View;
use crate::seat::{Contact, Identity, Seat};

const LABEL_CHARS: usize = 64;

pub(super) fn as_label(text: &str) -> String {
    text.trim().chars().take(LABEL_CHARS).collect()
}

impl<G: Contract> Room<G> {
    pub(super) fn seated(&self, wanted: impl Fn(&Seat) -> bool) -> Vec<PlayerId> {
        let seats = self.core.seats.iter().filter(|seat| seat.is_seated() && wanted(seat));
        let mut players: Vec<PlayerId> = seats.map(|seat| seat.record.player).collect();
        players.sort_unstable();
        players
    }

    /// Everyone with a player's seat, connected or not, in the order that they joined. In `leave`, the one leaving is not
    /// among them.
    pub fn players(&self) -> Vec<PlayerId> {
        self.seated(|seat| !seat.record.spectator)
    }

    /// Everyone with a spectator's seat, connected or not, in the order that they joined.
    pub fn spectators(&self) -> Vec<PlayerId> {
        self.seated(|seat| seat.record.spectator)
    }

    /// Whether they have a spectator's seat. It is false for someone who is gone.
    pub fn is_spectator(&self, player: PlayerId) -> bool {
        self.core.seats.get(player).is_some_and(|seat| seat.record.spectator)
    }

    /// False while the seat waits for the player to come back, and once they are gone. It stays true while they follow a room
    /// that moved.
    pub fn is_connected(&self, player: PlayerId) -> bool {
        self.core.seats.get(player).is_some_and(|seat| !seat.record.is_away())
    }

    /// Whether the player has lost the controls and may yet get them back: they have no connection, or one that has been silent
    /// for two seconds (three frames if that is longer, and 4.5 seconds in a room that can sleep), or are loading the scene again
    /// after a reload. Unlike `is_connected`, this counts the moments in which they follow a room that moved.
    pub fn is_resuming(&self, player: PlayerId) -> bool {
        self.core.seats.get(player).is_some_and(|seat| {
            let had_scene = seat.record.ready_scene == Some(self.core.record.scene);
            seat.contact() == Contact::Lost || (had_scene && seat.contact() == Contact::Loading)
        })
    }

    /// Why the player's seat is ending, which `leave` may ask: `Left`, `SeatGone` if they did not come back in time, `Transferred`,
    /// `RoomClosed`, `Kicked` and so on. It is `None` for a player who stays.
    pub fn leave_reason(&self, player: PlayerId) -> Option<CloseCode> {
        Some(self.core.seats.get(player)?.ending()?.code)
    }

    /// Who the player is, for as long as they have a seat.
    pub fn identity(&self, player: PlayerId) -> Option<&Identity> {
        self.core.seats.get(player).map(|seat| &seat.record.identity)
    }

    /// Names a player: the dashboard shows the label and finds the player by it, and a leaderboard shows it beside their score.
    /// It is saved with the seat. Space around it is dropped, and only the first 64 characters are kept.
    pub fn set_label(&mut self, player: PlayerId, text: impl AsRef<str>) {
        if let Some(seat) = self.core.seats.get_mut(player) {
            seat.record.label = as_label(text.as_ref());
        }
    }

    /// Empty until `set_label` is called.
    pub fn label(&self, player: PlayerId) -> &str {
        self.core.seats.get(player).map_or("", |seat| &seat.record.label)
    }

    /// Room time since the player's last input, command or write, or since they joined.
    pub fn idle_time(&self, player: PlayerId) -> Duration {
        let ticks = self.core.seats.get(player).map_or(0, |seat| self.now().since(seat.record.last_active));
        self.core.definition.settings.tick.mul_f64(ticks as f64)
    }

    /// Ends a player's seat. They get this tick's calls and then the reason. In `join`, this refuses the join.
    pub fn kick(&mut self, player: PlayerId, reason: impl Into<String>) {
        self.core.end_seat(player, &Close::new(CloseCode::Kicked, reason));
    }

    /// `None` if the player is on no team, or is gone.
    pub fn team(&self, player: PlayerId) -> Option<u8> {
        self.core.seats.get(player)?.record.team
    }

    /// The player's entities change team with them.
    pub fn set_team(&mut self, player: PlayerId, team: Option<u8>) {
        if let Some(seat) = self.core.seats.get_mut(player).filter(|seat| seat.record.team != team) {
            seat.set_team(team);
            self.core.world.regroup_owned(player);
        }
    }

    /// What `set_view` last gave the player, with its centre as of the last tick.
    pub fn view(&self, player: PlayerId) -> Option<View> {
        self.core.seats.get(player)?.record.view
    }

    /// Chooses what a player sees. With a grid and no view, they see only their own entities and those without a position.
    ///
    /// # Panics
    /// If the game has no `Settings::grid`, since the player would then see everything.
    #[track_caller]
    pub fn set_view(&mut self, player: PlayerId, mut view: View) {
        let world = &mut self.core.world;
        assert!(
            world.grid().is_some(),
            "`set_view` needs `Settings::grid`; without one, everyone sees everything"
        );
        view.follow(world);
        if let Some(seat) = self.core.seats.get_mut(player) {
            seat.record.view = Some(view);
            self.core.note_view_change();
        }
    }
}
