//! Lays two sets of line groups over each other.

use bstr::BString;
use foldhash::HashMap;
use itertools::{EitherOrBoth, Itertools};
use rayon::prelude::*;
use roaring::RoaringBitmap;

use super::coverage::{Coverage, Run, SourceFile, bitmap_of};
use super::ids::GroupId;
use super::source_path::SourcePath;

/// Two coverages over one set of groups.
pub(super) struct Overlay {
    files: Vec<SourceFile>,
    groups: usize,
    sides: [Vec<(String, RoaringBitmap)>; 2],
}

impl Overlay {
    pub fn new(mut left: Coverage, mut right: Coverage) -> Self {
        let mut pairs = HashMap::default();
        // For each side and each of its groups, the new groups that it falls into.
        let mut parts = [&left, &right].map(|side| vec![Vec::new(); side.sharing.len()]);
        let mut files = Vec::new();
        for sides in left
            .files
            .iter()
            .merge_join_by(&right.files, |a, b| a.path.cmp(&b.path))
        {
            let (EitherOrBoth::Both(any, _) | EitherOrBoth::Left(any) | EitherOrBoth::Right(any)) =
                sides;
            let mut file = SourceFile {
                path: any.path.clone(),
                runs: Vec::new(),
            };
            let (own, theirs) = sides
                .map_any(SourceFile::runs, SourceFile::runs)
                .or_default();
            overlay([own, theirs], |start, end, groups| {
                let next = pairs.len() as u32;
                let group = *pairs.entry(groups).or_insert_with(|| {
                    for (parts, old) in parts.iter_mut().zip(groups) {
                        old.inspect(|&old| parts[old as usize].push(next));
                    }
                    next
                });
                file.push(Run {
                    start,
                    end,
                    group: GroupId(group),
                });
            });
            files.push(file);
        }
        let [own, theirs] = parts;
        let sides = [(&mut left, own), (&mut right, theirs)].map(|(side, parts)| {
            side.groups_of
                .par_iter_mut()
                .for_each_init(Vec::new, |ids, hit| {
                    *hit = split(hit, &parts, pairs.len(), ids)
                });
            side.take_columns().collect()
        });
        Self {
            files,
            groups: pairs.len(),
            sides,
        }
    }

    /// The coverage in which each test hits what `combine` makes of its groups on the two sides.
    pub fn assemble(
        &self,
        combine: impl Fn(&str, EitherOrBoth<&RoaringBitmap>) -> Option<RoaringBitmap> + Sync,
    ) -> Coverage {
        let tests = self.sides[0]
            .iter()
            .merge_join_by(&self.sides[1], |a, b| a.0.cmp(&b.0))
            .collect_vec();
        let columns = tests.into_par_iter().filter_map(|sides| {
            let name = &sides.into_left().0;
            Some((
                name.clone(),
                combine(name, sides.map_any(|left| &left.1, |right| &right.1))?,
            ))
        });
        let columns: Vec<_> = columns.collect();
        if columns.is_empty() {
            Coverage::default()
        } else {
            Coverage::assemble(self.files.clone(), columns, self.groups)
        }
    }
}

impl Coverage {
    /// The coverage of both. A test that is in both hits what it hits in either.
    pub fn merge(self, other: Self) -> Self {
        if self.tests.is_empty() {
            return other;
        }
        if other.tests.is_empty() {
            return self;
        }
        let Overlay {
            files,
            groups,
            sides: [mut columns, more],
        } = Overlay::new(self, other);
        columns.extend(more);
        Self::assemble(files, columns, groups)
    }

    /// Keeps only some tests and some files.
    pub fn retain(&mut self, test: impl Fn(&str) -> bool, file: impl Fn(&[u8]) -> bool) {
        let columns = self.take_columns().filter(|(name, _)| test(name)).collect();
        self.files.retain(|own| file(&own.path));
        *self = Self::assemble(std::mem::take(&mut self.files), columns, self.sharing.len());
    }

