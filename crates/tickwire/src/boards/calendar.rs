//! Which day or week a board is in, and what a store calls it.

use std::ops::Range;
use std::time::SystemTime;

use tickwire_room::boards::{Board, Period, Rule};

use crate::store::ScoreRule;

const DAY: u64 = 24 * 60 * 60;
/// Unix time starts on a Thursday.
const DAYS_SINCE_MONDAY: u64 = 3;

/// One period of a board, which a store keeps as a board of its own.
pub(crate) struct Edition {
    board: Board,
    /// Counted from 1970. `None` for all time.
    days: Option<Range<u64>>,
}

impl Edition {
    /// The one that is `ago` periods before that of `now`, if there was any.
    pub fn of(board: Board, now: SystemTime, ago: u32) -> Option<Self> {
        let today = now.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default().as_secs() / DAY;
        let (past, length) = match board.period() {
            Period::AllTime => return (ago == 0).then_some(Self { board, days: None }),
            Period::Daily => (0, 1),
            Period::Weekly => ((today + DAYS_SINCE_MONDAY) % 7, 7),
        };
        let first = today.checked_sub(past + length * u64::from(ago))?;
        Some(Self { board, days: Some(first..first + length) })
    }

    /// In Unix time. `None` for all time.
    pub fn seconds(&self) -> Option<Range<u64>> {
        self.days.as_ref().map(|days| days.start * DAY..days.end * DAY)
    }

    /// Such as `lap:lowest` or `haul:sum:weekly:2027-01-04`. A board that changes its rule or period thus starts afresh, and
    /// one board's names sort by date.
    pub fn stored_name(&self) -> String {
        self.prefix() + &self.days.as_ref().map(|days| date(days.start)).unwrap_or_default()
    }

    /// Whether that is the stored name of an earlier period of the same board.
    pub fn follows(&self, stored: &str) -> bool {
        let date_of = |days: &Range<u64>| Some((stored.strip_prefix(&self.prefix())?, date(days.start)));
        self.days.as_ref().and_then(date_of).is_some_and(|(other, own)| *other < *own)
    }

    fn prefix(&self) -> String {
        let (name, rule) = (self.board.name(), rule_name(self.board.rule()));
        match self.board.period() {
            Period::AllTime => format!("{name}:{rule}"),
            period => format!("{name}:{rule}:{}:", period_name(period)),
        }
    }
}

pub(crate) fn rule_name(rule: Rule) -> &'static str {
    match rule {
        Rule::Highest => "highest",
        Rule::Lowest => "lowest",
        Rule::Sum => "sum",
        Rule::Latest => "latest",
    }
}

pub(crate) fn period_name(period: Period) -> &'static str {
    match period {
        Period::AllTime => "all_time",
        Period::Daily => "daily",
        Period::Weekly => "weekly",
    }
}

pub(super) fn stored_rule(rule: Rule) -> ScoreRule {
    match rule {
        Rule::Highest => ScoreRule::Highest,
        Rule::Lowest => ScoreRule::Lowest,
        Rule::Sum => ScoreRule::Sum,
        Rule::Latest => ScoreRule::Latest,
    }
}

/// The rule of the board with this stored name.
pub(crate) fn rule_of(stored: &str) -> Option<ScoreRule> {
    let name = stored.split(':').nth(1)?;
    [Rule::Highest, Rule::Lowest, Rule::Sum, Rule::Latest]
        .into_iter()
        .find(|&rule| rule_name(rule) == name)
        .map(stored_rule)
}

/// The date that is so many days after 1970-01-01, in that form.
fn date(mut days: u64) -> String {
    let is_leap =
        |year: u64| year.is_multiple_of(4) && (!year.is_multiple_of(100) || year.is_multiple_of(400));
    let (mut year, mut month) = (1970, 0);
    while let Some(left) = days.checked_sub(365 + u64::from(is_leap(year))) {
        (days, year) = (left, year + 1);
    }
    let lengths = [31, 28 + u64::from(is_leap(year)), 31, 30, 31, 30, 31, 31, 30, 31, 30, 31];
    while let Some(left) = days.checked_sub(lengths[month]) {
        (days, month) = (left, month + 1);
    }
    format!("{year}-{:02}-{:02}", month + 1, days + 1)
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    /// 2024-03-04 00:00 UTC.
    const MONDAY: u64 = 1_709_510_400;
    const HAUL: Board = Board::sum("haul");

    fn edition(board: Board, seconds: u64, ago: u32) -> Option<Edition> {
        Edition::of(board, SystemTime::UNIX_EPOCH + Duration::from_secs(seconds), ago)
    }

    #[test]
    fn days_start_at_midnight_and_weeks_on_monday() {
        for (board, seconds, ago, stored) in [
            (HAUL, MONDAY, 0, "haul:sum"),
            (HAUL.weekly(), MONDAY, 0, "haul:sum:weekly:2024-03-04"),
            (HAUL.weekly(), MONDAY + 7 * DAY - 1, 0, "haul:sum:weekly:2024-03-04"),
            (HAUL.weekly(), MONDAY - 1, 0, "haul:sum:weekly:2024-02-26"),
            (HAUL.weekly(), MONDAY, 10, "haul:sum:weekly:2023-12-25"),
            (HAUL.daily(), MONDAY - 1, 3, "haul:sum:daily:2024-02-29"),
            (HAUL.daily(), MONDAY, 64, "haul:sum:daily:2023-12-31"),
            (HAUL.daily(), 4_107_542_400, 1, "haul:sum:daily:2100-02-28"),
        ] {
            assert_eq!(edition(board, seconds, ago).unwrap().stored_name(), stored);
            assert_eq!(rule_of(stored), Some(ScoreRule::Sum));
        }
        assert_eq!(edition(HAUL.weekly(), MONDAY + 5, 0).unwrap().seconds(), Some(MONDAY..MONDAY + 7 * DAY));
        assert!(edition(HAUL, MONDAY, 1).is_none() && edition(HAUL.weekly(), MONDAY, u32::MAX).is_none());
    }

    #[test]
    fn an_edition_follows_only_earlier_ones_of_its_own_board() {
        let week = edition(HAUL.weekly(), MONDAY, 0).unwrap();
        assert!(week.follows("haul:sum:weekly:2024-02-26"));
        let others = [
            "haul:sum:weekly:2024-03-04",
            "haul:sum:daily:2020-01-01",
            "haul:sum",
            "a:sum:weekly:2020-01-06",
        ];
        assert!(!others.iter().any(|stored| week.follows(stored)));
        assert!(!edition(HAUL, MONDAY, 0).unwrap().follows("haul:sum:weekly:2024-02-26"));
    }
}
