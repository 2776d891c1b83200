//! Covering arrays. The checker here shares nothing with the generator: it reads the printed rows.

use std::collections::HashSet;

use itertools::Itertools;
use proptest::prelude::*;

use crate::common::{Dir, seeded};

type Row = Vec<String>;

fn rows(table: &str) -> Vec<Row> {
    table
        .lines()
        .skip(1)
        .map(|line| line.split('\t').map(String::from).collect())
        .collect()
}

fn numbers(table: &str) -> Vec<Vec<usize>> {
    rows(table)
        .iter()
        .map(|row| row.iter().map(|cell| cell.parse().unwrap()).collect())
        .collect()
}

fn model(sizes: &[usize]) -> String {
    sizes
        .iter()
        .enumerate()
        .map(|(at, &size)| format!("p{at}: {}\n", (0..size).join(", ")))
        .collect()
}

fn generate(model: &str, options: &str) -> String {
    Dir::new()
        .write("model", model)
        .ok(&format!("matrix generate model {options}"))
        .stdout
}

fn seen<T: Clone + Eq + std::hash::Hash>(rows: &[Vec<T>], set: &[usize]) -> HashSet<Vec<T>> {
    rows.iter()
        .map(|row| set.iter().map(|&at| row[at].clone()).collect())
        .collect()
}

/// How many combinations the rows have in a set of columns.
fn count(rows: &[Vec<usize>], sizes: &[usize], set: &[usize]) -> usize {
    let mut is_seen = vec![false; set.iter().map(|&at| sizes[at]).product()];
    rows.iter()
        .for_each(|row| is_seen[set.iter().fold(0, |sum, &at| sum * sizes[at] + row[at])] = true);
    is_seen.into_iter().filter(|is| *is).count()
}

#[track_caller]
fn expect_full(rows: &[Vec<usize>], sizes: &[usize], sets: impl Iterator<Item = Vec<usize>>) {
    assert!(rows.iter().all(
        |row| row.len() == sizes.len() && row.iter().zip(sizes).all(|(cell, size)| cell < size)
    ));
    sets.for_each(|set| {
        assert_eq!(
            count(rows, sizes, &set),
            set.iter().map(|&at| sizes[at]).product::<usize>(),
            "{set:?}"
        )
    });
}

/// Every set of a few columns that are spread over the whole width.
fn sample(width: usize, columns: usize, strength: usize) -> impl Iterator<Item = Vec<usize>> {
    fastrand::Rng::with_seed(1)
        .choose_multiple(0..width, columns)
        .into_iter()
        .combinations(strength)
}

proptest! {
    #![proptest_config(seeded(120))]

    #[test]
    fn arrays_equal_brute_force(
        sizes in prop::collection::vec(1..5usize, 1..7),
        clauses in prop::collection::vec(prop::collection::vec((0..6usize, 0..4usize, 0..4usize), 1..4), 0..7),
        grouped in prop::collection::vec(prop::collection::vec(0..6usize, 2..4), 0..3),
        strength in 1..7usize,
    ) {
        let (strength, at) = (strength.min(sizes.len()), |parameter: usize| parameter % sizes.len());
        let groups = grouped.iter().map(|group| group.iter().map(|&it| at(it)).unique().collect_vec()).collect_vec();
        let holds = |row: &[usize], &(parameter, sign, value): &(usize, usize, usize)| {
            let cell = row[at(parameter)];
            [cell != value, cell == value, cell < value, cell >= value][sign]
        };
        let term = |&(parameter, sign, value): &(usize, usize, usize)| format!("[p{}] {} {value}", at(parameter), ["<>", "=", "<", ">="][sign]);
        let text = model(&sizes)
            + &groups.iter().map(|group| format!("{{ {} }}\n", group.iter().map(|it| format!("p{it}")).join(", "))).join("")
            + &clauses.iter().map(|clause| clause.iter().map(term).join(" OR ") + ";\n").join("");
        let is_valid = |row: &Vec<usize>| clauses.iter().all(|clause| clause.iter().any(|it| holds(row, it)));
        let valid = sizes.iter().map(|&size| 0..size).multi_cartesian_product().filter(is_valid).collect_vec();
        let ran = Dir::new().write("model", &text).run(&format!("matrix generate model --effort 0 --strength {strength}"));
        if valid.is_empty() {
            ran.exits(2).says("no row meets these constraints");
        } else {
            let rows = numbers(&ran.exits(0).stdout);
            prop_assert!(rows.iter().all(is_valid));
            let shared = |set: &[usize], group: &Vec<usize>| set.iter().filter(|it| group.contains(it)).count();
            let is_asked = |set: &Vec<usize>| groups.iter().any(|it| shared(set, it) == strength) || groups.iter().all(|it| shared(set, it) <= 1);
            for set in (0..sizes.len()).combinations(strength).filter(is_asked) {
                prop_assert_eq!(seen(&rows, &set), seen(&valid, &set), "{}", text);
            }
        }
    }
}

