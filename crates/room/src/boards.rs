//! Leaderboards, as a game names and reads them. The host keeps the scores.

use std::pin::Pin;

use tickwire_protocol::Data;

/// What a user's scores on a board come to, and which is best.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Rule {
    /// Each user's highest score is kept, and the highest is best.
    Highest,
    /// Each user's lowest score is kept, and the lowest is best.
    Lowest,
    /// The highest total is best.
    Sum,
    /// Each user's last score is kept, and the highest is best.
    Latest,
}

/// How often a board starts afresh.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Period {
    /// Never.
    AllTime,
    /// At midnight UTC.
    Daily,
    /// At midnight UTC, as Monday begins.
    Weekly,
}

/// A leaderboard, with one score for each user. All games that declare the same name, rule and period share it.
///
/// A name has 1 to 64 ASCII letters, digits, `-` and `_`. Any other panics, which in a `const` is a compile error.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Board {
    name: &'static str,
    rule: Rule,
    period: Period,
    kept: Option<u32>,
}

impl Board {
    /// Scores stop at this and at its negative, so that every client's numbers hold them.
    pub const MAX_SCORE: i64 = (1 << 53) - 1;

    /// Keeps each user's highest score.
    pub const fn highest(name: &'static str) -> Self {
        Self::new(name, Rule::Highest)
    }

    /// Keeps each user's lowest score, and the lowest ranks first.
    pub const fn lowest(name: &'static str) -> Self {
        Self::new(name, Rule::Lowest)
    }

    /// Adds up each user's scores, which may be negative.
    pub const fn sum(name: &'static str) -> Self {
        Self::new(name, Rule::Sum)
    }

    /// Keeps each user's last score, such as a rating.
    pub const fn latest(name: &'static str) -> Self {
        Self::new(name, Rule::Latest)
    }

    const fn new(name: &'static str, rule: Rule) -> Self {
        let mut rest = name.as_bytes();
        while let [b'a'..=b'z' | b'A'..=b'Z' | b'0'..=b'9' | b'-' | b'_', after @ ..] = rest {
            rest = after;
        }
        assert!(
            rest.is_empty() && matches!(name.len(), 1..=64),
            "a board's name must be 1 to 64 of a-z, A-Z, 0-9, - and _"
        );
        Self { name, rule, period: Period::AllTime, kept: None }
    }

    /// Starts afresh at each midnight UTC.
    pub const fn daily(self) -> Self {
        Self { period: Period::Daily, ..self }
    }

    /// Starts afresh at midnight UTC, as each Monday begins.
    pub const fn weekly(self) -> Self {
        Self { period: Period::Weekly, ..self }
    }

    /// Has a server that lists the board delete all but this many of its past days or weeks. Without it, all are kept.
    pub const fn keep(self, periods: u32) -> Self {
        Self { kept: Some(periods), ..self }
    }

    /// The name that it was declared with.
    pub const fn name(self) -> &'static str {
        self.name
    }

    /// What a user's scores come to, as its constructor chose.
    pub const fn rule(self) -> Rule {
        self.rule
    }

    /// [`Period::AllTime`], unless it was made [`daily`](Self::daily) or [`weekly`](Self::weekly).
    pub const fn period(self) -> Period {
        self.period
    }

    /// What [`keep`](Self::keep) was given.
    pub const fn kept(self) -> Option<u32> {
        self.kept
    }

    /// The best `count` users, up to [`Query::MAX_COUNT`].
    pub fn top(self, count: usize) -> Query {
        Query { board: self, around: None, offset: 0, count: count.min(Query::MAX_COUNT), ago: 0 }
    }

    /// `count` users, with this one as near their middle as the board's ends allow. It finds none if the user has no score.
    pub fn around(self, user: impl Into<String>, count: usize) -> Query {
        Query { around: Some(user.into()), ..self.top(count) }
    }
}

/// Which of a board's ranks to read. It starts as [`Board::top`] or [`Board::around`].
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Query {
    /// The board to read.
    pub board: Board,
    /// The user to centre the ranks on, or `None` to read from the top.
    pub around: Option<String>,
    /// It has no effect with `around`.
    pub offset: u32,
    /// The most ranks to read.
    pub count: usize,
    /// How many periods back: 0 is the current one.
    pub ago: u32,
}

impl Query {
    /// The most ranks in one query. [`Board::top`] and [`Board::around`] lower a larger count to this.
    pub const MAX_COUNT: usize = 1000;

    /// Leaves out this many from the top, for a later page.
    pub fn skip(self, offset: u32) -> Self {
        Self { offset, ..self }
    }

    /// Reads an earlier period: 1 is yesterday, or last week. An all-time board has none.
    pub fn ago(self, periods: u32) -> Self {
        Self { ago: periods, ..self }
    }
}

/// A user's place on a board.
#[derive(Data, Debug, Clone, Default, PartialEq, Eq)]
pub struct Rank {
    /// From 1. Equal scores share a rank, and the next is as if they did not: 1, 2, 2, 4.
    pub rank: u64,
    /// Their [`Identity::user`](crate::Identity). A client that is sent a `Rank` is not told it.
    #[net(server_only)]
    pub user: String,
    /// As it was when they last scored.
    pub name: String,
    /// Their best, their last or their sum, by the board's rule.
    pub score: i64,
}

/// A score on its way to the store.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Scored {
    pub board: Board,
    pub user: String,
    pub name: String,
    pub value: i64,
}

/// How a host answers its rooms' queries. The future gives `None` if the store cannot be reached.
pub type ReadRanks = dyn Fn(Query) -> Pin<Box<dyn Future<Output = Option<Vec<Rank>>> + Send>> + Send + Sync;
