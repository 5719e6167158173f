//! Just enough drawing for discs with trails. A pixel is `0x00RRGGBB`.

use tickwire::Vec2;
use tickwire_arcade::balls::FIELD;

pub const SIDE: usize = FIELD as usize;
pub const WHITE: u32 = 0xff_ff_ff;

pub struct Canvas(Vec<u32>);

impl Default for Canvas {
    fn default() -> Self {
        Self(vec![0; SIDE * SIDE])
    }
}

impl Canvas {
    pub fn pixels(&self) -> &[u32] {
        &self.0
    }

    /// Takes an eighth off each channel, rounding up so that a trail ends in black.
    pub fn fade(&mut self) {
        for pixel in &mut self.0 {
            *pixel =
                ((*pixel & 0xff_00_ff) * 7 / 8) & 0xff_00_ff | ((*pixel & 0x00_ff_00) * 7 / 8) & 0x00_ff_00;
        }
    }

    pub fn disc(&mut self, centre: Vec2, radius: f32, colour: u32) {
        let span = |middle: f32, half: f32| {
            ((middle - half) as usize).min(SIDE)..((middle + half) as usize).min(SIDE)
        };
        for y in span(centre.y, radius) {
            let half_width = (radius.powi(2) - (y as f32 + 0.5 - centre.y).powi(2)).max(0.0).sqrt();
            self.0[y * SIDE..][span(centre.x, half_width)].fill(colour);
        }
    }
}

/// A bright colour for a hue in degrees.
pub fn colour(hue: u16) -> u32 {
    let channel = |peak: f32| (160.0 + 95.0 * (f32::from(hue) - peak).to_radians().cos()) as u32;
    channel(0.0) << 16 | channel(120.0) << 8 | channel(240.0)
}
