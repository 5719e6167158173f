//! Pages that are a Vite project.

use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::compile::Package;
use crate::live::{copy_client, live_site};
use crate::{CLIENT, files, install, list, list_steps, run, write_site};

/// As [`build_live`](crate::build_live), for a `folder` that is a Vite project. A release build embeds what `vite build`
/// makes. A debug build runs that when a page is loaded after an edit, and keeps the games' types in `folder/src/bindings`.
///
/// The project's packages are installed in `folder/node_modules`, and the client's source is copied to `folder/.tickwire`,
/// so Vite's own server works there too. Its configuration gives `.tickwire/index.ts` the alias `tickwire`.
pub fn build_vite(folder: impl AsRef<Path>) {
    write_vite(folder.as_ref(), None);
}

pub(crate) fn write_vite(web: &Path, steps: Option<&Package>) {
    write_site(|out| {
        if let Some(site) = live_site("live_vite", web, "src/bindings", steps, out)? {
            return Ok(site);
        }
        let mut site = String::new();
        list_steps(&mut site, steps, out)?;
        let dist = build(web, out)?;
        // Watching the whole folder would watch `node_modules`. A new file matters only once an old one names it.
        for file in files(web)? {
            println!("cargo::rerun-if-changed={}", web.join(file).display());
        }
        println!("cargo::rerun-if-changed={CLIENT}");
        files(&dist)?.iter().try_for_each(|file| list(&mut site, &dist, file))?;
        Ok(format!("::tickwire::Site::embedded(&[\n{site}])"))
    });
}

/// Reads the files that Vite makes of the project in `web`. They are built in `out` when a page is read.
pub fn live_vite(
    web: impl Into<PathBuf>,
    out: impl Into<PathBuf>,
) -> impl Fn(&str) -> io::Result<Option<Vec<u8>>> {
    let (web, out) = (web.into(), out.into());
    if let Err(error) = copy_client(&web.join(".tickwire")) {
        eprintln!("cannot copy the client to {}: {error}", web.display());
    }
    move |name| {
        let (name, dist) = (Path::new(name), out.join("dist"));
        if name.extension() == Some("html".as_ref()) {
            build(&web, &out)?;
        }
        // Only a name in the listing is opened, so that none can lead out of the folder.
        let is_listed = dist.exists() && files(&dist)?.iter().any(|file| file == name);
        is_listed.then(|| fs::read(dist.join(name))).transpose()
    }
}

/// Runs `vite build` unless nothing has changed since it last ran, and returns the folder of its output.
fn build(web: &Path, out: &Path) -> io::Result<PathBuf> {
    // A local cluster's nodes share these folders.
    let lock = File::create(out.join("lock"))?;
    lock.lock()?;
    let (dist, stamp) = (out.join("dist"), out.join("built"));
    let sources = fingerprint(&[web, CLIENT.as_ref()])?;
    if fs::read_to_string(&stamp).ok().as_ref() != Some(&sources) {
        fs::write(&stamp, "")?;
        install(web, web)?;
        copy_client(&web.join(".tickwire"))?;
        run(Command::new("node")
            .current_dir(web)
            .args(["node_modules/vite/bin/vite.js", "build", "--logLevel=error", "--emptyOutDir", "--outDir"])
            .arg(&dist))?;
        fs::write(stamp, sources)?;
    }
    Ok(dist)
}

fn fingerprint(folders: &[&Path]) -> io::Result<String> {
    let mut hasher = DefaultHasher::new();
    for folder in folders {
        for file in files(folder)? {
            (fs::read(folder.join(&file))?, file).hash(&mut hasher);
        }
    }
    Ok(hasher.finish().to_string())
}
