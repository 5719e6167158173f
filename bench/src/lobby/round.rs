//! How the time of a matchmaker's round grows with the tickets.

use std::time::{Duration, Instant};

use anyhow::{Result, anyhow, ensure};
use serde_json::{Value, json};
use tickwire::Rng;
use tickwire_protocol::json::to_stored;
use tickwire_room::host::{Blueprint, Candidate, Matchmaker, Need, ReadWanted};

use super::games::{Raid, Wanted};
use crate::reports::judge;

const SIZES: [u32; 2] = [1000, 10_000];
const PAIRS: usize = 31;

fn tickets(matchmaker: &Matchmaker, count: u32) -> Result<Vec<(Need, ReadWanted)>> {
    let mut rng = Rng::new(count.into());
    let ticket = |party| {
        let users = (0..rng.range(1..=4)).map(|member| format!("user-{party}-{member}")).collect();
        let rating = rng.range(500.0..1500.0f32) + rng.range(0.0..1000.0f32);
        let wanted = matchmaker.read(&to_stored(&Wanted { map: rng.range(0..2), rating }));
        Ok((Need::Room { users }, wanted.map_err(|error| anyhow!(error))?))
    };
    (0..count).map(ticket).collect()
}

/// Milliseconds for one round over these tickets, of which the oldest has waited a second.
fn time(matchmaker: &Matchmaker, tickets: &[(Need, ReadWanted)]) -> Result<f64> {
    let (started, step) = (Instant::now(), Duration::from_secs(1) / tickets.len() as u32);
    let ages = (0..tickets.len() as u32).rev().map(|younger| step * younger);
    let candidates = tickets.iter().zip(ages).map(|((need, wanted), waited)| Candidate {
        room: "town",
        need,
        wanted,
        waited,
    });
    let decisions = matchmaker.round(&candidates.collect::<Vec<_>>()).map_err(|fault| anyhow!(fault))?;
    let milliseconds = started.elapsed().as_secs_f64() * 1e3;
    let matched: usize = decisions.iter().map(|decision| decision.parties().len()).sum();
    ensure!(matched * 10 >= tickets.len() * 8, "only {matched} of {} parties were matched", tickets.len());
    Ok(milliseconds)
}

pub fn run() -> Result<Value> {
    let raid = Blueprint::new("raid", Raid::default);
    let (matchmaker, mut pairs) = (raid.matchmaker(), Vec::new());
    let (few, many) = (tickets(matchmaker, SIZES[0])?, tickets(matchmaker, SIZES[1])?);
    for _ in 0..PAIRS {
        pairs.push([time(matchmaker, &few)?, time(matchmaker, &many)?]);
    }
    let ratio = |[few, many]: [f64; 2]| many / few;
    pairs.sort_by(|one, other| ratio(*one).total_cmp(&ratio(*other)));
    let (middle, quartiles) = (pairs[PAIRS / 2], [PAIRS / 4, PAIRS * 3 / 4].map(|index| ratio(pairs[index])));
    println!("a round of {SIZES:?} tickets: {middle:.2?} ms; the ratio's quartiles are {quartiles:.1?}");
    let growth = judge("a round with ten times the tickets, times as long", ratio(middle), '≤', 15.0);
    Ok(json!({ "tickets": SIZES, "ms": middle, "growth": growth, "growth_quartiles": quartiles }))
}
