use super::chunk::{self, Content, Heading, Label};
use crate::checkpoint::without_secrets;
use crate::journal::{Segment, State};

/// Appends a segment's chunks to a recording. `build` tells this program from any other, or is 0, and `is_new_file` says that
/// nothing has been written before them. This is where secrets are left out, and where most of the time goes, so a host calls
/// it away from its ticks.
pub fn write_segment(segment: &Segment, build: u64, is_new_file: bool, out: &mut Vec<u8>) {
    let (run, header) = (&*segment.run, &segment.run.definition.checkpoint_header);
    if is_new_file || segment.opens_recording {
        let heading = Heading {
            game: run.definition.name.clone(),
            room: run.room.clone(),
            recording: run.recording,
            build,
            step_types: run.definition.step_types,
            checkpoint_header: header[..].into(),
            origin: run.origin.clone(),
            neighbours: run.definition.neighbours.get().cloned().unwrap_or_default(),
        };
        chunk::write(&Label { run: run.order, segment: None }, &heading, out);
    }
    let public = |State { checkpoint, profiles }: &State| {
        let profiles = profiles.iter().map(|(stamp, json)| (stamp.clone(), json.to_string()));
        Some((without_secrets(&checkpoint.to_vec(), header)?[..].into(), profiles.collect()))
    };
    let content = Content { state: segment.state.as_ref().and_then(public), steps: segment.steps[..].into() };
    let label = Label { run: run.order, segment: Some((segment.span, content.state.is_some())) };
    chunk::write(&label, &content, out);
}
