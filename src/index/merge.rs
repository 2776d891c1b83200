//! Lays two sets of line groups over each other.

use bstr::BString;
use foldhash::HashMap;
use itertools::{EitherOrBoth, Itertools};
use rayon::prelude::*;
use roaring::RoaringBitmap;

use super::coverage::{Coverage, Run, SourceFile, bitmap_of};

impl Coverage {
    /// The coverage of both. A test that is in both hits what it hits in either.
    pub fn merge(mut self, mut other: Self) -> Self {
        if self.tests.is_empty() {
            return other;
        }
        if other.tests.is_empty() {
            return self;
        }
        let mut pairs = HashMap::default();
        // For each side and each of its groups, the new groups that it falls into.
        let mut parts = [&self, &other].map(|side| vec![Vec::new(); side.sharing.len()]);
        let mut files = Vec::new();
        for sides in self.files.iter().merge_join_by(&other.files, |a, b| a.path.cmp(&b.path)) {
            let (EitherOrBoth::Both(any, _) | EitherOrBoth::Left(any) | EitherOrBoth::Right(any)) = sides;
            let mut file = SourceFile { path: any.path.clone(), runs: Vec::new() };
            let (left, right) = sides.map_any(SourceFile::runs, SourceFile::runs).or_default();
            overlay([left, right], |start, end, groups| {
                let next = pairs.len() as u32;
                let group = *pairs.entry(groups).or_insert_with(|| {
                    for (parts, old) in parts.iter_mut().zip(groups) {
                        old.inspect(|&old| parts[old as usize].push(next));
                    }
                    next
                });
                file.push(Run { start, end, group });
            });
            files.push(file);
        }
        let mut columns = Vec::new();
        for (side, parts) in [&mut self, &mut other].into_iter().zip(parts) {
            side.groups_of
                .par_iter_mut()
                .for_each_init(Vec::new, |ids, hit| *hit = split(hit, &parts, pairs.len(), ids));
            columns.extend(side.take_columns());
        }
        Self::assemble(files, columns, pairs.len())
    }

    /// Files that come to have one name are laid over each other.
    pub(super) fn with_renamed_files(mut self, rename: impl Fn(&[u8]) -> BString) -> Self {
        let renamed =
            std::mem::take(&mut self.files).into_iter().map(|file| SourceFile { path: rename(&file.path), ..file });
        let mut layers = vec![Vec::new()];
        for (_, namesakes) in &renamed.sorted_by(|a, b| a.path.cmp(&b.path)).chunk_by(|file| file.path.clone()) {
            for (layer, file) in namesakes.enumerate() {
                layers.resize(layers.len().max(layer + 1), Vec::new());
                layers[layer].push(file);
            }
        }
        let columns = self.take_columns().collect_vec();
        let layers = layers.into_iter().map(|files| Self::assemble(files, columns.clone(), self.sharing.len()));
        layers.tree_reduce(Self::merge).unwrap_or_default()
    }
}

fn split(hit: &RoaringBitmap, parts: &[Vec<u32>], limit: usize, ids: &mut Vec<u32>) -> RoaringBitmap {
    ids.clear();
    hit.iter().for_each(|group| parts[group as usize].iter().for_each(|&part| ids.push(part)));
    bitmap_of(ids, limit)
}

/// Calls `stretch` for every range of lines over which neither side changes its group.
fn overlay(mut sides: [&[Run]; 2], mut stretch: impl FnMut(u32, u32, [Option<u32>; 2])) {
    let mut line = 0;
    while let Some(first) = sides.iter().filter_map(|runs| runs.first()).map(|run| run.start).min() {
        line = line.max(first);
        let heads = sides.map(|runs| runs.first());
        let changes = heads.iter().flatten().map(|run| if run.start > line { run.start } else { run.end });
        let end = changes.min().unwrap_or(line);
        stretch(line, end, heads.map(|run| run.filter(|run| run.start <= line).map(|run| run.group)));
        line = end;
        for runs in &mut sides {
            if runs.first().is_some_and(|run| run.end == end) {
                *runs = &runs[1..];
            }
        }
    }
}
