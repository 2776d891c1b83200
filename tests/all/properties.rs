//! Random suites, held against plain maps and recounts.

use std::collections::{BTreeMap, BTreeSet};

use ctsel::{Budget, Goal, Index, Inputs, Micros, Minimize, Options, Plan, Share, Solver};
use proptest::collection::vec;
use proptest::prelude::*;

use crate::common::{Dir, section, seeded};

type Line = (String, u32);

/// For each test, its microseconds and its stretches of lines as file, start and length.
type Suite = Vec<(u64, Vec<(u8, u32, u32)>)>;

fn suites(most_tests: usize) -> impl Strategy<Value = Suite> {
    vec(
        (1..50u64, vec((0..3u8, 1..200u32, 1..40u32), 1..5)),
        1..most_tests,
    )
}

fn lines_of(suite: &Suite) -> BTreeMap<String, BTreeSet<Line>> {
    let lines = |&(file, start, length)| {
        (start..start + length).map(move |line| (format!("f{file}.c"), line))
    };
    suite
        .iter()
        .enumerate()
        .map(|(test, (_, runs))| (format!("t{test}"), runs.iter().flat_map(lines).collect()))
        .collect()
}

/// Writes each stretch to one of a few files, so that a test's hits are scattered.
fn write(suite: &Suite) -> (Dir, Inputs) {
    let (mut files, mut times) = (vec![String::from("TN:t0\n"); 5], String::new());
    for (test, (micros, runs)) in suite.iter().enumerate() {
        times += &format!("t{test},{}\n", *micros as f64 / 1e6);
        for &(file, start, length) in runs {
            files[length as usize % 5] += &format!(
                "TN:t{test}\n{}",
                section(&format!("f{file}.c"), start..start + length)
            );
        }
    }
    let dir = Dir::new();
    let paths = files.iter().enumerate().map(|(at, text)| {
        dir.write(&format!("{at}.info"), text)
            .path(&format!("{at}.info"))
    });
    let inputs = Inputs::new(paths).with_results(dir.write("times.csv", times).path("times.csv"));
    (dir, inputs)
}

fn read(inputs: &Inputs, threads: usize) -> Index {
    rayon::ThreadPoolBuilder::new()
        .num_threads(threads)
        .build()
        .unwrap()
        .install(|| inputs.read(&()).unwrap().index)
}

fn recount(suite: &Suite, plan: &Plan) {
    let lines = lines_of(suite);
    let (mut covered, mut loads) = (BTreeSet::new(), vec![Micros(0); plan.shards]);
    for test in &plan.tests {
        assert_eq!(
            test.time.0,
            suite[test.name[1..].parse::<usize>().unwrap()].0
        );
        assert_eq!(
            test.new_lines,
            lines[&test.name]
                .iter()
                .filter(|&line| covered.insert(line))
                .count() as u64
        );
        loads[test.shard].0 += test.time.0;
    }
    assert_eq!(
        (plan.time, &plan.shard_times),
        (loads.iter().copied().sum(), &loads)
    );
    assert_eq!(plan.lines_covered, covered.len() as u64);
    assert_eq!(
        plan.lines_total,
        lines.values().flatten().collect::<BTreeSet<_>>().len() as u64
    );
    let mut named: Vec<_> = plan
        .tests
        .iter()
        .map(|test| &test.name)
        .chain(&plan.left_out)
        .collect();
    named.sort();
    assert!(named.into_iter().eq(lines.keys()));
    assert_eq!(
        loads.iter().filter(|load| load.0 > 0).count(),
        plan.shards.min(plan.tests.len())
    );
}

proptest! {
    #![proptest_config(seeded(40))]

    #[test]
    fn groups_are_the_lines_with_the_same_tests(suite in suites(200)) {
        let mut naive: BTreeMap<Line, BTreeSet<String>> = BTreeMap::new();
        for (test, lines) in lines_of(&suite) {
            lines.into_iter().for_each(|line| { naive.entry(line).or_default().insert(test.clone()); });
        }
        let index = read(&write(&suite).1, 3);
        let coverage = index.coverage();
        let mut grouped = BTreeMap::new();
        for file in coverage.files() {
            for run in file.runs() {
                let hits = |&test: &ctsel::TestId| coverage.groups_of(test).contains(run.group);
                let tests: BTreeSet<_> = coverage.test_ids().filter(hits).map(|test| coverage.name(test).to_owned()).collect();
                prop_assert_eq!(tests.len() as u32, coverage.sharing()[run.group.index()]);
                grouped.extend((run.start..run.end).map(|line| ((file.path().to_string(), line), tests.clone())));
            }
        }
        prop_assert_eq!(coverage.sharing().len(), naive.values().collect::<BTreeSet<_>>().len());
        prop_assert_eq!(grouped, naive);
    }

    #[test]
    fn order_threads_and_merging_change_no_byte(suite in suites(150)) {
        let (dir, mut inputs) = write(&suite);
        read(&inputs, 1).save(dir.path("one.idx")).unwrap();
        inputs.coverage.reverse();
        read(&inputs, 4).save(dir.path("many.idx")).unwrap();
        read(&Inputs::new(inputs.coverage.split_off(2)), 2).save(dir.path("part.idx")).unwrap();
        inputs.coverage.push(dir.path("part.idx"));
        read(&inputs, 2).save(dir.path("merged.idx")).unwrap();
        prop_assert!(dir.read("one.idx") == dir.read("many.idx") && dir.read("one.idx") == dir.read("merged.idx"));
    }

    #[test]
    fn plans_add_up(suite in suites(30), budget in 1..300u64, percent in 1..=100u32, shards in 1..5usize) {
        let index = read(&write(&suite).1, 1);
        for solver in [Solver::default(), Solver::Greedy, Solver::Simple] {
            let mut options = Options::default();
            options.solver = solver;
            options.shards = ctsel::Shards::Count(shards);
            let within = ctsel::select(&index, Goal::Budget(Budget::Time(Micros(budget))), &options).unwrap();
            prop_assert!(within.shard_times.iter().all(|time| time.0 <= budget));
            let cover = ctsel::select(&index, Goal::Cover(Share::percent(percent.into()).unwrap(), Minimize::Time), &options).unwrap();
            prop_assert!(cover.lines_covered * 100 >= cover.lines_total * u64::from(percent));
            let ranking = ctsel::rank(&index, &options).unwrap();
            prop_assert!(ranking.left_out.is_empty());
            [within, cover, ranking].iter().for_each(|plan| recount(&suite, plan));
        }
    }
}
