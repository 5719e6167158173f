mod new;
mod tutorial;

/// The game that `tickwire new` writes, with its own test.
#[path = "../../template/src/game.rs"]
mod template_game;
/// That game after the tutorial, with its tests.
#[path = "../tutorial/src/game.rs"]
mod tutorial_game;

use std::fs;
use std::path::{Path, PathBuf};

/// An empty folder for one test.
fn scratch(name: &str) -> PathBuf {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("cli").join(name);
    let _ = fs::remove_dir_all(&folder);
    fs::create_dir_all(&folder).unwrap();
    folder
}

fn read(path: impl AsRef<Path>) -> String {
    fs::read_to_string(path).unwrap()
}
