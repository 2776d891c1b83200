//! A seeded suite with the shape that the SAP HANA talk reports. It is frozen, so that no solver can shape it.
//!
//! Each file has its own order of suites, those of its area and the broad ones first. A line group takes its number
//! of suites from the talk's distribution, and its suites from near the front of that order.

use std::fmt::Write;
use std::ops::Range;

use fastrand::Rng;

const LINES_PER_FILE: usize = 850;
const LINES_PER_GROUP: f64 = 29.0;
const LINES_PER_RUN: f64 = 7.0;
const FILES_PER_AREA: usize = 66;
const SHORTEST: f64 = 3.0;
const LONGEST: f64 = 3000.0;
const MEAN_SECONDS: f64 = 85.0 * 3600.0 / 1200.0;

#[derive(Clone, Copy)]
pub struct Shape {
    pub suites: usize,
    /// The lines that some suite hits.
    pub lines: usize,
    pub seed: u64,
    /// Unit tests that each hit a few files and take a fraction of a second, instead of the talk's suites.
    pub short_tests: bool,
}

struct File {
    path: String,
    runs: Vec<(Range<u32>, usize)>,
    /// Each suite that enters the file, with a bit for each group that it hits.
    visitors: Vec<(u32, Vec<u64>)>,
}

pub struct Corpus {
    files: Vec<File>,
    /// For each suite, its files and its place among their visitors.
    visits: Vec<Vec<(usize, usize)>>,
    pub seconds: Vec<f64>,
}

fn exponential(rng: &mut Rng) -> f64 {
    -(1.0 - rng.f64()).ln()
}

fn log_normal(rng: &mut Rng, sigma: f64) -> f64 {
    (sigma * (2.0 * exponential(rng)).sqrt() * (std::f64::consts::TAU * rng.f64()).cos()).exp()
}

/// Of 1,200 suites, how many hit a line: one for 31% of the lines, and at most 238 for 80%.
fn sharing(quantile: f64) -> f64 {
    match quantile {
        ..0.31 => 1.0,
        ..0.8 => 2.0 * 119.5f64.powf((quantile - 0.31) / 0.49),
        _ => 239.0 + 961.0 * ((quantile - 0.8) / 0.2).powf(0.63),
    }
}

impl Corpus {
    pub fn new(shape: Shape) -> Self {
        let mut rng = Rng::with_seed(shape.seed);
        let file_count = shape.lines.div_ceil(LINES_PER_FILE);
        let areas = file_count.div_ceil(FILES_PER_AREA).max(6);
        let breadth: Vec<f64> = (0..shape.suites)
            .map(|_| log_normal(&mut rng, 0.9))
            .collect();
        let sizes: Vec<f64> = (0..file_count).map(|_| log_normal(&mut rng, 0.7)).collect();
        let scale = shape.lines as f64 / sizes.iter().sum::<f64>();
        let mut visits = vec![Vec::new(); shape.suites];
        let mut files = Vec::new();
        for (number, size) in sizes.into_iter().enumerate() {
            let area = number % areas;
            let order = if shape.short_tests {
                neighbours(
                    &mut rng,
                    number * shape.suites / file_count,
                    shape.suites,
                    file_count,
                )
            } else {
                by_affinity(&mut rng, &breadth, |suite| suite % areas == area)
            };
            let path = format!(
                "src/area_{area:02}/module_{:02}/file_{number:05}.cc",
                number / areas / 8
            );
            let file = File::new(
                &mut rng,
                path,
                (size * scale).round().max(1.0) as usize,
                &order,
            );
            for (place, (suite, _)) in file.visitors.iter().enumerate() {
                visits[*suite as usize].push((number, place));
            }
            files.push(file);
        }
        let lengths: Vec<f64> = breadth
            .iter()
            .map(|breadth| breadth.powf(0.8) * log_normal(&mut rng, 1.1))
            .collect();
        let seconds = if shape.short_tests {
            lengths.iter().map(|length| length / 50.0).collect()
        } else {
            fitted(&lengths)
        };
        Self {
            files,
            visits,
            seconds,
        }
    }

    pub fn name(&self, suite: usize) -> String {
        format!(
            "suite_{suite:0width$}",
            width = self.seconds.len().to_string().len()
        )
    }

