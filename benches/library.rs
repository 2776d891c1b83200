//! The library's steps on a small seeded corpus, with the `lcov` crate's reader beside ours.

#[path = "corpus/model.rs"]
mod model;

use std::fs;
use std::hint::black_box;

use criterion::{Criterion, Throughput};
use ctsel::{Goal, Index, Inputs, Minimize, Options, Share, Solver};
use model::{Corpus, Shape};

fn main() {
    let mut criterion = Criterion::default().sample_size(10).configure_from_args();
    for (name, suites, short_tests) in [("suites", 1200, false), ("short_tests", 20_000, true)] {
        let corpus = Corpus::new(Shape {
            suites,
            lines: 50_000,
            seed: 7,
            short_tests,
        });
        let folder = tempfile::tempdir().unwrap();
        let [coverage, times, stored] =
            ["all.info", "times.csv", "ctsel.idx"].map(|file| folder.path().join(file));
        let text: String = (0..suites)
            .map(|suite| corpus.tracefile(suite, false))
            .collect();
        fs::write(&coverage, &text).unwrap();
        fs::write(&times, corpus.times_csv()).unwrap();
        let inputs = Inputs::new([&coverage]).with_results(&times);
        let index = inputs.read(&()).unwrap().index;
        index.save(&stored).unwrap();

        let mut reading = criterion.benchmark_group(format!("{name}/read"));
        reading.throughput(Throughput::Bytes(text.len() as u64));
        reading.bench_function("ctsel", |b| b.iter(|| inputs.read(&()).unwrap()));
        reading.bench_function("lcov_crate", |b| {
            b.iter(|| {
                lcov::Reader::open_file(&coverage)
                    .unwrap()
                    .map(black_box)
                    .count()
            })
        });
        reading.finish();

        let mut asking = criterion.benchmark_group(name);
        asking.bench_function("open", |b| b.iter(|| Index::open(&stored).unwrap()));
        for (label, solver) in [("default", Solver::default()), ("greedy", Solver::Greedy)] {
            let mut options = Options::default();
            options.solver = solver;
            let goals = [
                ("budget", Goal::Budget("1%".parse().unwrap())),
                ("cover", Goal::Cover(Share::ALL, Minimize::Time)),
            ];
            for (question, goal) in goals {
                asking.bench_function(format!("{question}/{label}"), |b| {
                    b.iter(|| ctsel::select(&index, goal, &options).unwrap())
                });
            }
            asking.bench_function(format!("rank/{label}"), |b| {
                b.iter(|| ctsel::rank(&index, &options).unwrap())
            });
        }
        asking.finish();
    }
    criterion.final_summary();
}
