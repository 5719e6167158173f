//! A recording plays again exactly, or says why not.

mod continuity;
mod exactness;
mod files;
mod findings;

use crate::sandbox::*;

/// A recorded room in which `script` runs every tick.
fn scripted(script: fn(&mut Sandbox, &mut Room<Sandbox>)) -> Builder<Sandbox> {
    TestRoom::builder(Sandbox::default).app(Script(script)).record()
}

fn start_script(test: &mut Test) {
    test.edit(|_, room| room.every(Sandbox::settings().tick, SCRIPT.to_owned()));
}
