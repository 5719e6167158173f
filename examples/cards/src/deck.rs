//! Cards, and the two piles in the middle of the table.

use tickwire::prelude::*;

#[derive(Data, Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Suit {
    Clubs,
    Diamonds,
    Spades,
    Hearts,
}

#[derive(Data, Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Card {
    pub suit: Suit,
    /// From 1, the ace, to 13, the king.
    pub rank: u8,
}

impl Card {
    pub fn is_wild(self) -> bool {
        self.rank == 8
    }

    pub fn goes_on(self, top: Card) -> bool {
        self.is_wild() || self.suit == top.suit || self.rank == top.rank
    }
}

#[derive(Data, Default)]
pub struct Deck {
    stock: Vec<Card>,
    /// The last one is face up.
    discards: Vec<Card>,
}

impl Deck {
    pub fn shuffled(rng: &mut Rng) -> Self {
        let suits = [Suit::Clubs, Suit::Diamonds, Suit::Spades, Suit::Hearts];
        let mut stock: Vec<Card> =
            suits.into_iter().flat_map(|suit| (1..=13).map(move |rank| Card { suit, rank })).collect();
        rng.shuffle(&mut stock);
        Deck { stock, discards: Vec::new() }
    }

    /// When the stock runs out, the discards under the top one become the new stock.
    pub fn draw(&mut self, rng: &mut Rng) -> Option<Card> {
        if self.stock.is_empty() {
            self.stock.extend(self.discards.drain(..self.discards.len().saturating_sub(1)));
            rng.shuffle(&mut self.stock);
        }
        self.stock.pop()
    }

    pub fn discard(&mut self, card: Card) {
        self.discards.push(card);
    }

    pub fn put_under(&mut self, cards: impl IntoIterator<Item = Card>) {
        self.stock.splice(..0, cards);
    }
}