#[test]
fn medium_arrays_are_whole_and_small() {
    for (values, width, strength, most) in [
        (3, 4, 2, 9),
        (2, 100, 2, 10),
        (9, 10, 2, 81),
        (4, 5, 3, 64),
        (8, 9, 3, 512),
        (7, 200, 2, 133),
        (5, 25, 3, 365),
        (4, 12, 4, 800),
        (3, 9, 5, 720),
        (3, 8, 6, 1500),
    ] {
        let sizes = vec![values; width];
        let rows = numbers(&generate(
            &model(&sizes),
            &format!("--effort 0 --strength {strength}"),
        ));
        expect_full(&rows, &sizes, (0..width).combinations(strength));
        assert!(rows.len() <= most, "{values}^{width}: {}", rows.len());
    }
}

#[test]
fn two_thousand_parameters_are_covered_in_pairs() {
    for (sizes, most) in [
        (vec![3; 2100], 39),
        (vec![2; 2100], 15),
        ([2, 3, 3].repeat(700), 39),
    ] {
        let rows = numbers(&generate(&model(&sizes), ""));
        expect_full(&rows, &sizes, (0..2100).combinations(2));
        assert!(rows.len() <= most, "{}", rows.len());
    }
}

#[test]
fn constructions_of_higher_strength_cover() {
    let sizes = [3; 150];
    expect_full(
        &numbers(&generate(&model(&sizes), "-t 3")),
        &sizes,
        (0..150).combinations(3),
    );
    for (values, width, strength, columns) in [
        (10, 400, 3, 25),
        (4, 50, 4, 24),
        (3, 2100, 4, 18),
        (3, 30, 5, 16),
    ] {
        let sizes = vec![values; width];
        expect_full(
            &numbers(&generate(&model(&sizes), &format!("-t {strength}"))),
            &sizes,
            sample(width, columns, strength),
        );
    }
}

#[test]
fn a_construction_is_repaired_for_constraints() {
    let constraints =
        "IF [p0] = 0 THEN [p1] <> 1; [p1] <> [p2]; [p3] > 0; IF [p4] = 2 THEN [p5] = 2;";
    let is_valid = |r: &Vec<usize>| {
        (r[0] != 0 || r[1] != 1) && r[1] != r[2] && r[3] > 0 && (r[4] != 2 || r[5] == 2)
    };
    let rows = numbers(&generate(&(model(&[3; 450]) + constraints), "-t 3"));
    assert!(rows.iter().all(is_valid));
    let valid = (0..9)
        .map(|_| 0..3)
        .multi_cartesian_product()
        .filter(is_valid)
        .collect_vec();
    for others in (6..450).collect_vec().chunks(3) {
        let narrow = rows
            .iter()
            .map(|row| {
                (0..6)
                    .chain(others.iter().copied())
                    .map(|at| row[at])
                    .collect()
            })
            .collect_vec();
        (0..9).combinations(3).for_each(|set| {
            assert_eq!(
                count(&narrow, &[3; 9], &set),
                count(&valid[..], &[3; 9], &set)
            )
        });
    }
}

#[test]
fn a_huge_array_states_its_size_and_needs_a_flag() {
    Dir::new()
        .write("model", model(&[10; 2100]))
        .refuses("matrix generate model -t 4", &["rows, which are", "--huge"]);
}

