//! Announcements, which reach every room of a game on every node, at most once.

use std::sync::Arc;

use tickwire_protocol::{DecodeError, Put, Reader};
use tokio::sync::mpsc;

use crate::server::Node;

pub(crate) fn announce(node: &Node, game: &str, topic: String, payload: Vec<u8>) {
    let mut message = Vec::new();
    for text in [&node.id, game, &topic] {
        message.put_str(text);
    }
    message.extend_from_slice(&payload);
    // The queue is full only while the store is slow or down, when a lost announcement is to be expected.
    let _ = node.announcements.try_send(message);
    deliver(node, game.to_owned(), topic, payload);
}

fn deliver(node: &Node, game: String, topic: String, payload: Vec<u8>) {
    drop(node.workers.each_room(move |room| {
        if room.handle.key.game == game {
            room.machine.deliver(&topic, &payload);
        }
    }));
}

pub(crate) async fn publish(node: Arc<Node>, mut outgoing: mpsc::Receiver<Vec<u8>>) {
    while let Some(message) = outgoing.recv().await {
        if node.members.store_is_up()
            && let Err(error) = node.store.publish(message).await
        {
            tracing::debug!("an announcement was lost: {error}");
        }
    }
}

pub(crate) async fn listen(node: Arc<Node>, mut incoming: mpsc::Receiver<Vec<u8>>) {
    while let Some(message) = incoming.recv().await {
        if let Err(error) = receive(&node, &message) {
            tracing::debug!("an announcement could not be read: {error}");
        }
    }
}

fn receive(node: &Node, message: &[u8]) -> Result<(), DecodeError> {
    let mut reader = Reader::new(message);
    let (sender, game, topic) = (reader.str()?, reader.str()?, reader.str()?);
    if sender != node.id {
        deliver(node, game.to_owned(), topic.to_owned(), reader.rest().to_vec());
    }
    Ok(())
}
