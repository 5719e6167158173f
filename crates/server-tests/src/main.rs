//! `TALLY_BUILD=next` serves a later build of the game, with one field removed and one added. `TALLY_BUILD=lobby`
//! serves a camp and its bouts instead, and `VAULT_BUILD` one of the builds in `vaults`.

use tally::lobby::{Bout, Camp};
use tally::{first, next};
use tickwire::clap;
use tickwire::prelude::*;

#[derive(clap::Args)]
struct Motto {
    /// Printed once the server is up
    #[arg(long)]
    motto: Option<String>,
}

fn main() -> ExitCode {
    let server = match std::env::var("TALLY_BUILD").as_deref() {
        _ if let Ok(build) = std::env::var("VAULT_BUILD") => tally::vaults::server(&build),
        Ok("lobby") => Server::new().game::<Camp>("camp").game::<Bout>("bout"),
        Ok("next") => Server::new().game::<next::Tally>("tally"),
        _ => Server::new().game::<first::Tally>("tally"),
    };
    let proclaim = async |Motto { motto }, _| {
        match motto.as_deref() {
            Some("") => return Err("the motto is empty".into()),
            Some(motto) => eprintln!("motto: {motto}"),
            None => {}
        }
        Ok(())
    };
    server
        .site(Site::embedded(&[("index.html", b"front"), ("tally/index.html", b"tally")]))
        .task(proclaim)
        .run()
}
