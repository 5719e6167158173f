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
//! [`build_vite`] does the same for a Vite project, to which the rest of this page does not apply.
//! [`with_steps`] has any of the three compile the game's steps to WebAssembly too.
//!
//! In the folder, at any depth:
//!
//! - each `main.ts` becomes a minified `main.js`, and the style sheets that it imports become `main.css`.
//!   Code that several pages import is split off, so a page downloads only what it uses;
//! - `import ... from "tickwire"` is the browser client of the same version as this crate;
//! - a file that a style sheet names in `url()`, or that a script imports and that is not code, is given by its URL;
//! - every other file is served as it is, except hidden files, TypeScript, and npm's and TypeScript's settings;
//! - a server's database, recordings, private keys and passwords are left out, should they lie there.
//!
//! The folder's `package.json` lists `esbuild`, `terser` and whatever the pages import. Everything is installed
//! and written in Cargo's `OUT_DIR`; a build writes nothing beside the source.

mod compile;
mod live;
mod secrets;
mod steps;
mod vite;

use std::collections::BTreeMap;
use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, io};

use compile::Package;
pub use live::{build_live, live};
pub use steps::{WithSteps, live_steps, with_steps};
pub use vite::{build_vite, live_vite};

const CLIENT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/src");

/// The bundler. It is written beside the installed packages, where its imports resolve.
const SCRIPTS: [(&str, &str); 3] = [
    ("pages.mjs", include_str!("pages.mjs")),
    ("assets.mjs", include_str!("assets.mjs")),
    ("minify.mjs", include_str!("minify.mjs")),
];

/// Bundles the pages in `folder`, relative to the package, and lists them in `$OUT_DIR/site.rs`.
/// A failure fails the build with its cause.
pub fn build(folder: impl AsRef<Path>) {
    write_embedded(folder.as_ref(), None);
}

fn write_embedded(web: &Path, steps: Option<&Package>) {
    write_site(|out| embed(web, steps, out));
}

