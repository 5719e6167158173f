//! What a recording's bytes hold, and what becomes of bad ones.

use std::ops::Range;

use tickwire_protocol::compression::{compress, decompress};
use tickwire_protocol::{Form, Reader, TypeSpec};

use super::*;
use crate::convergence::{meddle, seeds};
use crate::fuzz::damage;

const PREFIX: usize = 17;

/// What a chunk's body starts with: its run and, for a segment, its span and whether it has a state.
type Label = ((u64, u64), Option<(Span, bool)>);

#[derive(Data)]
struct Span {
    number: u64,
    from: Tick,
    to: Tick,
    shared: Option<Tick>,
    is_last: bool,
}

fn chunks(file: &[u8]) -> Vec<Range<usize>> {
    let at = |start: usize| {
        let length = u32::from_le_bytes(*file.get(start + 5..)?.first_chunk()?);
        Some(start..start + PREFIX + length as usize)
    };
    std::iter::successors(at(0), |last| at(last.end)).collect()
}

/// A chunk's label, and the rest of it decompressed.
fn open(chunk: &[u8]) -> (Vec<u8>, Vec<u8>) {
    let reader = &mut Reader::new(&chunk[PREFIX..]);
    let label = Label::ty(TypeSpec::SAVED).take(reader).unwrap().to_vec();
    (label, decompress(reader.rest()).unwrap())
}

fn seal(version: u8, label: Vec<u8>, content: &[u8]) -> Vec<u8> {
    let body = [label, compress(content)].concat();
    let (length, checksum) = ((body.len() as u32).to_le_bytes(), crc32fast::hash(&body).to_le_bytes());
    let prefix = [&b"TKWP"[..], &[version], &length, &checksum].concat();
    [&prefix[..], &crc32fast::hash(&prefix).to_le_bytes(), &body].concat()
}

fn game() -> Builder<Sandbox> {
    let script = |game: &mut Sandbox, room: &mut Room<Sandbox>| {
        let mut rng = Rng::new(room.rng().range(0..u64::MAX));
        if rng.chance(0.2) {
            meddle(game, room, &mut rng);
        }
    };
    scripted(script).settings(|settings| settings.grid = Some(10.0))
}

fn played(time: f64) -> Test {
    let mut test = game().build();
    start_script(&mut test);
    let [ann, bob] = test.players();
    test[ann].set_input(Stick { push: Vec2::X }).unwrap();
    test[bob].send(Order::Say("a word".to_owned())).unwrap();
    test.cut_for(bob, millis(300));
    test.run(seconds(time));
    test
}

#[test]
fn a_recording_holds_no_token() {
    let mut test = played(2.0);
    test[PlayerId(1)].send(Order::Say("a word".to_owned())).unwrap();
    let tokens = Vec::from_iter(test.clients().map(|client| client.seat().unwrap().resume.token));
    test.run_ticks(2);
    // A room remembers the secret of a seat that has ended.
    test.edit(|_, room| room.kick(PlayerId(2), "enough"));
    test.run(seconds(2.0));
    test.restart();
    let (file, checkpoint) = (test.recording(), test.save());
    let recorded = Vec::from_iter(chunks(&file).into_iter().flat_map(|chunk| open(&file[chunk]).1));
    let has = |bytes: &[u8], part: &[u8]| bytes.windows(part.len()).any(|window| window == part);
    assert!(has(&recorded, b"a word"));
    for token in tokens {
        let (text, mut saved) = (token.split('.').nth(1).unwrap(), Vec::new());
        let secret = u128::from_str_radix(text, 16).unwrap();
        ((secret >> 64) as u64, secret as u64).encode(Form::Saved, &mut saved);
        assert!(has(&checkpoint, &saved) && !has(&recorded, &saved) && !has(&recorded, text.as_bytes()));
    }
}

#[test]
fn a_truncated_recording_plays_as_far_as_it_goes_and_says_so() {
    let file = played(5.0).recording();
    let (whole, last) = (game().verify(file.clone()).unwrap(), chunks(&file).pop().unwrap());
    for length in [last.start, last.start + 3, last.end - 1] {
        let verdict = game().verify(file[..length].to_vec()).unwrap();
        assert!(verdict.is_exact() && (100..whole.ticks).contains(&verdict.ticks), "{verdict}");
        assert!(
            verdict.to_string().contains(&format!("cut short after tick {}", verdict.ticks)),
            "{verdict}"
        );
        assert_eq!(verdict.flaws.contains(&Flaw::Torn(last.start)), length > last.start);
    }
    assert_eq!(game().verify(file[..30].to_vec()), Err(RecordingError::Empty));
}

