//! Pages that predict with a game's Rust steps.

use std::path::{Path, PathBuf, absolute};
use std::sync::{Arc, Mutex, PoisonError};
use std::{env, fs, io, thread};

use crate::compile::{Package, SERVED_AS, compile};
use crate::{live, vite};

/// Has the pages that are built next serve `/steps.wasm`: the library of `package`, compiled to WebAssembly, with each function
/// that is marked `#[step]`. The folder is relative to the build script's package, which is `"."`, and whose steps
/// are compiled with the features of this build.
///
/// ```no_run
/// // In the `main` of build.rs:
/// tickwire_pages::with_steps(".").build_live("web");
/// ```
pub fn with_steps(package: impl AsRef<Path>) -> WithSteps {
    let folder = absolute(&package).unwrap_or_else(|_| package.as_ref().to_owned());
    let is_own = env::current_dir().is_ok_and(|own| own == folder);
    WithSteps(Package { folder, features: env::var("CARGO_CFG_FEATURE").ok().filter(|_| is_own) })
}

/// Builds pages as the functions of the same names do, and their steps too. Where pages are made as the server runs, the steps
/// are compiled as it starts.
#[must_use]
pub struct WithSteps(Package);

impl WithSteps {
    /// As [`build`](crate::build), and embeds the compiled steps with the pages.
    pub fn build(self, folder: impl AsRef<Path>) {
        crate::write_embedded(folder.as_ref(), Some(&self.0));
    }

    /// As [`build_live`](crate::build_live), with the steps. A debug build compiles them as the server starts.
    pub fn build_live(self, folder: impl AsRef<Path>) {
        live::write_live(folder.as_ref(), Some(&self.0));
    }

    /// As [`build_vite`](crate::build_vite), with the steps. A debug build compiles them as the server starts.
    pub fn build_vite(self, folder: impl AsRef<Path>) {
        vite::write_vite(folder.as_ref(), Some(&self.0));
    }
}

/// Adds the steps of `package` to the files that `pages` reads. They are compiled at once and kept, so that they stay those of
/// the running server while the source is edited. Until they compile, each page tries again and shows why they do not.
pub fn live_steps(
    package: impl Into<PathBuf>,
    features: Option<&str>,
    out: impl Into<PathBuf>,
    pages: impl Fn(&str) -> io::Result<Option<Vec<u8>>>,
) -> impl Fn(&str) -> io::Result<Option<Vec<u8>>> {
    let package = Package { folder: package.into(), features: features.map(Into::into) };
    let (out, kept) = (out.into(), Mutex::new(None));
    let module = Arc::new(move || -> io::Result<Vec<u8>> {
        let mut kept = kept.lock().unwrap_or_else(PoisonError::into_inner);
        let module = kept.take().map_or_else(|| fs::read(compile(&package, &out)?), Ok)?;
        Ok(kept.insert(module).clone())
    });
    let early = module.clone();
    thread::spawn(move || early().inspect_err(|error| eprintln!("{error}")));
    move |name| {
        if name == SERVED_AS {
            return module().map(Some);
        }
        let file = pages(name)?;
        if file.is_some() && name.ends_with(".html") {
            module()?;
        }
        Ok(file)
    }
}