/// Writes the expression that `make` gives to `$OUT_DIR/site.rs`.
fn write_site(make: impl FnOnce(&Path) -> io::Result<String>) {
    // Compiling a package's steps runs its build script again, for a target that has no server.
    if env::var_os("CARGO_CFG_TARGET_FAMILY").is_some_and(|family| family == "wasm") {
        return println!("cargo::rerun-if-changed=build.rs");
    }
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

/// Whether a file is for visitors, and not only for the tools.
fn is_served(file: &Path) -> bool {
    let name = file.file_name().unwrap_or_default().to_string_lossy();
    let is_settings = ["package.json", "package-lock.json"].contains(&&*name)
        || (name.starts_with("tsconfig.") && name.ends_with(".json"));
    !is_settings && ![".ts", ".tsx", ".mts", ".cts"].iter().any(|ending| name.ends_with(ending))
}

fn embed(web: &Path, steps: Option<&Package>, out: &Path) -> io::Result<String> {
    println!("cargo::rerun-if-changed={}", web.display());
    println!("cargo::rerun-if-changed={CLIENT}");
    let mut site = String::from("&[\n");
    list_steps(&mut site, steps, out)?;
    let bundles = bundle(web, out, "minified")?;
    for (file, root) in listing(web, Some(&bundles))? {
        list(&mut site, root, &file)?;
    }
    Ok(site + "]\n")
}

/// The site's files, each with the folder that holds it. A bundle takes the place of the source of its name.
fn listing<'a>(web: &'a Path, bundles: Option<&'a Path>) -> io::Result<BTreeMap<PathBuf, &'a Path>> {
    let mut site = BTreeMap::new();
    for root in [web].into_iter().chain(bundles) {
        site.extend(files(root)?.into_iter().filter(|file| is_served(file)).map(|file| (file, root)));
    }
    Ok(site)
}

/// Adds a file to those that the binary embeds, unless it holds a secret.
fn list(site: &mut String, root: &Path, file: &Path) -> io::Result<()> {
    let name = file.to_string_lossy().replace('\\', "/");
    let path = std::path::absolute(root.join(file))?;
    if secrets::holds_secret(&path)? {
        println!(
            "cargo::warning={name} holds a key or a password, so it is left out; move it away from the pages"
        );
        return Ok(());
    }
    writeln!(site, "    ({name:?}, include_bytes!({path:?})),").map_err(io::Error::other)
}

/// Compiles and lists the steps of a package, if there is one.
fn list_steps(site: &mut String, package: Option<&Package>, out: &Path) -> io::Result<()> {
    let Some(package) = package else { return Ok(()) };
    let module = compile::compile(package, out)?;
    for source in compile::sources(&package.folder, &module)? {
        println!("cargo::rerun-if-changed={}", source.display());
    }
    fs::copy(module, out.join(compile::SERVED_AS))?;
    list(site, out, compile::SERVED_AS.as_ref())
}

/// Installs the pages' dependencies in `npm`, unless they are there already.
fn install(web: &Path, npm: &Path) -> io::Result<()> {
    let manifest = fs::read(web.join("package.json"))
        .map_err(|error| io::Error::other(format!("{}/package.json: {error}", web.display())))?;
    let lock = fs::read(web.join("package-lock.json")).ok();
    let wanted = [&manifest[..], lock.as_deref().unwrap_or_default()].concat();
    let installed = npm.join("node_modules/.installed");
    if fs::read(&installed).ok().as_ref() != Some(&wanted) {
        fs::remove_file(&installed).ok();
        if npm != web {
            fs::create_dir_all(npm)?;
            fs::write(npm.join("package.json"), manifest)?;
            if let Some(lock) = &lock {
                fs::write(npm.join("package-lock.json"), lock)?;
            }
        }
        run(Command::new(if cfg!(windows) { "npm.cmd" } else { "npm" })
            .current_dir(npm)
            .arg(if lock.is_some() { "ci" } else { "install" })
            .args(["--include=dev", "--ignore-scripts", "--prefer-offline", "--no-audit", "--no-fund"]))?;
        fs::create_dir_all(npm.join("node_modules"))?;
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

/// The files under `root`, relative to it and sorted, without installed packages, a server's stored data, or hidden ones
/// other than `.well-known`.
fn files(root: &Path) -> io::Result<Vec<PathBuf>> {
    let mut found = Vec::new();
    let mut folders = vec![PathBuf::new()];
    while let Some(folder) = folders.pop() {
        for entry in fs::read_dir(root.join(&folder))? {
            let entry = entry?;
            let name = entry.file_name();
            let is_hidden = name.as_encoded_bytes().starts_with(b".") && name != ".well-known";
            if name != "node_modules" && !is_hidden && !secrets::is_stored_data(name.as_ref()) {
                if entry.path().is_dir() { &mut folders } else { &mut found }.push(folder.join(name));
            }
        }
    }
    found.sort();
    Ok(found)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_servers_secrets_that_were_left_among_the_pages_are_not_embedded() {
        let (web, key) = (tempfile::tempdir().unwrap(), "-----BEGIN PRIVATE KEY-----");
        let public = [
            ("jose.js", "pem.startsWith('-----BEGIN PRIVATE KEY-----')"),
            ("levels.toml", "floors = 5"),
            ("public.pem", "-----BEGIN PUBLIC KEY-----"),
        ];
        let secret = [
            ("localhost-key.pem", key),
            ("id_ed25519", key),
            ("account.json", "{ \"private_key\": \"-----BEGIN PRIVATE KEY-----\" }"),
            ("server.toml", "max-rooms = 5\nadmin_token = 'secret'"),
            ("rooms.sqlite-wal", ""),
            ("town-0123456789abcdef.replay", ""),
        ];
        for (name, content) in public.iter().chain(&secret) {
            fs::write(web.path().join(name), content).unwrap();
        }
        let mut site = String::new();
        files(web.path()).unwrap().iter().for_each(|file| list(&mut site, web.path(), file).unwrap());
        let listed = site.lines().filter_map(|line| line.split('"').nth(1));
        assert_eq!(Vec::from_iter(listed), public.map(|(name, _)| name));
    }

    #[test]
    fn every_file_that_is_not_for_the_tools_is_served_and_a_bundle_replaces_its_source() {
        let folder = tempfile::tempdir().unwrap();
        let (web, bundles) = (folder.path().join("web"), folder.path().join("bundles"));
        let served = [".well-known/assetlinks.json", "maps/one.json", "plain.css", "rules.md"];
        let others = [
            ".env",
            "hud.tsx",
            "main.css",
            "main.ts",
            "node_modules/a/b.js",
            "package.json",
            "tsconfig.app.json",
        ];
        for path in served.iter().chain(&others).map(|name| web.join(name)).chain([bundles.join("main.css")])
        {
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, "").unwrap();
        }
        let expected =
            served.map(|name| (name.into(), &*web)).into_iter().chain([("main.css".into(), &*bundles)]);
        assert_eq!(listing(&web, Some(&bundles)).unwrap(), expected.collect());
    }
}