#[test]
fn negative_values_stand_alone_and_hide_nothing() {
    let rows = rows(&generate(
        "A: ~-1, 0, 1\nB: ~x, y, z\nC: 1, 2, ~3\nIF [A] = -1 THEN [C] = 1;",
        "",
    ));
    let negatives = |row: &Row| row.iter().filter(|cell| cell.starts_with('~')).count();
    let positive = rows
        .iter()
        .filter(|row| negatives(row) == 0)
        .cloned()
        .collect_vec();
    assert!(
        rows.iter()
            .all(|row| negatives(row) <= 1 && (row[0] != "~-1" || row[2] == "1"))
    );
    for (set, all) in [([0, 1], 8), ([0, 2], 7), ([1, 2], 8)] {
        assert_eq!(
            (seen(&positive, &set).len(), seen(&rows, &set).len()),
            (4, all)
        );
    }
}

#[test]
fn the_language_has_its_meaning() {
    let allowed = |constraint: &str, options: &str| {
        let table = generate(
            &format!(
                "# a\r\nOS 1: Win7, win10, Mac\r\n\r\nOS_2 : <os 1>, BSD\r\nN: 1, 2.5, 10\r\n{constraint}"
            ),
            &format!("-t max {options}"),
        );
        [0, 1, 2]
            .map(|at| {
                rows(&table)
                    .iter()
                    .map(|row| &row[at])
                    .sorted()
                    .dedup()
                    .join(" ")
            })
            .join(" / ")
    };
    assert_eq!(
        allowed(
            "[os 1] like \"WIN*\" and [N] > 2 and [OS_2] in {\"bsd\", \"x\"};",
            ""
        ),
        "Win7 win10 / BSD / 10 2.5"
    );
    assert_eq!(
        allowed(
            "[OS 1] = [OS_2] AND NOT ([N] <= 2.5 OR [OS 1] < \"n\");",
            ""
        ),
        "Win7 win10 / Win7 win10 / 10"
    );
    assert_eq!(
        allowed(
            "IF [N] > 0\nTHEN [OS 1] NOT LIKE \"win?\" ELSE [N] = 7;\n[N] = 1 OR [N] = 10 AND [N] = 2;",
            ""
        ),
        "Mac win10 / BSD Mac Win7 win10 / 1"
    );
    assert_eq!(
        allowed("[OS 1] LIKE \"W*\";", "--case-sensitive"),
        "Win7 / <os 1> BSD / 1 10 2.5"
    );
}

#[test]
fn aliases_take_turns_and_weights_fill_what_is_free() {
    let rows = rows(&generate(
        &format!("A: {}\nB: x | y\nC: rare, usual (50)", (0..40).join(",")),
        "-t 1",
    ));
    let count = |name: &str| rows.iter().flatten().filter(|cell| *cell == name).count();
    assert_eq!((count("x"), count("y")), (20, 20));
    assert!((1..6).contains(&count("rare")));
}

#[test]
fn a_sub_model_keeps_its_configurations_few() {
    let rows = numbers(&generate(
        &(model(&[3, 3, 3, 3, 4]) + "{ p0, p1, p2, p3 } @ 2"),
        "--effort 0",
    ));
    assert_eq!(
        (
            seen(&rows, &[0, 1, 2, 3]).len(),
            seen(&rows, &[0, 1, 2, 3, 4]).len(),
            rows.len()
        ),
        (9, 36, 36)
    );
}

#[test]
fn seed_rows_come_first() {
    let dir = Dir::new();
    dir.write("model", model(&[3; 4]) + "[p0] <> [p1];")
        .write("seeds", "P3\tp0\tp1\tgone\n2\t1\t0\tx\n1\t\t9\n0\t2\t2\n");
    let ran = dir.ok("matrix generate model --seeds seeds --effort 0");
    let rows = numbers(&ran.stdout);
    assert_eq!(
        [rows[0][3], rows[0][0], rows[0][1], rows[1][3]],
        [2, 1, 0, 1]
    );
    ["gone", "p1=9", "1 seed row left out"]
        .iter()
        .for_each(|phrase| ran.says(phrase));
}

