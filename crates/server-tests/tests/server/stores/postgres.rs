//! A Postgres that crashes, speaks TLS or is unfit.

use std::path::Path;

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};

use crate::rig::*;

fn refusal_of(url: &str) -> String {
    let message = refusal(&mut tally(&["--listen", "127.0.0.1:0", "--postgres", url]));
    assert!(!message.contains("sesame"), "{message}");
    message
}

#[test]
fn matches_go_on_while_postgres_is_down_and_a_crash_of_it_loses_nothing_that_was_stored() {
    let postgres = Postgres::start(None);
    let mut owner = postgres.node();
    let mut ann = join(owner.address, "a");
    let other = postgres.node();
    let mut bo = join(other.address, "a");
    ann.add(7);
    ann.checkpoint();
    postgres.order("crash");
    owner.says("running matches go on");
    ann.add(1);
    owner.kill();

    postgres.order("start");
    until([&mut bo], |[bo]| bo.has_resumed() && bo.sum() == 7);
    let late = postgres.node();
    let mut cy = join(late.address, "b");
    assert!(postgres.is_on("a", &other) && postgres.is_on("b", &late));
    cy.order(Order::Shout { text: "back".into() });
    until([&mut cy, &mut bo], |[_, bo]| bo.heard.iter().any(|text| text == "back"));
}

/// The files of an authority, and of a chain and key from it for 127.0.0.1.
fn signed_certificate(folder: &Path) -> [String; 3] {
    let mut authority = CertificateParams::default();
    authority.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    authority.distinguished_name.push(DnType::CommonName, "authority");
    let authority = CertifiedIssuer::self_signed(authority, KeyPair::generate().unwrap()).unwrap();
    let key = KeyPair::generate().unwrap();
    let leaf = CertificateParams::new(["127.0.0.1".into()]).unwrap().signed_by(&key, &authority).unwrap();
    [("authority", authority.pem()), ("chain", leaf.pem() + &authority.pem()), ("key", key.serialize_pem())]
        .map(|(name, text)| {
            std::fs::write(folder.join(name), text).unwrap();
            folder.join(name).display().to_string()
        })
}

#[test]
fn postgres_may_be_reached_over_tls_and_its_certificate_is_checked() {
    let (folder, stranger) = (tempfile::tempdir().unwrap(), Certificate::new());
    let [authority, chain, key] = signed_certificate(folder.path());
    let postgres = Postgres::start(Some([&chain, &key]));
    let url = |query: &str| format!("{}?{query}", postgres.url());
    let other_name = |query: &str| url(query).replace("127.0.0.1", "localhost");
    let trusting = |url: &str| {
        let mut command = tally(&["--postgres", url]);
        command.env("TICKWIRE_LISTEN", "127.0.0.1:0").env("SSL_CERT_FILE", &authority);
        command
    };
    for query in ["sslmode=require", &format!("sslmode=verify-ca&sslrootcert={}", stranger.certificate)] {
        assert!(refusal_of(&url(query)).contains("sslrootcert=FILE"), "{query}");
    }
    for query in
        ["sslmode=require", "sslmode=verify-ca", &format!("sslmode=verify-full&sslrootcert={authority}")]
    {
        assert!(refusal(&mut trusting(&other_name(query))).contains("not valid for name"), "{query}");
    }

    let nodes = [
        Node::run(&mut trusting(&url("sslmode=require&channel_binding=require")), reserve_port()),
        Node::start(&["--postgres", &other_name(&format!("sslmode=verify-ca&sslrootcert={authority}"))]),
        Node::start(&[
            "--postgres",
            &other_name(&format!("sslrootcert={chain}&sslcert={chain}&sslkey={key}")),
        ]),
        Node::start(&["--postgres", postgres.url()]),
    ];
    let room = Socket::open(nodes[0].address).hello(json!({})).welcome().room;
    assert!(nodes.iter().any(|node| postgres.is_on(&room, node)));
    let connections =
        "SELECT bool_and(ssl), count(DISTINCT application_name), count(DISTINCT client_dn) FROM pg_stat_ssl
        JOIN pg_stat_activity USING (pid) WHERE application_name LIKE 'tickwire %'";
    assert_eq!(postgres.sql(connections), "t|4|1");
}

#[test]
fn a_postgres_that_is_unfit_is_refused_with_the_cause_and_the_cure_and_without_its_password() {
    let postgres = Postgres::schema("60s");
    let (url, address) = (postgres.url(), postgres.address().to_string());
    postgres.sql("CREATE DATABASE latin ENCODING 'LATIN1' TEMPLATE template0");
    postgres.sql("CREATE ROLE limited LOGIN PASSWORD 'open-sesame'");
    let cases = [
        (url.replace("open-sesame", "shut-sesame"), "password authentication failed"),
        (url.replace("open-sesame", "open@sesame"), "%40"),
        (url.replace(&address, &format!("127.0.0.1:{}", reserve_port())), "start it, or correct --postgres"),
        (url.replace(&address, "127.0.0.1:sesame"), "must be like postgres://"),
        (url.replace("postgres:", "mysql:"), "must be like postgres://"),
        (url.replace("/postgres", "/absent"), "does not exist; create it"),
        (url.replace("/postgres", "/latin"), "encoding is LATIN1"),
        (url.replace("tickwire:", "limited:"), "CREATE SCHEMA \"tickwire\" AUTHORIZATION"),
        (format!("{url}?sslmode=always"), "sslmode must be"),
        (format!("{url}?sslrootcert=absent.pem"), "sslrootcert absent.pem"),
        (format!("{url}?options=-c%20default_transaction_read_only%3Don"), "it is a replica"),
    ];
    for (url, expected) in cases {
        let message = refusal_of(&url);
        assert!(message.contains(expected), "{message}");
    }
    let certificate = Certificate::new();
    assert!(
        refusal_of(&format!("{url}?sslrootcert={}", certificate.certificate)).contains("turn on its `ssl`")
    );
    assert!(
        refusal(&mut tally(&[
            "--listen",
            "127.0.0.1:0",
            "--postgres",
            url,
            "--redis",
            "redis://127.0.0.1:1"
        ]))
        .contains("drop one")
    );
    assert!(
        refusal(&mut tally(&["--listen", "127.0.0.1:0", "--postgres", url, "--postgres-schema", "a\"b"]))
            .contains("a-z")
    );

    postgres.sql(&format!("CREATE SCHEMA {} AUTHORIZATION limited", postgres.schema));
    let node = postgres.node_with(reserve_port(), &["--postgres", &url.replace("tickwire:", "limited:")]);
    join(node.address, "a").checkpoint();
}

#[test]
fn the_cluster_command_starts_its_nodes_together_on_a_postgres() {
    let postgres = Postgres::schema("60s");
    let mut command =
        tally(&["cluster", "--nodes", "2", "--listen", "127.0.0.1:0", "--postgres", postgres.url()]);
    postgres.configure(&mut command);
    let mut cluster = Process::spawn(&mut command);
    cluster.says("Ctrl-C stops them all");
    assert_eq!(postgres.sql("SELECT count(*) FROM nodes"), "2");
    cluster.stop();
    assert_eq!(postgres.sql("SELECT count(*) FROM nodes"), "0");
}
