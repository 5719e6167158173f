use std::env;

use raid::{Ledger, WebhookSecret};
use tickwire::prelude::*;

fn main() -> ExitCode {
    let secret = match env::var("RAID_WEBHOOK_SECRET").ok().as_deref().map(WebhookSecret::new).transpose() {
        Ok(secret) => secret,
        Err(problem) => {
            eprintln!("error: RAID_WEBHOOK_SECRET {problem}");
            return ExitCode::FAILURE;
        }
    };
    let ledger = env::var_os("RAID_LEDGER").map_or(Ledger::Log, |path| Ledger::File(path.into()));
    let pages = include!(concat!(env!("OUT_DIR"), "/site.rs"));
    raid::server(ledger, secret).site(pages).run()
}