#[test]
fn a_bad_model_names_its_line_and_cause() {
    for (rest, phrases) in [
        (
            "[A] = 1;\n[B] = \"x\";\n[A] = 2 OR [B] = \"y\";\n[A] < 9;",
            &[
                "model:3",
                "line 3: [A] = 1;\n  line 4: [B] = \"x\";\n  line 5: [A] = 2 OR [B] = \"y\";\n  hint",
            ][..],
        ),
        ("\n[A] = \"1\";", &["model:4", "holds numbers"]),
        ("IF [A] = 1\n[B] = \"x\";", &["`THEN`"]),
        ("[A] = 1", &["model:3", "`;`"]),
        (
            "IF [Aa] = 1 THEN [B] = \"x\";",
            &["model:3", "`Aa` is no parameter", "--skip-unknown"],
        ),
        ("a: 3", &["model:3", "twice"]),
        ("{ A, B } @ 3", &["model:3", "order"]),
        (&format!("{}[A] = 1;", "(".repeat(100_000)), &["deeper"]),
    ] {
        Dir::new()
            .write("model", format!("A: 1, 2\nB: x, y\n{rest}"))
            .refuses("matrix generate model", phrases);
    }
}

#[test]
fn values_stay_text_in_every_format() {
    let model = "=A: =1+1, -2\nB: say \"hi\"";
    assert_eq!(
        generate(model, "--format csv"),
        "'=A,B\n'=1+1,\"say \"\"hi\"\"\"\n-2,\"say \"\"hi\"\"\"\n"
    );
    let github: serde_json::Value =
        serde_json::from_str(&generate(model, "--format github")).unwrap();
    assert_eq!(
        github["include"],
        serde_json::from_str::<serde_json::Value>(&generate(model, "--format json")).unwrap()
    );
    assert_eq!(github["include"][0]["B"], "say \"hi\"");
}

#[test]
fn tables_become_boundary_values() {
    let dir = Dir::copy_of("matrix");
    dir.ok("matrix model schema.sql -o hits.pict");
    assert!(
        String::from_utf8(dir.read("hits.pict"))
            .unwrap()
            .contains("id: min, max\npage: min, max\nprice: min, max, unset\n")
    );
    let rows = rows(
        &dir.ok("matrix generate hits.pict --concrete schema.sql --effort 0")
            .stdout,
    );
    assert_eq!(
        rows[0],
        ["-2147483648", "a", "-999.99", "0001-01-01", "false"]
    );
    assert_eq!(
        rows[1],
        ["2147483647", "𠮷𠮷𠮷", "999.99", "9999-12-31", "true"]
    );
    assert_eq!(seen(&rows, &[2, 3]).len(), 9);
    dir.write("bad.sql", "SET x = 1;\nCREATE TABLE t (\n  a INT,, b\n);")
        .refuses("matrix model bad.sql", &["bad.sql:3"]);
}

#[test]
fn a_timestamp_of_mysql_has_its_narrower_range() {
    let dir = Dir::new();
    dir.write(
        "t.sql",
        "CREATE TABLE `t` (`a` TIMESTAMP NOT NULL, `b` DATETIME NOT NULL) ENGINE=InnoDB;",
    )
    .ok("matrix model t.sql -o t.pict");
    let rows = rows(
        &dir.ok("matrix generate t.pict --concrete t.sql --effort 0")
            .stdout,
    );
    assert_eq!(
        rows[..2],
        [
            ["1970-01-01 00:00:01", "0001-01-01 00:00:00"],
            ["2038-01-19 03:14:07", "9999-12-31 23:59:59"]
        ]
    );
}

#[test]
fn coverage_is_measured_and_completed() {
    let dir = Dir::new();
    dir.write(
        "model",
        "A: 1, 2\nB: x, y, ~z\nC: on, off\nIF [A] = 2 THEN [B] <> \"y\";",
    );
    for table in [
        "A,B,C\n1,x,on\n2,y,on\n1,,off\n2,~z,off\n",
        "Runs;;\r\n\r\nc;b;a\r\nON; x;1\r\non;y;2\r\n;;\r\noff;;1\r\noff;z;2\r\n",
    ] {
        let coverage = dir
            .write("runs.csv", table)
            .json("matrix coverage runs.csv --model model --extend more.tsv");
        assert_eq!(
            ["required", "covered", "rows"].map(|key| coverage[key].as_u64().unwrap()),
            [15, 6, 3]
        );
        assert_eq!(coverage["missing"].as_array().unwrap().len(), 9);
    }
    dir.run("matrix coverage runs.csv --model model --fail-under 41%")
        .exits(1);
    dir.write(
        "all.tsv",
        [
            dir.read("more.tsv"),
            b"1\tx\ton\n1\t\toff\n2\t~z\toff\n".to_vec(),
        ]
        .concat(),
    );
    dir.ok("matrix coverage all.tsv --model model --fail-under 100%");
    assert_eq!(dir.json("matrix coverage runs.csv")["required"], 16);
}

