use std::io::Write;

use flate2::Compression;
use flate2::write::DeflateEncoder;
use tickwire_protocol::{Data, Form};

use super::chunk::{self, Content, Heading, Label};
use crate::checkpoint::without_secrets;
use crate::journal::{Segment, State};

/// Turns segments into the bytes of a recording. This is where secrets are left out, and where most of the time goes, so a
/// host uses it away from its ticks.
pub struct RecordingWriter {
    build: u64,
    /// It is large, and so is used again.
    deflater: DeflateEncoder<Vec<u8>>,
}

impl RecordingWriter {
    /// `build` tells this program from any other, or is 0.
    pub fn new(build: u64) -> Self {
        Self { build, deflater: DeflateEncoder::new(Vec::new(), Compression::new(2)) }
    }

    /// Appends a segment's chunks. `is_new_file` says that nothing has been written before them.
    pub fn write(&mut self, segment: &Segment, is_new_file: bool, out: &mut Vec<u8>) {
        let (run, header) = (&*segment.run, &segment.run.definition.checkpoint_header);
        if is_new_file || segment.opens_recording {
            let heading = Heading {
                game: run.definition.name.clone(),
                room: run.room.clone(),
                recording: run.recording,
                build: self.build,
                step_types: run.definition.step_types,
                checkpoint_header: header[..].into(),
                origin: run.origin.clone(),
                neighbours: run.definition.neighbours.get().cloned().unwrap_or_default(),
            };
            self.write_chunk(&Label { run: run.order, segment: None }, &heading, out);
        }
        let public = |State { checkpoint, profiles }: &State| {
            let profiles = profiles.iter().map(|(stamp, json)| (stamp.clone(), json.to_string()));
            Some((without_secrets(&checkpoint.to_vec(), header)?[..].into(), profiles.collect()))
        };
        let content =
            Content { state: segment.state.as_ref().and_then(public), steps: segment.steps[..].into() };
        let label = Label { run: run.order, segment: Some((segment.span, content.state.is_some())) };
        self.write_chunk(&label, &content, out);
    }

    fn write_chunk(&mut self, label: &Label, value: &impl Data, out: &mut Vec<u8>) {
        let mut bytes = Vec::new();
        label.encode(Form::Saved, self.deflater.get_mut());
        value.encode(Form::Saved, &mut bytes);
        let body = self.deflater.write_all(&bytes).and_then(|()| self.deflater.reset(Vec::new()));
        chunk::write(&body.expect("memory takes any write"), out);
    }
}
