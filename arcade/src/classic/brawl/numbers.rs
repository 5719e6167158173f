//! Numbers as the client's locale reads and writes them. A German client writes (1.5, 0, -2.25) as
//! `1,5,0,-2,25`, and reads `1.5` as 15.

use tickwire::prelude::Vec2;

/// Four numbers with decimal commas, and a few to spare. The rest are extra fields.
const MAX_TOKENS: usize = 10;
/// No coordinate or angle from a real client comes near this.
const LARGEST: f32 = 10_000.0;
/// Heights: a click on flat ground gives rounding error, and a raised floor gives little more.
const ON_THE_GROUND: f32 = 0.01;
const NEAR_THE_GROUND: f32 = 1.5;

/// Writes a number to a thousandth with no decimal mark, which every locale reads alike.
pub fn write(number: f32) -> String {
    match (f64::from(number) * 1000.0).round() as i64 {
        whole if whole % 1000 == 0 => (whole / 1000).to_string(),
        thousandths => format!("{thousandths}E-3"),
    }
}

/// Reads x, y, z and yaw. If they can be read in several ways, any is better than refusing the player.
pub fn start(fields: &[&str]) -> Option<(Vec2, f32)> {
    let readings = likeliest(fields, 4);
    let numbers = readings.first()?;
    Some((Vec2::new(numbers[0], numbers[2]), numbers[3]))
}

/// Reads x, y and z, unless they can be read in several ways.
pub fn destination(fields: &[&str]) -> Option<Vec2> {
    let readings = likeliest(fields, 3);
    let mut places = readings.iter().map(|numbers| Vec2::new(numbers[0], numbers[2]));
    let place = places.next()?;
    places.all(|other| other == place).then_some(place)
}

pub fn angle(fields: &[&str]) -> Option<f32> {
    match fields {
        [whole, fraction, ..] => joined(whole, fraction).or(number(whole)),
        _ => number(fields.first()?),
    }
}

fn number(token: &str) -> Option<f32> {
    token.parse().ok().filter(|number: &f32| number.abs() <= LARGEST)
}

/// The number that two tokens make, if a decimal comma could have stood between them.
fn joined(whole: &str, fraction: &str) -> Option<f32> {
    let digits = fraction.split(['E', 'e']).next()?;
    let is_fraction =
        !digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_digit()) && !digits.ends_with('0');
    (is_fraction && !has_leading_zero(whole)).then(|| number(&format!("{whole}.{fraction}")))?
}

fn has_leading_zero(token: &str) -> bool {
    matches!(token.trim_start_matches('-').as_bytes(), [b'0', b'0'..=b'9', ..])
}

/// The best ways to read at least `count` numbers, of which the second is a height.
fn likeliest(fields: &[&str], count: usize) -> Vec<Vec<f32>> {
    let is_numeric = |token: &&&str| token.parse::<f64>().is_ok_and(f64::is_finite);
    let tokens = &fields[..fields.iter().take(MAX_TOKENS).take_while(is_numeric).count()];
    if tokens.len() <= count || tokens.iter().any(|token| token.contains('.')) {
        let plain: Option<Vec<_>> = tokens.iter().take(count).map(|token| number(token)).collect();
        return plain.filter(|numbers| numbers.len() == count).into_iter().collect();
    }
    // Lower is likelier: nothing left over and on the ground is best.
    let doubt = |numbers: &Vec<f32>| {
        let (extra, height) = (numbers.len().checked_sub(count)?, numbers[1].abs());
        let has_no_commas = numbers.len() == tokens.len();
        match extra {
            _ if height > NEAR_THE_GROUND => None,
            0 if height <= ON_THE_GROUND => Some(0),
            1 if height <= ON_THE_GROUND && has_no_commas => Some(1),
            0 => Some(2),
            _ if has_no_commas => Some(3),
            1 => Some(4),
            _ => None,
        }
    };
    let mut readings = readings(tokens);
    let least = readings.iter().filter_map(doubt).min();
    readings.retain(|numbers| least.is_some() && doubt(numbers) == least);
    readings
}

/// Every way to read the tokens as numbers, with and without decimal commas.
fn readings(tokens: &[&str]) -> Vec<Vec<f32>> {
    let Some(&first) = tokens.first() else { return vec![Vec::new()] };
    let alone = number(first).filter(|_| !has_leading_zero(first)).map(|number| (number, 1));
    let paired = tokens.get(1).and_then(|second| joined(first, second)).map(|number| (number, 2));
    let continued = |(number, used): (f32, usize)| {
        readings(&tokens[used..]).into_iter().map(move |rest| [&[number], &rest[..]].concat())
    };
    alone.into_iter().chain(paired).flat_map(continued).collect()
}
