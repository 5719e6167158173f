use tickwire_protocol::{Contract, PlayerId};

use super::Room;
use crate::boards::{Board, Query, Rank, Scored};
use crate::lasting::Output;
use crate::room_core::RoomCore;

impl<G: Contract> Room<G> {
    /// Counts a score for the player's user, shown under the player's [label](Self::label). It works from `join` to the end
    /// of `leave`, and for a player with no seat it does nothing.
    ///
    /// The score is stored in one transaction with the room's next checkpoint, so a crash takes both back or neither. The
    /// running hook's replies wait until then.
    pub fn score(&mut self, board: Board, player: PlayerId, value: i64) {
        if let Some(seat) = self.core.seats.get(player) {
            let (user, name) = (seat.record.identity.user.clone(), seat.record.label.clone());
            self.score_user(board, user, name, value);
        }
    }

    /// As [`score`](Self::score), for a user who need not be in the room, or for a name of the game's own such as a guild's.
    pub fn score_user(&mut self, board: Board, user: impl Into<String>, name: impl AsRef<str>, value: i64) {
        let (name, value) =
            (super::players::as_label(name.as_ref()), value.clamp(-Board::MAX_SCORE, Board::MAX_SCORE));
        let RoomCore { lasting, tasks, .. } = &mut self.core;
        // Nothing asks for a checkpoint here, so a game may score in every tick.
        lasting.touch();
        lasting.outputs.push(Output::Score(Scored { board, user: user.into(), name, value }));
        lasting.last_score = tasks.next_mark();
    }

    /// Reads a leaderboard away from the tick. The answer includes every score that this room has counted so far.
    ///
    /// The game's `event` hook gets exactly one event, which `event` makes of the ranks. They are `None` if the store could
    /// not be reached, or in the cases that interrupt [`work`](Self::work).
    pub fn ranks(&mut self, query: Query, event: impl Fn(Option<Vec<Rank>>) -> G::Event + Send + 'static) {
        let (definition, interrupted) = (self.core.definition.clone(), event(None));
        let future = async move {
            let Some(read) = definition.read_ranks.get() else { return event(None) };
            let ranks = read(query).await;
            event(ranks)
        };
        if self.core.tasks.is_stored(self.core.lasting.last_score) {
            self.fetch(future, interrupted);
        } else {
            self.work(future, interrupted);
        }
    }
}
