//! Pages for development, which are bundled as they are loaded.

use std::path::{Path, PathBuf, absolute};
use std::sync::{Mutex, PoisonError};
use std::{env, fs, io};

use crate::compile::Package;
use crate::{CLIENT, bundle, embed, files, listing, write_site};

/// As [`build`](crate::build) in a release build. A debug build instead reads `folder` as it runs, so that editing a
/// page needs no Rust rebuild, and keeps the games' types in `folder/bindings`.
///
/// The binary must depend on this crate too, and serve `include!(concat!(env!("OUT_DIR"), "/site.rs"))`.
pub fn build_live(folder: impl AsRef<Path>) {
    write_live(folder.as_ref(), None);
}

pub(crate) fn write_live(web: &Path, steps: Option<&Package>) {
    write_site(|out| match live_site("live", web, "bindings", steps, out)? {
        Some(site) => Ok(site),
        None => Ok(format!("::tickwire::Site::embedded({})", embed(web, steps, out)?)),
    });
}

/// In a debug build, the expression for a site that this crate's function `reader` reads as the program runs.
pub(crate) fn live_site(
    reader: &str,
    folder: &Path,
    bindings: &str,
    steps: Option<&Package>,
    out: &Path,
) -> io::Result<Option<String>> {
    if env::var_os("CARGO_CFG_DEBUG_ASSERTIONS").is_none() {
        return Ok(None);
    }
    // Without this line, a change to any file in the package would run the script again.
    println!("cargo::rerun-if-changed=build.rs");
    let web = absolute(folder)?;
    let bindings = web.join(bindings);
    let mut read = format!("::tickwire_pages::{reader}({web:?}, {out:?})");
    if let Some(Package { folder, features }) = steps {
        read = format!("::tickwire_pages::live_steps({folder:?}, {features:?}, {out:?}, {read})");
    }
    Ok(Some(format!("::tickwire::Site::from_fn({read}).with_bindings({bindings:?})")))
}

/// Reads the files of the site in `web`, and bundles its scripts in `out` whenever a page is read. It also copies the
/// client's source to `web/.tickwire`, where an editor can find its types.
pub fn live(
    web: impl Into<PathBuf>,
    out: impl Into<PathBuf>,
) -> impl Fn(&str) -> io::Result<Option<Vec<u8>>> {
    let (web, out) = (web.into(), out.into());
    if let Err(error) = copy_client(&web.join(".tickwire")) {
        eprintln!("cannot copy the client's types to {}: {error}", web.display());
    }
    let bundles = Mutex::new(None::<PathBuf>);
    move |name| {
        let mut bundles = bundles.lock().unwrap_or_else(PoisonError::into_inner);
        let name = Path::new(name);
        // Only a name in the listing is opened, so that none can lead out of the folder.
        let Some(path) = listing(&web, bundles.as_deref())?.get(name).map(|root| root.join(name)) else {
            return Ok(None);
        };
        let file = fs::read(path)?;
        if name.extension() == Some("html".as_ref()) {
            *bundles = Some(bundle(&web, &out, "readable")?);
        }
        Ok(Some(file))
    }
}

/// A file that is the same already is left alone, so that nothing which watches or reads it is disturbed.
pub(crate) fn copy_client(to: &Path) -> io::Result<()> {
    fs::create_dir(to).or_else(|error| if to.is_dir() { Ok(()) } else { Err(error) })?;
    for file in files(CLIENT.as_ref())? {
        let (source, copy) = (fs::read(Path::new(CLIENT).join(&file))?, to.join(file));
        if fs::read(&copy).ok().as_ref() != Some(&source) {
            fs::create_dir_all(copy.parent().unwrap_or(to))?;
            fs::write(copy, source)?;
        }
    }
    Ok(())
}