#[test]
fn reduce_keeps_the_cheapest_rows_with_all_their_columns() {
    let dir = Dir::new();
    dir.write(
        "runs.csv",
        "id,A,B,seconds\na,1,x,9\nb,1,y,1\nc,2,x,1\nd,2,y,9\n",
    );
    let ran = dir.ok("matrix reduce runs.csv --strength 1 --format csv");
    assert_eq!(ran.stdout, "id,A,B,seconds\nb,1,y,1\nc,2,x,1\n");
    ran.says("optimal");
}

#[test]
fn a_table_of_runs_is_not_misread() {
    let dir = Dir::new();
    dir.write("a.xml", "<testsuite>\n<testcase name='a'/>\n</testsuite>")
        .refuses("matrix coverage a.xml", &["no table"]);
    dir.write("a.csv", "os,db\nlinux|mac,pg\nlinux,lite")
        .refuses("matrix coverage a.csv", &["a.csv:2", "several values"]);
    dir.write(
        "b.csv",
        "os,db,status,seconds\nmac,pg,skipped,0\nmac,pg,passed,5",
    );
    assert_eq!(
        dir.names("matrix reduce b.csv --format csv"),
        "os,db,status,seconds mac,pg,passed,5"
    );
}

#[test]
fn a_model_follows_alterations_of_its_table() {
    let changes = [
        "ALTER COLUMN a SET NOT NULL",
        "DROP COLUMN b",
        "RENAME COLUMN c TO d",
        "OWNER TO someone",
    ];
    let changes = changes
        .map(|change| format!("ALTER TABLE t {change};"))
        .concat();
    let dir = Dir::new();
    dir.write(
        "t.sql",
        format!("CREATE TABLE t (id serial, a real, b int UNIQUE, c date); {changes}"),
    );
    assert!(
        dir.ok("matrix model t.sql")
            .stdout
            .ends_with("\n\nid: min, max\na: min, max\nd: min, max, unset\n")
    );
}

#[test]
fn a_table_may_have_totals_decimal_commas_and_values_with_quotes() {
    let dir = Dir::new();
    dir.write("model", "os: \"a\", b\nratio: 0.5, 1.5")
        .ok("matrix generate model -o own.tsv");
    dir.ok("matrix coverage own.tsv --model model --fail-under 100%");
    dir.write("runs.csv", "os;ratio;seconds\na;0,5;1\nb;1,5;2\nTotal;;3\n");
    dir.ok("matrix coverage runs.csv --model model --strength 1 --fail-under 100%");
    assert_eq!(
        dir.ok("matrix reduce runs.csv --strength 1")
            .stdout
            .lines()
            .count(),
        3
    );
}

#[test]
fn a_long_chain_of_operators_is_refused_and_a_long_list_is_not() {
    let dir = Dir::new();
    let model = |check: String| {
        dir.write(
            "t.sql",
            format!("-- A table\rCREATE TABLE t (a INT CHECK ({check}))"),
        )
        .run("matrix model t.sql")
    };
    for (term, sign) in [
        ("a", " + "),
        ("f(a, a)", " + "),
        ("CASE WHEN a THEN 1 END", " + "),
        ("SELECT a, a", " UNION "),
    ] {
        model(format!("a = ({})", vec![term; 5000].join(sign)))
            .exits(2)
            .says("chain of operators");
    }
    model(format!("a IN ({})", ["1"; 5000].join(", "))).exits(0);
    model(format!(
        "CASE {} END",
        ["WHEN a = 1 THEN true"; 5000].join(" ")
    ))
    .exits(0);
}
