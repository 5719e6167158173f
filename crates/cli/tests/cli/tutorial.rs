//! Holds the tutorial to code that is compiled: the template, and its result in `tests/tutorial`.

use std::collections::BTreeMap;
use std::{env, fs};

use tickwire::prelude::*;

use crate::{read, scratch, template_game, tutorial_game};

const FILES: [&str; 2] = ["src/game.rs", "web/main.ts"];

fn blocks(language: &str) -> Vec<String> {
    let page = read("../../docs/tutorial.md");
    let opened = page.split("```").skip(1).step_by(2);
    opened.filter_map(|block| block.strip_prefix(&format!("{language}\n"))).map(str::to_owned).collect()
}

fn check_file(path: &str, text: &str) {
    if env::var_os("TICKWIRE_BLESS").is_some() {
        fs::write(path, text).unwrap();
    }
    assert_eq!(read(path), text, "{path} is stale: run this test with TICKWIRE_BLESS=1");
}

#[test]
fn its_excerpts_are_from_the_template() {
    for (language, file) in ["rust", "ts"].into_iter().zip(FILES) {
        let excerpts = blocks(language);
        assert!(!excerpts.is_empty());
        for excerpt in excerpts {
            assert!(read(format!("template/{file}")).contains(&excerpt), "{file} lacks:\n{excerpt}");
        }
    }
}

#[test]
fn its_changes_turn_the_template_into_the_finished_game() {
    let mut files = BTreeMap::from(FILES.map(|file| (file, read(format!("template/{file}")))));
    for diff in blocks("diff") {
        let (name, hunks) = diff.trim_start_matches("--- ").split_once('\n').unwrap();
        let text = files.get_mut(name).unwrap();
        for hunk in hunks.split("@@\n") {
            let without = |sign: char| -> String {
                let lines = hunk.lines().filter(|line| !line.starts_with(sign));
                lines.map(|line| format!("{}\n", line.get(1..).unwrap_or_default())).collect()
            };
            assert_eq!(text.matches(&without('+')).count(), 1, "this must fit {name} in one place:\n{hunk}");
            *text = text.replace(&without('+'), &without('-'));
        }
    }
    files.iter().for_each(|(name, text)| check_file(&format!("tests/tutorial/{name}"), text));
}

/// The tsc stage checks each page against its bindings.
#[test]
fn both_pages_have_the_bindings_that_a_starting_server_writes() {
    let servers = [
        ("template", Server::new().game::<template_game::Coins>("coins")),
        ("tests/tutorial", Server::new().game::<tutorial_game::Coins>("coins")),
    ];
    for (project, server) in servers {
        let out = scratch("bindings");
        let server = server.site(Site::embedded(&[]).with_bindings(&out));
        server.start(tickwire::Options::ephemeral()).unwrap().stop().unwrap();
        check_file(&format!("{project}/web/bindings/coins.ts"), &read(out.join("coins.ts")));
    }
}
