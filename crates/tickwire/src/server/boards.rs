use std::time::SystemTime;

use tickwire_room::boards::{Board, Query, Rank};

use super::{Handle, Server};
use crate::boards;
use crate::error::HandleError;

impl Server {
    /// Lets anyone read a leaderboard's names and scores, at `/api/boards/NAME`, and deletes the periods that it does not
    /// [keep](Board::keep). Rooms and a [`Handle`] can use any board without this.
    ///
    /// # Panics
    /// If another board has the name.
    pub fn board(mut self, board: Board) -> Self {
        let other = self.boards.insert(board.name(), board);
        assert!(other.is_none_or(|other| other == board), "two boards are named {:?}", board.name());
        self
    }
}

impl Handle {
    /// Reads a leaderboard, as the store has it now.
    ///
    /// ```
    /// use tickwire::{Board, Handle, HandleError};
    ///
    /// const HAUL: Board = Board::sum("haul").weekly();
    ///
    /// async fn last_weeks_winner(handle: &Handle) -> Result<Option<String>, HandleError> {
    ///     Ok(handle.ranks(HAUL.top(1).ago(1)).await?.pop().map(|winner| winner.user))
    /// }
    /// ```
    pub async fn ranks(&self, query: Query) -> Result<Vec<Rank>, HandleError> {
        self.run(async move |services| Ok(boards::ranks(&*services.store, &query, SystemTime::now()).await?))
            .await
    }
}
