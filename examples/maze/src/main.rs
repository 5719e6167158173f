use tickwire::prelude::*;

fn main() -> ExitCode {
    let pages = include!(concat!(env!("OUT_DIR"), "/site.rs"));
    Server::new().game::<maze::Maze>("maze").site(pages).run()
}
