//! How rooms and clients behave together, on the test kit.

mod authority;
mod boards;
mod bursts;
mod connections;
mod convergence;
mod corpus;
mod datagrams;
mod fields;
mod fuzz;
mod increments;
mod interest;
mod labels;
mod lasting;
mod limits;
mod messages;
mod netcode;
mod order;
mod sandbox;
mod saves;
mod scenes;
mod seats;
mod secrecy;
mod session;
mod traffic;
mod unsaved;
mod versions;
