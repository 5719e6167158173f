mod balls;
mod bindings;
mod cells;
mod chat;
mod classic;
