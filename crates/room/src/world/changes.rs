/// Which entities may have changed, so that the cost of a tick follows what the game wrote to.
#[derive(Default)]
pub(crate) struct Changes {
    flags: Vec<u8>,
    /// Borrowed mutably, spawned or despawned since the last frame.
    touched: Vec<u32>,
    /// Borrowed mutably or spawned since the grid last looked.
    unindexed: Vec<u32>,
}

const TOUCHED: u8 = 1;
const UNINDEXED: u8 = 2;
/// Who should hold it may have changed.
const REGROUPED: u8 = 4;
/// Its row may not be what the last whole checkpoint has there. No list is kept of these, so a tick pays nothing for them.
const UNSAVED: u8 = 8;

impl Changes {
    pub fn grow_to(&mut self, entities: usize) {
        self.flags.resize(entities, 0);
    }

    #[inline]
    pub fn touch(&mut self, index: u32) {
        let flags = &mut self.flags[index as usize];
        if *flags & TOUCHED == 0 {
            self.touched.push(index);
        }
        if *flags & UNINDEXED == 0 {
            self.unindexed.push(index);
        }
        *flags |= TOUCHED | UNINDEXED | UNSAVED;
    }

    /// Lists an entity as touched, though the grid and the checkpoint need not look at it again.
    pub fn touch_unchanged(&mut self, index: u32) {
        let flags = &mut self.flags[index as usize];
        self.touched.extend((*flags & TOUCHED == 0).then_some(index));
        *flags |= TOUCHED;
    }

    pub fn regroup(&mut self, index: u32) {
        self.touch(index);
        self.flags[index as usize] |= REGROUPED;
    }

    #[inline]
    pub fn touched(&self) -> &[u32] {
        &self.touched
    }

    /// The touched entities that may now belong in other groups.
    pub fn regrouped(&self) -> impl Iterator<Item = u32> {
        self.touched.iter().copied().filter(|&index| self.flags[index as usize] & REGROUPED != 0)
    }

    /// Calls `reindex` for each entity that the grid has not seen, which returns whether it changed cell.
    #[inline]
    pub fn drain_unindexed(&mut self, mut reindex: impl FnMut(u32) -> bool) {
        for index in self.unindexed.drain(..) {
            let flags = &mut self.flags[index as usize];
            *flags = *flags & !UNINDEXED | if reindex(index) { REGROUPED } else { 0 };
        }
    }

    pub fn clear_touched(&mut self) {
        self.touched.drain(..).for_each(|index| self.flags[index as usize] &= UNINDEXED | UNSAVED);
    }

    /// Notes that an entity is in another row, and otherwise as it was.
    pub fn move_row(&mut self, index: u32) {
        self.flags[index as usize] |= UNSAVED;
    }

    /// The entities that were touched or moved since they were last marked as saved.
    pub fn unsaved(&self) -> impl Iterator<Item = u32> {
        // A run with none is passed over in a few vector instructions.
        const RUN: usize = 128;
        let runs = self.flags.chunks(RUN).zip((0..).step_by(RUN));
        runs.filter(|(run, _)| run.iter().fold(0, |any, flags| any | flags) & UNSAVED != 0)
            .flat_map(|(run, start)| run.iter().zip(start..))
            .filter_map(|(flags, index)| (flags & UNSAVED != 0).then_some(index))
    }

    pub fn mark_saved(&mut self, index: u32) {
        self.flags[index as usize] &= !UNSAVED;
    }

    pub fn mark_all_saved(&mut self) {
        self.flags.iter_mut().for_each(|flags| *flags &= !UNSAVED);
    }
}
