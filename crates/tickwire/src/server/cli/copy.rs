//! Copies everything from one store to another.

use clap::Args;

use crate::error::ServerError;
use crate::options::parse_path;
use crate::output;
use crate::store::{self, Copied, Location, SqliteStore};

#[derive(Args)]
pub(super) struct CopyOptions {
    /// The store to read, whose servers must be stopped: a --data directory, or a Redis or Postgres URL
    #[arg(long, value_name = "DIR|URL", env = "TICKWIRE_COPY_FROM", hide_env_values = true)]
    from: String,
    /// The store to fill
    #[arg(long, value_name = "DIR|URL", env = "TICKWIRE_COPY_TO", hide_env_values = true)]
    to: String,
    /// The --redis-prefix or --postgres-schema of the store to read
    #[arg(long, value_name = "NAME", default_value = "tickwire")]
    from_prefix: String,
    /// The --redis-prefix or --postgres-schema of the store to fill
    #[arg(long, value_name = "NAME", default_value = "tickwire")]
    to_prefix: String,
    /// First delete everything in the store to fill, if it holds other data
    #[arg(long)]
    replace: bool,
}

/// The text may hold a password, so no message repeats it.
fn locate(option: &str, text: &str, prefix: &str) -> Result<Location, ServerError> {
    let (url, name) = (text.trim().to_owned(), prefix.to_owned());
    let invalid = |fault: &str| {
        ServerError(format!("{option} must be a directory, or a redis:// or postgres:// URL: {fault}"))
    };
    match url.split_once("://").map(|(scheme, _)| scheme) {
        Some("postgres" | "postgresql") => Ok(Location::Postgres { url, schema: name }),
        Some(scheme) if scheme.starts_with("redis") || scheme.starts_with("valkey") => {
            Ok(Location::Redis { url, prefix: name })
        }
        Some(_) => Err(invalid("it is another kind of URL")),
        None if url == ":memory:" => Err(invalid("memory keeps nothing")),
        None => parse_path(&url).map(Location::Sqlite).map_err(invalid),
    }
}

pub(super) fn run(options: &CopyOptions) -> Result<(), ServerError> {
    let (from, to) = (
        locate("--from", &options.from, &options.from_prefix)?,
        locate("--to", &options.to, &options.to_prefix)?,
    );
    if let Location::Sqlite(directory) = &from
        && let [database, ..] = SqliteStore::files(directory)
        && !database.exists()
    {
        return Err(ServerError(format!(
            "there is no {}; give --from the server's --data directory",
            database.display()
        )));
    }
    let copied = tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(async {
        let from = from.visit().await.map_err(|error| ServerError(format!("--from: {error}")))?;
        let to = to.visit().await.map_err(|error| ServerError(format!("--to: {error}")))?;
        Ok::<_, ServerError>(store::copy(&*from, &*to, options.replace).await?)
    })?;
    output::print(match copied {
        Copied::Now(contents) => format!("Copied, and read back ({contents})."),
        Copied::Before(contents) => format!("Nothing to do: both stores hold the same ({contents})."),
    });
    Ok(())
}
