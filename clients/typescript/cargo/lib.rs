//! Bundles a game's web pages from its build script, so that `cargo run` is the only command.
//!
//! ```no_run
//! // In the `main` of build.rs:
//! tickwire_pages::build("web");
//! ```
//!
//! The binary then embeds them with `Site::embedded(include!(concat!(env!("OUT_DIR"), "/site.rs")))`.
//!
//! With [`build_live`] in its place, a debug build bundles the pages each time that one is loaded.
//!
//! In the folder, at any depth:
//!
//! - each `main.ts` becomes a minified `main.js`, and the style sheets that it imports become `main.css`.
//!   Code that several pages import is split off, so a page downloads only what it uses;
//! - `import ... from "tickwire"` is the browser client of the same version as this crate;
//! - pages, images, fonts and sounds are copied as they are.
//!
//! The folder's `package.json` lists `esbuild`, `terser` and whatever the pages import. Everything is installed
//! and written in Cargo's `OUT_DIR`; a build writes nothing beside the source.

mod live;

use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, io};

pub use live::{build_live, live};

const CLIENT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/src");

/// The bundler. It is written beside the installed packages, where its imports resolve.
const SCRIPTS: [(&str, &str); 2] =
    [("pages.mjs", include_str!("pages.mjs")), ("minify.mjs", include_str!("minify.mjs"))];

/// Files with these extensions are only for the bundler; all others are served.
const SOURCES: [&str; 4] = ["ts", "css", "json", "md"];

/// Bundles the pages in `folder`, relative to the package, and lists them in `$OUT_DIR/site.rs`.
/// A failure fails the build with its cause.
pub fn build(folder: impl AsRef<Path>) {
    write_site(|out| embed(folder.as_ref(), out));
}

/// Writes the expression that `make` gives to `$OUT_DIR/site.rs`.
fn write_site(make: impl FnOnce(&Path) -> io::Result<String>) {
    let out =
        env::var_os("OUT_DIR").map(PathBuf::from).ok_or(io::Error::other("call this from a build script"));
    if let Err(error) = out.and_then(|out| fs::write(out.join("site.rs"), make(&out)?)) {
        for line in format!("could not build the web pages: {error}").lines() {
            println!("cargo::error={line}");
        }
    }
}

/// Bundles the scripts and style sheets, `"minified"` or `"readable"`, and returns the folder that holds them.
fn bundle(web: &Path, out: &Path, style: &str) -> io::Result<PathBuf> {
    let npm = out.join("npm");
    install(web, &npm)?;
    for (name, script) in SCRIPTS {
        fs::write(npm.join(name), script)?;
    }
    let bundles = out.join("bundles");
    if bundles.exists() {
        fs::remove_dir_all(&bundles)?;
    }
    fs::create_dir(&bundles)?;

    run(Command::new("node")
        .current_dir(web)
        .arg(npm.join("pages.mjs"))
        .arg(style)
        .arg(format!("{CLIENT}/index.ts"))
        .arg(&bundles)
        .args(files(web)?.iter().filter(|file| file.ends_with("main.ts"))))?;
    Ok(bundles)
}

fn is_served(file: &Path) -> bool {
    !SOURCES.iter().any(|source| file.extension() == Some(source.as_ref()))
}

fn embed(web: &Path, out: &Path) -> io::Result<String> {
    println!("cargo::rerun-if-changed={}", web.display());
    println!("cargo::rerun-if-changed={CLIENT}");
    let bundles = bundle(web, out, "minified")?;
    let mut site = String::from("&[\n");
    for file in files(web)?.iter().filter(|file| is_served(file)) {
        list(&mut site, web, file)?;
    }
    for file in files(&bundles)? {
        list(&mut site, &bundles, &file)?;
    }
    Ok(site + "]\n")
}

fn list(site: &mut String, root: &Path, file: &Path) -> io::Result<()> {
    let name = file.to_string_lossy().replace('\\', "/");
    let path = std::path::absolute(root.join(file))?;
    writeln!(site, "    ({name:?}, include_bytes!({path:?})),").map_err(io::Error::other)
}

/// Installs the pages' dependencies in `npm`, unless they are there already.
fn install(web: &Path, npm: &Path) -> io::Result<()> {
    let manifest = fs::read(web.join("package.json"))
        .map_err(|error| io::Error::other(format!("{}/package.json: {error}", web.display())))?;
    let lock = fs::read(web.join("package-lock.json")).ok();
    let wanted = [&manifest[..], lock.as_deref().unwrap_or_default()].concat();
    let installed = npm.join("installed");
    if fs::read(&installed).ok().as_ref() != Some(&wanted) {
        fs::create_dir_all(npm)?;
        fs::write(&installed, "")?;
        fs::write(npm.join("package.json"), manifest)?;
        if let Some(lock) = &lock {
            fs::write(npm.join("package-lock.json"), lock)?;
        }
        run(Command::new(if cfg!(windows) { "npm.cmd" } else { "npm" })
            .current_dir(npm)
            .arg(if lock.is_some() { "ci" } else { "install" })
            .args(["--include=dev", "--ignore-scripts", "--prefer-offline", "--no-audit", "--no-fund"]))?;
        fs::write(installed, wanted)?;
    }
    Ok(())
}

fn run(command: &mut Command) -> io::Result<()> {
    let program = command.get_program().display().to_string();
    let output = command.output().map_err(|error| {
        io::Error::other(format!(
            "`{program}` did not start ({error}). Install Node.js 20 or later, with npm, from https://nodejs.org."
        ))
    })?;
    if output.status.success() {
        Ok(())
    } else {
        let messages = String::from_utf8_lossy(&output.stderr);
        Err(io::Error::other(format!("`{program}` failed:\n{messages}")))
    }
}

/// The files under `root`, relative to it and sorted, without hidden ones and installed packages.
fn files(root: &Path) -> io::Result<Vec<PathBuf>> {
    let mut found = Vec::new();
    let mut folders = vec![PathBuf::new()];
    while let Some(folder) = folders.pop() {
        for entry in fs::read_dir(root.join(&folder))? {
            let entry = entry?;
            let name = entry.file_name();
            if name != "node_modules" && !name.as_encoded_bytes().starts_with(b".") {
                if entry.path().is_dir() { &mut folders } else { &mut found }.push(folder.join(name));
            }
        }
    }
    found.sort();
    Ok(found)
}
