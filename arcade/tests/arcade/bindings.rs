use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs;
use std::path::Path;
use std::process::Command;

fn read(folder: &Path) -> BTreeMap<OsString, String> {
    let files = fs::read_dir(folder).unwrap().map(Result::unwrap);
    files.map(|file| (file.file_name(), fs::read_to_string(file.path()).unwrap().replace('\r', ""))).collect()
}

#[test]
fn the_committed_bindings_match_the_games() {
    let fresh = Path::new(env!("CARGO_TARGET_TMPDIR")).join("bindings");
    fs::remove_dir_all(&fresh).ok();
    let mut codegen = Command::new(env!("CARGO_BIN_EXE_tickwire-arcade"));
    assert!(
        codegen
            .args(["codegen", "--lang", "typescript", "--out"])
            .arg(&fresh)
            .output()
            .unwrap()
            .status
            .success()
    );
    assert!(
        read(&fresh) == read(Path::new("web/bindings")),
        "they are stale: run `cargo run -- codegen --lang typescript --out arcade/web/bindings`"
    );
}
