//! A Postgres that crashes, speaks TLS or is unfit.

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
    until([&mut cy, &mut bo], |[_, bo]| bo.heard == ["back"]);
}

#[test]
fn postgres_may_be_reached_over_tls_and_its_certificate_is_checked() {
    let (certificate, stranger) = (Certificate::new(), Certificate::new());
    let postgres = Postgres::start(Some(&certificate));
    let url = |query: &str| format!("{}?{query}", postgres.url());
    for query in [
        "sslmode=require",
        "sslmode=verify-ca",
        &format!("sslmode=verify-full&sslrootcert={}", stranger.certificate),
    ] {
        assert!(refusal_of(&url(query)).contains("sslrootcert=FILE"), "{query}");
    }
    let start = |url: &str| {
        Node::run(tally(&["--postgres", url]).env("SSL_CERT_FILE", &certificate.certificate), reserve_port())
    };
    let other_name = url("sslmode=require").replace("127.0.0.1", "localhost");
    let mut command = tally(&["--listen", "127.0.0.1:0", "--postgres", &other_name]);
    assert!(refusal(command.env("SSL_CERT_FILE", &certificate.certificate)).contains("not valid for name"));

    let own = format!("sslmode=verify-ca&sslrootcert={}&channel_binding=require", certificate.certificate);
    let nodes =
        [start(&url("sslmode=require")), start(&url(&own)), Node::start(&["--postgres", postgres.url()])];
    let room = Socket::open(nodes[0].address).hello(json!({})).welcome().room;
    assert!(nodes.iter().any(|node| postgres.is_on(&room, node)));
    let connections = "SELECT bool_and(ssl), count(DISTINCT application_name) FROM pg_stat_ssl
        JOIN pg_stat_activity USING (pid) WHERE application_name LIKE 'tickwire %'";
    assert_eq!(postgres.sql(connections), "t|3");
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