#[test]
fn a_damaged_recording_is_named_as_such_and_the_rest_of_it_is_played() {
    let mut file = played(6.0).recording();
    let lost = chunks(&file).into_iter().nth_back(2).unwrap();
    let without = [&file[..lost.start], &file[lost.end..]].concat();
    file[lost.end - 5] ^= 1;
    let [flipped, without] = [&file, &without].map(|file| game().verify(file.clone()).unwrap());
    assert!(flipped.flaws.contains(&Flaw::Damaged(lost.start)), "{flipped}");
    for verdict in [flipped, without] {
        assert!(!verdict.is_exact() && verdict.difference.is_none() && verdict.ticks > 50, "{verdict}");
        assert!(verdict.to_string().contains("The recording is damaged."), "{verdict}");
    }
    assert_eq!(game().replay(file).err(), Some(RecordingError::Damaged));
    assert_eq!(game().verify(b"a shopping list, and no recording".to_vec()), Err(RecordingError::NotOne));
}

#[test]
fn the_files_of_several_nodes_can_be_joined_in_any_order() {
    let mut test = played(2.0);
    let first = test.recording();
    test.restart();
    test.run(seconds(2.0));
    let whole = test.recording();
    let parts = chunks(&whole).into_iter().rev().flat_map(|chunk| whole[chunk].to_vec());
    let verdict = game().verify(parts.collect()).unwrap();
    assert_eq!(verdict, game().verify(whole).unwrap());
    assert!(verdict.is_exact() && verdict.ticks > game().verify(first).unwrap().ticks);
}

#[test]
fn a_recording_from_another_build_is_named_as_such() {
    #[derive(Data, Default)]
    struct Other;

    #[game]
    impl Game for Other {}

    let file = played(0.5).recording();
    let (label, content) = open(&file[chunks(&file).remove(0)]);
    let refusals = [
        game().verify(seal(2, label, &content)),
        game().settings(|settings| settings.tick *= 2).verify(file.clone()),
        TestRoom::builder(Other::default).verify(file),
    ];
    for refusal in refusals.map(Result::unwrap_err) {
        assert!(refusal.to_string().contains("from another build"), "{refusal}");
    }
}

#[test]
fn each_build_plays_its_own_runs_of_a_recording_that_spans_a_change_of_types() {
    #[derive(Data, Default)]
    struct Version<const NUMBER: usize>;

    #[game]
    impl Game for Version<1> {
        type Command = u8;
    }

    #[game]
    impl Game for Version<2> {
        type Command = String;
    }

    let mut test =
        TestRoom::builder(Version::<1>::default).settings(|it| it.persistent = true).record().build();
    test.run_ticks(20);
    let mut test = test.upgrade(Version::<2>::default).unwrap();
    test.run_ticks(30);
    let old =
        TestRoom::builder(Version::<1>::default).settings(|it| it.persistent = true).verify(test.recording());
    let new = TestRoom::builder(Version::<2>::default).verify(test.recording());
    for (verdict, ticks) in [(old.unwrap(), 20), (new.unwrap(), 30)] {
        assert_eq!(
            (verdict.ticks, &verdict.difference, &verdict.flaws[..]),
            (ticks, &None, &[Flaw::OtherBuild(1)][..])
        );
        assert!(!verdict.is_exact());
    }
    TestRoom::builder(Version::<2>::default).replay(test.recording()).unwrap().run_to(Tick(50));
}

#[test]
fn a_shared_recording_leaves_out_the_later_ticks_of_a_run_that_was_rolled_back() {
    let mut test = played(2.0);
    let checkpoint = test.save();
    test.run(seconds(6.0));
    let undone = test.room().now();
    test.crash(&checkpoint);
    test.run_ticks(3);
    test.edit(|_, room| room.share_recording());
    let shared = test.room().now();
    test.run(seconds(1.0));
    let read = || tickwire_room::host::Recording::read(test.recording()).unwrap();
    assert!(read().position_of(undone).is_some());
    let (recording, end) = read().into_shared().unwrap();
    assert!(recording.position_of(shared).is_some_and(|position| position <= end) && end <= shared.0 + 3);
}

#[test]
fn no_damage_to_a_file_panics_its_reader_or_passes_unnoticed() {
    let file = played(2.0).recording();
    for seed in seeds(60) {
        let mut damaged = file.clone();
        damage(&mut damaged, 0, &mut Rng::new(seed));
        let is_unnoticed = game().verify(damaged.clone()).is_ok_and(|verdict| verdict.flaws.is_empty());
        // A file that is cut between two runs is a whole recording of the earlier ones.
        assert!(!is_unnoticed || file.starts_with(&damaged), "seed {seed}");
    }
}

#[test]
fn no_recording_panics_its_reader_even_with_right_checksums() {
    let file = played(2.0).recording();
    let (chunks, mut outcomes) = (chunks(&file), [0; 3]);
    for seed in seeds(200) {
        let mut rng = Rng::new(seed);
        let chunk = rng.pick(&chunks).unwrap().clone();
        let (mut label, mut content) = open(&file[chunk.clone()]);
        damage(if rng.chance(0.2) { &mut label } else { &mut content }, 0, &mut rng);
        let damaged = [&file[..chunk.start], &seal(1, label, &content), &file[chunk.end..]].concat();
        outcomes[game().verify(damaged).map_or(0, |verdict| 1 + usize::from(verdict.is_exact()))] += 1;
    }
    assert!(outcomes.iter().all(|&count| count > 0), "refused, inexact and exact: {outcomes:?}");
}
