//! Compiles a package's library to the WebAssembly module that holds its steps.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::{env, fs, io};

/// The module's path in a site.
pub(crate) const SERVED_AS: &str = "steps.wasm";

const TARGET: &str = "wasm32-unknown-unknown";
const PROFILE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/cargo/steps.toml");

/// Variables of the outer build that describe its target or its tool, and that Cargo would pass on to this one.
const NOT_INHERITED: [&str; 5] =
    ["CARGO_CFG_", "CARGO_FEATURE_", "CARGO_ENCODED_RUSTFLAGS", "RUSTFLAGS", "RUSTC_WORKSPACE_WRAPPER"];

/// The package whose library has the steps.
pub(crate) struct Package {
    pub folder: PathBuf,
    /// With commas between them. `None` stands for its defaults.
    pub features: Option<String>,
}

/// Returns the module's path. Cargo does nothing if it is up to date.
pub(crate) fn compile(Package { folder: package, features }: &Package, out: &Path) -> io::Result<PathBuf> {
    let library = output(tool("rustc").args(["--print", "target-libdir", "--target", TARGET]), package)?;
    if !Path::new(String::from_utf8_lossy(&library.stdout).trim()).is_dir() {
        return Err(io::Error::other(format!(
            "steps need Rust's WebAssembly target: run `rustup target add {TARGET}`"
        )));
    }
    // The outer build has locked its own folder. This one is beside it, so that debug and release builds share it.
    let is_target =
        |folder: &&Path| ["CACHEDIR.TAG", ".rustc_info.json"].iter().any(|name| folder.join(name).exists());
    let folder = out.ancestors().find(is_target).unwrap_or(out).join("steps");
    let mut cargo = tool("cargo");
    cargo
        .args([
            "rustc",
            "--quiet",
            "--lib",
            "--crate-type=cdylib",
            "--manifest-path=Cargo.toml",
            "--target",
            TARGET,
        ])
        .args([
            "--config",
            PROFILE,
            "--profile=steps",
            "--message-format=json-render-diagnostics",
            "--target-dir",
        ])
        .arg(&folder)
        .args(features.iter().flat_map(|features| ["--no-default-features", "--features", features]))
        .args(["--", "-Clink-arg=--compress-relocations"]);
    let messages = output(&mut cargo, package)?.stdout;
    // A crate's name needs no escapes in JSON, whatever its folder does.
    let messages = String::from_utf8_lossy(&messages);
    let name = messages.rsplit_once(".wasm\"").and_then(|(before, _)| before.rsplit(['/', '\\']).next());
    let name = name.ok_or_else(|| io::Error::other("`cargo` made no WebAssembly module of the steps"))?;
    Ok(folder.join(TARGET).join("steps").join(format!("{name}.wasm")))
}

/// The files whose change makes a module stale.
pub(crate) fn sources(package: &Path, module: &Path) -> io::Result<Vec<PathBuf>> {
    let rule = fs::read_to_string(module.with_extension("d"))?.replace("\\ ", "\0");
    let listed = rule.split_whitespace().skip(1).map(|path| path.replace('\0', " ").into());
    let manifests =
        package.ancestors().flat_map(|folder| ["Cargo.toml", "Cargo.lock"].map(|name| folder.join(name)));
    Ok(listed.chain(manifests.filter(|path| path.exists())).collect())
}

/// The program that Cargo names in `RUSTC` or `CARGO`, or else the one on `PATH`.
fn tool(name: &str) -> Command {
    let mut command = Command::new(env::var_os(name.to_uppercase()).unwrap_or_else(|| OsString::from(name)));
    for (variable, _) in env::vars_os() {
        if NOT_INHERITED.iter().any(|start| variable.as_encoded_bytes().starts_with(start.as_bytes())) {
            command.env_remove(variable);
        }
    }
    command
}

fn output(command: &mut Command, package: &Path) -> io::Result<Output> {
    let program = command.get_program().display().to_string();
    let output = command.current_dir(package).output().map_err(|error| {
        io::Error::other(format!("`{program}` did not start in {} ({error})", package.display()))
    })?;
    if output.status.success() {
        Ok(output)
    } else {
        let messages = String::from_utf8_lossy(&output.stderr);
        Err(io::Error::other(format!("the steps did not compile to WebAssembly:\n{messages}")))
    }
}