    pub fn times_csv(&self) -> String {
        let rows = self
            .seconds
            .iter()
            .enumerate()
            .map(|(suite, seconds)| format!("{},{seconds:.6}\n", self.name(suite)));
        rows.fold("test,seconds\n".into(), |csv, row| csv + &row)
    }

    /// A suite's lcov. With `missed`, the files that it enters list their other lines too, as gcov does.
    pub fn tracefile(&self, suite: usize, missed: bool) -> String {
        let mut rng = Rng::with_seed(suite as u64);
        let mut text = format!("TN:{}\n", self.name(suite));
        for &(file, place) in &self.visits[suite] {
            let file = &self.files[file];
            let (mut found, mut hit) = (0, 0);
            let _ = writeln!(text, "SF:{}", file.path);
            for (lines, group) in &file.runs {
                let is_hit = file.visitors[place].1[group / 64] >> (group % 64) & 1 == 1;
                if is_hit || missed {
                    let count = if is_hit {
                        (rng.f64() * 12.0).exp() as u32
                    } else {
                        0
                    };
                    for line in lines.clone() {
                        let _ = writeln!(text, "DA:{line},{count}");
                    }
                    found += lines.len();
                    hit += if is_hit { lines.len() } else { 0 };
                }
            }
            let _ = writeln!(text, "LF:{found}\nLH:{hit}\nend_of_record");
        }
        text
    }
}

fn by_affinity(rng: &mut Rng, breadth: &[f64], is_at_home: impl Fn(usize) -> bool) -> Vec<u32> {
    let pull = |suite: usize| breadth[suite] * if is_at_home(suite) { 40.0 } else { 1.0 };
    let mut keyed: Vec<(f64, u32)> = (0..breadth.len())
        .map(|suite| (exponential(rng) / pull(suite), suite as u32))
        .collect();
    keyed.sort_by(|a, b| a.0.total_cmp(&b.0));
    keyed.into_iter().map(|(_, suite)| suite).collect()
}

fn neighbours(rng: &mut Rng, first: usize, suites: usize, files: usize) -> Vec<u32> {
    let mut order: Vec<u32> = (first..first + (8 * suites / files).clamp(1, suites))
        .map(|at| (at % suites) as u32)
        .collect();
    rng.shuffle(&mut order);
    order
}

/// Times from 3 s to 50 minutes, with the talk's mean.
fn fitted(lengths: &[f64]) -> Vec<f64> {
    let times = |scale: f64| {
        lengths
            .iter()
            .map(move |length| (length * scale).clamp(SHORTEST, LONGEST))
    };
    let wanted = MEAN_SECONDS * lengths.len() as f64;
    times((0..50).fold(1.0, |scale, _| scale * wanted / times(scale).sum::<f64>())).collect()
}

impl File {
    fn new(rng: &mut Rng, path: String, lines: usize, order: &[u32]) -> Self {
        let groups = (lines as f64 / LINES_PER_GROUP * 1.3).ceil() as usize;
        let mut hits = vec![vec![0u64; groups.div_ceil(64)]; order.len()];
        for group in 0..groups {
            let count = (sharing(rng.f64()) * order.len() as f64 / 1200.0)
                .clamp(1.0, order.len() as f64) as usize;
            let mut front: Vec<usize> = (0..(count + count / 4 + 30).min(order.len())).collect();
            rng.shuffle(&mut front);
            front[..count]
                .iter()
                .for_each(|&place| hits[place][group / 64] |= 1 << (group % 64));
        }
        let (mut runs, mut line, mut left) = (Vec::new(), 1, lines as u32);
        while left > 0 {
            let length = (1 + (exponential(rng) * (LINES_PER_RUN - 0.5)) as u32).min(left);
            line += rng.u32(0..4);
            runs.push((line..line + length, rng.usize(..groups)));
            (line, left) = (line + length, left - length);
        }
        let visitors = order
            .iter()
            .copied()
            .zip(hits)
            .filter(|(_, groups)| groups.iter().any(|&word| word != 0));
        Self {
            path,
            runs,
            visitors: visitors.collect(),
        }
    }
}