    /// Files that come to have one name are laid over each other.
    pub(super) fn with_renamed_files(mut self, rename: impl Fn(&[u8]) -> BString) -> Self {
        let renamed = std::mem::take(&mut self.files)
            .into_iter()
            .map(|file| SourceFile {
                path: SourcePath::new(rename(&file.path)),
                ..file
            });
        let mut layers = vec![Vec::new()];
        for (_, namesakes) in &renamed
            .sorted_by(|a, b| a.path.cmp(&b.path))
            .chunk_by(|file| file.path.clone())
        {
            for (layer, file) in namesakes.enumerate() {
                layers.resize(layers.len().max(layer + 1), Vec::new());
                layers[layer].push(file);
            }
        }
        let columns = self.take_columns().collect_vec();
        let layers = layers
            .into_iter()
            .map(|files| Self::assemble(files, columns.clone(), self.sharing.len()));
        layers.tree_reduce(Self::merge).unwrap_or_default()
    }
}

fn split(
    hit: &RoaringBitmap,
    parts: &[Vec<u32>],
    limit: usize,
    ids: &mut Vec<u32>,
) -> RoaringBitmap {
    ids.clear();
    hit.iter().for_each(|group| {
        parts[group as usize]
            .iter()
            .for_each(|&part| ids.push(part))
    });
    bitmap_of(ids, limit)
}

/// Calls `stretch` for every range of lines over which neither side changes its group.
fn overlay(mut sides: [&[Run]; 2], mut stretch: impl FnMut(u32, u32, [Option<u32>; 2])) {
    let mut line = 0;
    while let Some(first) = sides
        .iter()
        .filter_map(|runs| runs.first())
        .map(|run| run.start)
        .min()
    {
        line = line.max(first);
        let heads = sides.map(|runs| runs.first());
        let changes = heads
            .iter()
            .flatten()
            .map(|run| if run.start > line { run.start } else { run.end });
        let end = changes.min().unwrap_or(line);
        stretch(
            line,
            end,
            heads.map(|run| run.filter(|run| run.start <= line).map(|run| run.group.0)),
        );
        line = end;
        for runs in &mut sides {
            if runs.first().is_some_and(|run| run.end == end) {
                *runs = &runs[1..];
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::super::samples::{Hits, random_hits};
    use super::*;

    /// Equal coverage is equal in its groups and their numbers too, however it came about.
    fn for_pairs(check: impl Fn(Hits, Hits)) {
        let mut rng = fastrand::Rng::with_seed(1);
        (0..20).for_each(|tests| check(random_hits(&mut rng, tests), random_hits(&mut rng, tests)));
    }

    #[test]
    fn a_merge_has_the_hits_of_both() {
        for_pairs(|mut own, other| {
            let merged = Coverage::of(&own).merge(Coverage::of(&other));
            other
                .into_iter()
                .for_each(|(test, lines)| own.entry(test).or_default().extend(lines));
            assert_eq!(merged, Coverage::of(&own));
        });
    }

    #[test]
    fn dropped_tests_and_files_leave_no_trace() {
        for_pairs(|mut own, other| {
            let mut coverage = Coverage::of(&own);
            coverage.retain(|test| other.contains_key(test), |file| file != b"f1");
            own.retain(|test, _| other.contains_key(test));
            own.values_mut()
                .for_each(|lines| lines.retain(|(file, _)| file != "f1"));
            assert_eq!(coverage, Coverage::of(&own));
        });
    }

    #[test]
    fn files_that_get_one_name_are_one_file() {
        for_pairs(|mut own, _| {
            let rename = |file: &[u8]| if file == b"f1" { "a" } else { "b" };
            let coverage = Coverage::of(&own).with_renamed_files(|file| rename(file).into());
            for lines in own.values_mut() {
                *lines = lines
                    .iter()
                    .map(|(file, line)| (rename(file.as_bytes()).into(), *line))
                    .collect();
            }
            assert_eq!(coverage, Coverage::of(&own));
        });
    }
}
