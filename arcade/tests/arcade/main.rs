mod balls;
mod bindings;
mod brawl;
mod cells;
mod chat;
mod classic;
mod patrol;
mod replays;
