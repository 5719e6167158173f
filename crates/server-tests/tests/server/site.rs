//! Pages over HTTP.

use std::fs;
use std::io::{Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::os::unix::fs::symlink;
use std::path::Path;

use tempfile::TempDir;
use tickwire::{Options, Running, Server, Site};

use crate::rig::*;

/// "wasm" fifty times, in Brotli.
const BROTLI: &[u8] = &[27, 199, 0, 248, 165, 195, 218, 230, 238, 132, 104, 1, 128, 63, 9];

const SCRIPT: &[u8] = include_bytes!("site.rs");

const FILES: &[(&str, &[u8])] = &[
    ("tickwire-data/rooms.sqlite", b"seats"),
    ("tickwire-data/rooms.sqlite-wal", b"seats"),
    ("localhost-key.pem", b"-----BEGIN PRIVATE KEY-----"),
    ("tls/server.key~", b"-----BEGIN CERTIFICATE-----\n-----BEGIN EC PRIVATE KEY-----"),
    ("id_ed25519", b"-----BEGIN OPENSSH PRIVATE KEY-----"),
    ("jose.js", b"pem.startsWith('-----BEGIN PRIVATE KEY-----')"),
    ("public.pem", b"-----BEGIN PUBLIC KEY-----"),
    ("account.json", br#"{ "private_key": "-----BEGIN PRIVATE KEY-----" }"#),
    ("staging.toml", b"max-rooms = 5\njwt_secret = 'secret'"),
    ("levels.toml", b"floors = 5"),
    ("game/index.html", b"the game"),
    ("game/main.js", SCRIPT),
    ("game/Build/game.framework.js.gz", b"gzip"),
    ("game/Build/game.data.gz", b"gzip"),
    ("game/Build/game.data.br", BROTLI),
    ("game/Build/game.wasm.br", BROTLI),
    ("mods.tar.gz", b"gzip"),
    ("level.json.gz", b"gzip"),
    ("photo.png", SCRIPT),
    ("404.html", b"lost"),
    ("rules.html", b"the rules"),
    ("rules/picture.svg", b""),
    ("example.com/index.html", b"a folder"),
    (".well-known/acme-challenge/token", b"proof"),
    (".well-known/apple-app-site-association", b"{}"),
];

struct Answer {
    head: String,
    body: Vec<u8>,
}

impl Answer {
    fn status(&self) -> u16 {
        self.head[9..12].parse().unwrap()
    }

    /// Empty if there is none.
    fn header(&self, name: &str) -> &str {
        self.head.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(": ")).unwrap_or_default()
    }

    fn gunzipped(&self) -> Vec<u8> {
        let mut plain = Vec::new();
        flate2::read::GzDecoder::new(&self.body[..]).read_to_end(&mut plain).unwrap();
        plain
    }
}

/// `request` is a method and a path.
fn ask(address: SocketAddr, request: &str, headers: &[&str]) -> Answer {
    let (mut stream, mut answer) = (TcpStream::connect(address).unwrap(), Vec::new());
    let headers: String = headers.iter().flat_map(|header| [header, "\r\n"]).collect();
    write!(stream, "{request} HTTP/1.0\r\n{headers}\r\n").unwrap();
    stream.read_to_end(&mut answer).unwrap();
    let body = answer.split_off(answer.windows(4).position(|end| end == b"\r\n\r\n").unwrap() + 4);
    Answer { head: String::from_utf8(answer).unwrap(), body }
}

/// A busy machine may send the first visitors a file before its copy is ready.
fn ask_for_gzip(address: SocketAddr, request: &str) -> Answer {
    let ask = || ask(address, request, &["Accept-Encoding: gzip, deflate, br"]);
    eventually(|| ask().header("content-encoding") == "gzip");
    ask()
}

fn write(root: &Path, name: &str, content: impl AsRef<[u8]>) {
    fs::create_dir_all(root.join(name).parent().unwrap()).unwrap();
    fs::write(root.join(name), content).unwrap();
}

fn serve(site: Site) -> Running {
    Server::new().game::<tally::first::Tally>("tally").site(site).start(Options::ephemeral()).unwrap()
}

/// Checks `FILES` as an embedded site, a directory and a function.
fn on_every_site(mut check: impl FnMut(SocketAddr)) {
    let folder = TempDir::new().unwrap();
    FILES.iter().for_each(|(name, content)| write(folder.path(), name, content));
    let read = |name: &str| Ok(FILES.iter().find(|file| file.0 == name).map(|file| file.1.to_vec()));
    for site in [Site::embedded(FILES), Site::directory(folder.path()), Site::from_fn(read)] {
        let server = serve(site);
        check(server.address());
        server.stop().unwrap();
    }
}

#[test]
fn pages_are_served_by_their_short_paths_and_revalidated() {
    let node = Node::start(&[]);
    assert_eq!(get(node.address, "/"), (200, "front".into()));
    assert_eq!(get(node.address, "/tally/?room=a"), (200, "tally".into()));
    assert_eq!(get(node.address, "/chess").0, 404);
    let answer = http(node.address, "/tally/", "");
    assert!(answer.contains("content-type: text/html; charset=utf-8"));
    let tag = answer.lines().find_map(|line| line.strip_prefix("etag: ")).unwrap();
    assert!(http(node.address, "/tally/", &format!("If-None-Match: {tag}\r\n")).contains(" 304 "));
    assert!(http(node.address, "/", &format!("If-None-Match: {tag}\r\n")).contains(" 200 "));
}

#[test]
fn a_directory_shows_edits_at_once_and_nothing_hidden_or_outside_it() {
    let folder = TempDir::new().unwrap();
    let site = folder.path().join("site");
    fs::create_dir(&site).unwrap();
    for name in ["outside.html", "site/.env", "site/my game.html"] {
        fs::write(folder.path().join(name), name).unwrap();
    }
    let node = Node::start(&["--site", site.to_str().unwrap()]);
    assert_eq!(get(node.address, "/my%20game").1, "site/my game.html");
    fs::write(site.join("my game.html"), "edited").unwrap();
    assert_eq!(get(node.address, "/my%20game").1, "edited");
    let absolute = format!("/{}", folder.path().join("outside").display());
    for path in ["/.env", "/../outside", "/%2e%2e/outside", "/..%2foutside", &absolute] {
        assert_eq!(get(node.address, path).0, 404, "{path}");
    }
}

#[test]
fn a_server_that_runs_among_its_pages_serves_neither_its_checkpoints_nor_its_configuration() {
    let folder = TempDir::new().unwrap();
    fs::write(folder.path().join("index.html"), "our own").unwrap();
    fs::write(folder.path().join("server.toml"), "site = '.'").unwrap();
    let arguments = ["--listen", "127.0.0.1:0", "--config", "server.toml"];
    let server = Process::spawn(tally(&arguments).current_dir(folder.path()));
    server.says("is serving");
    let address = server.addresses()[0];
    assert_eq!(get(address, "/"), (200, "our own".into()));
    for name in ["server.toml", "tickwire-data/rooms.sqlite", "tickwire-data/rooms.sqlite-wal"] {
        assert!(folder.path().join(name).exists());
        assert_eq!(get(address, &format!("/{name}")).0, 404, "{name}");
    }
}

#[test]
fn no_site_serves_checkpoints_keys_or_passwords_that_were_left_among_its_pages() {
    on_every_site(|address| {
        let status = |name: &str| ask(address, &format!("GET /{name}"), &[]).status();
        let database = ["tickwire-data/rooms.sqlite", "tickwire-data/rooms.sqlite-wal"];
        assert_eq!(database.map(status), [404, 404]);
        assert_eq!(["localhost-key.pem", "tls/server.key~", "public.pem"].map(status), [404, 404, 200]);
        assert_eq!(["id_ed25519", "jose.js"].map(status), [404, 200]);
        assert_eq!(["account.json", "staging.toml", "levels.toml"].map(status), [404, 404, 200]);
    });
}

#[test]
fn a_secret_is_withheld_under_a_link_and_as_a_compressed_copy() {
    let folder = TempDir::new().unwrap();
    let (top, site) = (folder.path(), folder.path().join("site"));
    for name in ["site/server.toml", "site/server.toml.gz", "site/.env", "site/.git/config"] {
        write(top, name, "");
    }
    for name in
        [".private/notes", "site/.well-known/.htpasswd", "art/logo.svg", "site/..2027_01/mounted.html"]
    {
        write(top, name, "");
    }
    fs::hard_link(site.join("server.toml"), site.join("hard")).unwrap();
    for (link, target) in [
        ("soft", "server.toml"),
        ("copy", "server.toml.gz"),
        ("env", ".env"),
        ("git", ".git"),
        ("notes", "../.private/notes"),
        ("art", "../art"),
        ("mounted.html", "..2027_01/mounted.html"),
    ] {
        symlink(target, site.join(link)).unwrap();
    }
    let node = Node::start(&[
        "--site",
        site.to_str().unwrap(),
        "--config",
        site.join("server.toml").to_str().unwrap(),
    ]);
    for name in [
        "server.toml.gz",
        "hard",
        "soft",
        "copy",
        "env",
        "git/config",
        "notes",
        ".well-known/.htpasswd",
        ".well-known/../.env",
        "..2027_01/mounted.html",
    ] {
        assert_eq!(
            ask(node.address, &format!("GET /{name}"), &["Accept-Encoding: gzip, br"]).status(),
            404,
            "{name}"
        );
    }
    assert_eq!([get(node.address, "/art/logo.svg").0, get(node.address, "/mounted").0], [200, 200]);
}

#[test]
fn a_folder_gains_its_slash_and_keeps_its_query_and_its_host() {
    on_every_site(|address| {
        for (path, location) in [
            ("/game", "./game/"),
            ("/game?room=a%20b&c", "./game/?room=a%20b&c"),
            ("//example.com", "./example.com/"),
        ] {
            let answer = ask(address, &format!("GET {path}"), &[]);
            assert_eq!((answer.status(), answer.header("location")), (307, location));
        }
        assert_eq!(get(address, "/game/?room=a"), (200, "the game".into()));
        assert_eq!(get(address, "/rules"), (200, "the rules".into()));
    });
}

#[test]
fn a_path_with_no_file_gives_the_sites_own_page_whole() {
    on_every_site(|address| {
        let answer = ask(address, "GET /game/Build", &["Range: bytes=0-1", "If-None-Match: *"]);
        assert_eq!((answer.status(), &answer.body[..]), (404, &b"lost"[..]));
        assert_eq!(answer.header("content-type"), "text/html; charset=utf-8");
    });
}

#[test]
fn a_compressed_build_has_its_encoding_and_type_but_an_archive_is_a_download() {
    on_every_site(|address| {
        for (name, encoding, kind) in [
            ("game/Build/game.framework.js.gz", "gzip", "text/javascript; charset=utf-8"),
            ("game/Build/game.wasm.br", "br", "application/wasm"),
            ("game/Build/game.data.br", "br", "application/octet-stream"),
            ("game/Build/game.data.gz", "gzip", "application/gzip"),
            ("mods.tar.gz", "", "application/gzip"),
            ("level.json.gz", "", "application/gzip"),
            ("photo.png", "", "image/png"),
            (".well-known/acme-challenge/token", "", "application/octet-stream"),
            (".well-known/apple-app-site-association", "", "application/json"),
        ] {
            for accepted in [&["Accept-Encoding: gzip, deflate, br, zstd"][..], &[]] {
                let answer = ask(address, &format!("GET /{name}"), accepted);
                assert_eq!(
                    (answer.header("content-encoding"), answer.header("content-type")),
                    (encoding, kind)
                );
                assert!(FILES.contains(&(name, &answer.body)), "{name}");
            }
        }
    });
}

#[test]
fn a_browser_that_takes_no_brotli_gets_a_brotli_build_as_gzip() {
    on_every_site(|address| {
        let answer = ask(address, "GET /game/Build/game.wasm.br", &["Accept-Encoding: gzip, deflate"]);
        assert_eq!(
            (answer.header("content-encoding"), answer.header("content-type")),
            ("gzip", "application/wasm")
        );
        assert_eq!(answer.gunzipped(), b"wasm".repeat(50));
    });
}

#[test]
fn a_page_is_compressed_for_those_who_accept_it_under_a_tag_of_its_own() {
    let mut tags = Vec::new();
    on_every_site(|address| {
        let small = ask_for_gzip(address, "GET /game/main.js");
        assert!(small.gunzipped() == SCRIPT && small.body.len() < SCRIPT.len() / 2);
        let head = ask_for_gzip(address, "HEAD /game/main.js");
        assert_eq!((head.header("content-length"), head.body.len()), (&*small.body.len().to_string(), 0));

        let held = format!("If-None-Match: {}", small.header("etag"));
        let again = ask(address, "GET /game/main.js", &["Accept-Encoding: gzip", &held]);
        assert_eq!(
            (again.status(), again.header("vary"), again.header("cache-control")),
            (304, "accept-encoding", "no-cache")
        );
        let plain = ask(address, "GET /game/main.js", &["Accept-Encoding: gzip;q=0", &held]);
        assert_eq!((&plain.body[..], plain.header("last-modified")), (SCRIPT, ""));
        tags.push(held);
    });
    assert!(tags.iter().all(|tag| *tag == tags[0]), "a tag depends on the content alone");
}

#[test]
fn a_range_gives_that_part_of_the_version_that_it_names() {
    on_every_site(|address| {
        let part = ask(address, "GET /game/main.js", &["Range: bytes=5-9", "Accept-Encoding: gzip"]);
        assert_eq!((part.status(), &part.body[..]), (206, &SCRIPT[5..10]));
        assert_eq!(part.header("content-range"), format!("bytes 5-9/{}", SCRIPT.len()));
        let resume = |tag: &str| {
            ask(address, "GET /game/main.js", &["Range: bytes=-3", &format!("If-Range: {tag}")]).body
        };
        assert_eq!(resume(part.header("etag")), SCRIPT[SCRIPT.len() - 3..]);
        assert_eq!(resume("\"an older one\""), SCRIPT);
        assert_eq!(ask(address, "GET /game/main.js", &["Range: bytes=99999999-"]).status(), 416);
    });
}

#[test]
fn an_edit_shows_though_it_keeps_the_length_and_the_date_and_an_old_copy_lies_beside_it() {
    let folder = TempDir::new().unwrap();
    write(folder.path(), "main.js.gz", "stale");
    let server = serve(Site::directory(folder.path()));
    let mut held = "If-None-Match: \"none\"".to_owned();
    for letter in *b"abc" {
        write(folder.path(), "main.js", [letter; 2000]);
        fs::File::open(folder.path().join("main.js")).unwrap().set_modified(std::time::UNIX_EPOCH).unwrap();
        // Only the digest of a file that has lain still is remembered.
        std::thread::sleep(std::time::Duration::from_millis(if letter == b'b' { 2100 } else { 0 }));
        assert_eq!(ask_for_gzip(server.address(), "GET /main.js").gunzipped(), [letter; 2000]);
        let plain = ask(server.address(), "GET /main.js", &[&held]);
        let dated =
            ask(server.address(), "GET /main.js", &["If-Modified-Since: Fri, 01 Jan 9999 00:00:00 GMT"]);
        assert_eq!([plain.status(), dated.status()], [200, 200]);
        held = format!("If-None-Match: {}", plain.header("etag"));
    }
}
