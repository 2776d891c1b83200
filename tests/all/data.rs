//! `data`. Its rows are judged by running the SQL as it was written.

use ctsel::data::Pipeline;
use itertools::Itertools;
use rayon::prelude::*;
use serde_json::Value;

use crate::common::{Dir, Ran, fixture, json_file};

/// Loads the CSV files of a folder, which must keep every constraint, and runs a query.
fn query(dir: &Dir, program: &str, folder: &str, query: &str) -> Ran {
    let files = std::fs::read_dir(dir.path(folder))
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .sorted();
    let loads = files
        .filter(|file| file.extension().is_some_and(|it| it == "csv"))
        .map(|file| {
            let options = "HEADER, AUTO_DETECT false, ALLOW_QUOTED_NULLS false";
            format!(
                "COPY {} FROM '{}' ({options});\n",
                file.file_stem().unwrap().display(),
                file.display()
            )
        });
    let script = format!("{program}\n{}{query};", loads.format(""));
    Ran::of(
        assert_cmd::Command::new("duckdb")
            .args(["-bail", "-csv", "-noheader"])
            .write_stdin(script),
    )
}

fn text(dir: &Dir, file: &str) -> String {
    String::from_utf8(dir.read(file)).unwrap()
}

/// Checks that each change to the program changes the view's result, or makes it fail.
#[track_caller]
fn tells_apart<'a>(
    dir: &Dir,
    program: &str,
    view: &str,
    changes: impl IntoIterator<Item = (&'a str, &'a str)>,
) {
    let result = |program: &str| query(dir, program, "out", &format!("FROM {view} ORDER BY ALL"));
    let right = result(program).exits(0).stdout;
    for (old, new) in changes {
        assert_eq!(program.matches(old).count(), 1, "{old}");
        let wrong = result(&program.replace(old, new));
        assert!(
            !["Parser", "Binder", "Catalog"]
                .iter()
                .any(|kind| wrong.stderr.contains(kind)),
            "{}",
            wrong.stderr
        );
        assert!(wrong.status != 0 || wrong.stdout != right, "{view}: {new}");
    }
}

fn statuses(report: &Value, view: usize) -> String {
    let paths = report["views"][view]["paths"].as_array().unwrap().iter();
    let counts = paths
        .map(|path| path["status"].as_str().unwrap())
        .sorted()
        .dedup_with_count();
    counts
        .map(|(count, status)| format!("{count} {status}"))
        .join(", ")
}

#[test]
fn a_missing_program_gets_its_install_command() {
    let dir = Dir::new();
    Ran::of(dir.command("data paths @data/shop.sql").env("PATH", ""))
        .exits(2)
        .says("pip install duckdb-cli");
}

#[test]
#[ignore = "needs duckdb and z3"]
fn few_rows_catch_every_fault_of_the_seven_programs() {
    let dir = Dir::copy_of("data");
    let (program, faults) = (text(&dir, "subjects.sql"), text(&dir, "faults.tsv"));
    let faults = faults
        .lines()
        .skip(1)
        .map(|line| line.split('\t').collect_vec())
        .collect_vec();
    assert_eq!(faults.len(), 30);
    for faults in faults.chunk_by(|a, b| a[0] == b[0]) {
        let view = faults[0][0];
        let ran = dir.ok(&format!(
            "data generate subjects.sql --view {view} -o out --strict"
        ));
        let rows = ran
            .stderr
            .lines()
            .find_map(|line| line.split_once(" rows in ")?.0.parse::<u32>().ok());
        assert!(rows.unwrap() <= 30, "{view}");
        tells_apart(
            &dir,
            &program,
            view,
            faults.iter().map(|fault| (fault[2], fault[3])),
        );
        for folder in std::fs::read_dir(dir.path("out/crash"))
            .into_iter()
            .flatten()
        {
            query(
                &dir,
                &program,
                folder.unwrap().path().to_str().unwrap(),
                &format!("FROM {view}"),
            )
            .exits(1);
        }
    }
}

#[test]
#[ignore = "needs duckdb and z3"]
fn rows_keep_their_constraints_and_stand_on_every_boundary() {
    let dir = Dir::copy_of("data");
    let program = text(&dir, "shop.sql");
    dir.ok("data generate shop.sql -o out --strict");
    let changes = [
        (">= 100", "> 100"),
        (">= 100", ">= 99.99"),
        ("c.joined >=", "c.joined >"),
        ("2026-01-01", "2025-12-31"),
        ("'TEST%'", "'%TEST%'"),
        ("sum(o.amount)", "max(o.amount)"),
        ("sum(o.amount)", "sum(o.items)"),
        ("o.customer = c.id", "o.id = c.id"),
        ("coalesce(c.country, 'unknown')", "c.country"),
    ];
    tells_apart(&dir, &program, "revenue", changes);
    tells_apart(
        &dir,
        &program,
        "packs",
        [
            ("< 50", "<= 50"),
            ("< 50", "< 49.99"),
            ("12 // items", "12 % items"),
        ],
    );
    let result = query(&dir, &program, "out", "FROM revenue ORDER BY ALL").stdout;
    assert_eq!(
        text(&dir, "out/expected/revenue.csv"),
        format!("country,band,total\n{result}")
    );
    query(&dir, &program, "out/crash/packs-1", "FROM packs").exits(1);
    dir.ok("data generate shop.sql -o again");
    assert_eq!(dir.read("again/orders.csv"), dir.read("out/orders.csv"));
}

#[test]
#[ignore = "needs duckdb and z3"]
fn every_operator_is_followed() {
    let tables = "CREATE TABLE a (id INT PRIMARY KEY, n INT, s VARCHAR, tags VARCHAR[]); CREATE TABLE b (id INT, s VARCHAR);";
    let cases = [
        (
            "SELECT a.n, b.s FROM a FULL JOIN b ON a.id = b.id",
            "FULL",
            "LEFT",
            "3 covered",
        ),
        (
            "SELECT s FROM a UNION SELECT upper(s) FROM b",
            "UNION",
            "UNION ALL",
            "4 covered",
        ),
        ("SELECT DISTINCT n FROM a", "DISTINCT", "", "3 covered"),
        (
            "SELECT s FROM a GROUP BY s HAVING count(*) > 2",
            "> 2",
            "> 1",
            "4 covered, 1 impossible",
        ),
        (
            "SELECT unnest(tags) FROM a WHERE len(tags) > 2",
            "> 2",
            "> 1",
            "3 covered, 1 impossible",
        ),
        (
            "SELECT n FROM a WHERE id NOT IN (SELECT id FROM b)",
            "NOT IN",
            "IN",
            "3 covered",
        ),
        (
            "SELECT n FROM a WHERE n > 10 AND n < 5 OR s = 'x'",
            "'x'",
            "'y'",
            "3 covered",
        ),
        (
            "SELECT n FROM a WHERE length(trim(s)) > 3 AND n > 1 AND CAST(s AS INT) > 7",
            "> 7",
            ">= 7",
            "7 covered",
        ),
    ];
    for (view, old, new, paths) in cases {
        let (dir, program) = (Dir::new(), format!("{tables} CREATE VIEW v AS {view};"));
        dir.write("p.sql", &program)
            .ok("data generate p.sql -o out");
        assert_eq!(
            statuses(&json_file(dir.path("out/ctsel-data.json")), 0),
            paths,
            "{view}"
        );
        tells_apart(&dir, &program, "v", [(old, new)]);
    }
}

#[test]
#[ignore = "needs duckdb and z3"]
fn spark_sql_is_read_in_its_own_way() {
    let dir = Dir::new();
    dir.write("t.sql", "CREATE TABLE t (line STRING) USING parquet");
    dir.write(
        "v.sql",
        "SELECT split(line, '[|]')[0] AS first FROM t WHERE split(line, '[|]')[1] = 'x'",
    );
    dir.ok("data generate t.sql v.sql --dialect spark -o out --strict");
    let first = query(
        &dir,
        "CREATE TABLE t (line VARCHAR);",
        "out",
        "SELECT split_part(line, '|', 1) FROM t WHERE split_part(line, '|', 2) = 'x' ORDER BY 1",
    );
    assert!(!first.stdout.is_empty());
    assert_eq!(
        text(&dir, "out/expected/v.csv"),
        format!("first\n{}", first.stdout)
    );
    dir.write("t.sql", "CREATE TABLE t (line STRING)")
        .refuses("data paths t.sql v.sql", &["v.sql:1", "--dialect spark"]);
}

#[test]
#[ignore = "needs duckdb and z3"]
fn what_is_not_supported_or_not_solved_is_not_covered() {
    let dir = Dir::new();
    let views = "CREATE VIEW plain AS FROM t;\nCREATE VIEW ranked AS\nSELECT rank() OVER (ORDER BY n) FROM t;";
    dir.write("p.sql", format!("CREATE TABLE t (n INT, s TEXT);\n{views}"));
    let report = dir.json("data paths p.sql");
    assert_eq!(
        [statuses(&report, 0), statuses(&report, 1)],
        ["1 covered", "1 unknown"]
    );
    dir.run("data paths p.sql --strict")
        .exits(1)
        .says("p.sql:4: the window function `rank` is not supported");
    dir.refuses(
        "data paths p.sql --view plian",
        &["no view `plian`", "plain"],
    );
    dir.write("hash.sql", "SELECT n FROM t WHERE md5(s) = 'abc'");
    assert_eq!(
        statuses(&dir.json("data paths p.sql hash.sql --view hash"), 0),
        "2 covered, 1 unknown"
    );
    assert!(
        dir.ok("data paths @data/shop.sql --effort 0.00001")
            .stdout
            .contains("--effort raises it")
    );
    let choices = (0..12)
        .map(|bit| format!("CASE WHEN n // {} % 2 = 0 THEN 1 END", 1 << bit))
        .join(", ");
    dir.write("many.sql", format!("SELECT {choices} FROM t"));
    let ran = dir.ok("data paths p.sql many.sql --view many --max-paths 4");
    ran.says("--max-paths");
    assert!(ran.stdout.lines().count() < 40);
    dir.write("bad.sql", "\nSELECT m FROM t")
        .refuses("data paths p.sql bad.sql", &["bad.sql:2", "no column `m`"]);
}

#[test]
#[ignore = "needs duckdb and z3"]
fn nothing_but_the_query_runs_and_no_file_is_lost() {
    let dir = Dir::new();
    let others = "COPY t TO 'copy.csv'; DELETE FROM t; ATTACH 'other.db';";
    let view = "CREATE VIEW v AS SELECT n FROM t WHERE s = 'a\n.shell touch made\n';";
    dir.write(
        "p.sql",
        format!("CREATE TABLE t (n INT, s TEXT); {others} {view}"),
    )
    .write("real/t.csv", "n,s\n1,x\n");
    dir.ok("data generate p.sql -o out --strict");
    dir.refuses(
        "data reduce p.sql --data real -o real",
        &["t.csv", "did not write it"],
    );
    assert_eq!(text(&dir, "real/t.csv"), "n,s\n1,x\n");
    assert!(
        ["copy.csv", "other.db", "made"]
            .iter()
            .all(|file| !dir.path(file).exists())
    );
    dir.write("secret.txt", "1")
        .write("read.sql", "SELECT * FROM read_text('secret.txt')");
    dir.refuses("data paths read.sql", &["read.sql:1", "not supported"]);
}

#[test]
#[ignore = "needs duckdb and z3"]
fn real_rows_are_measured_and_reduced() {
    let dir = Dir::copy_of("data");
    let program = text(&dir, "shop.sql");
    let orders = "SELECT i AS id, i % 50 AS customer, i % 300 + 1 AS amount, i % 4 + 1 AS items, 'c' || i AS code";
    let customers = (0..50)
        .map(|id| format!("{id};n{id};de;{}-03-01\r\n", 2025 + id % 2))
        .join("");
    dir.write(
        "real/Customers.csv",
        format!("\u{feff}Our customers\r\n\r\nID;Name;Country;Joined\r\n{customers}"),
    );
    dir.shell(&format!(
        "duckdb -c \"COPY ({orders} FROM range(20000) t(i)) TO 'real/orders.parquet'\""
    ))
    .exits(0);
    let before = dir.json("data coverage shop.sql --data real");
    assert_eq!(
        [statuses(&before, 0), statuses(&before, 1)],
        ["4 covered, 7 missed", "2 covered, 1 missed"]
    );
    dir.ok("data reduce shop.sql --data real -o out --strict")
        .says("the data takes 6 paths");
    dir.ok("data coverage shop.sql --data out --strict");
    let counts = "SELECT count(*) < 16, count(*) FILTER (code = 'c' || id) >= 3 FROM orders";
    assert_eq!(
        query(&dir, &program, "out", counts).exits(0).stdout,
        "true,true\n"
    );

    let mutated = dir
        .ok("data mutate shop.sql --data real --view packs")
        .stdout;
    assert!(
        mutated.contains("caught      `amount < 50` has its boundary one step higher"),
        "{mutated}"
    );
    assert!(
        mutated.contains("survives    `amount < 50` has its boundary one step lower"),
        "{mutated}"
    );
    dir.write(
        "real/Customers.csv",
        "id,name,country,joined\n1,a,b,2026-01-01\nx,a,b,2026-01-01\n",
    );
    dir.refuses(
        "data coverage shop.sql --data real",
        &["Customers.csv", "row 2"],
    );
}

#[test]
#[ignore = "needs duckdb and z3"]
fn the_main_rows_show_subtle_faults() {
    let tables =
        "CREATE TABLE a (n INT NOT NULL, s TEXT NOT NULL, moment TIMESTAMP, twice INT GENERATED ALWAYS AS (n * 2));
                  CREATE UNIQUE INDEX one ON a (s); CREATE TABLE b (s TEXT);";
    let cases = [
        (
            "SELECT n FROM a WHERE extract(hour FROM moment) < 18",
            "18",
            "17",
        ),
        (
            "SELECT n FROM a WHERE dayofweek(moment) = 6 AND twice > 10",
            "> 10",
            ">= 10",
        ),
        (
            "SELECT n FROM a WHERE moment <> date_trunc('second', moment) AND moment > DATE '9999-12-31'",
            "<>",
            "=",
        ),
        (
            "SELECT n FROM a WHERE n < 18 AND s NOT IN (SELECT s FROM b)",
            "< 18",
            "<= 18",
        ),
        (
            "SELECT sum(n) FROM a GROUP BY moment HAVING sum(n) > 100",
            "HAVING sum",
            "HAVING max",
        ),
        (
            "SELECT n FROM a WHERE CAST(moment AS TIME) >= '9:00:00'",
            ">=",
            ">",
        ),
        ("SELECT TRY_CAST(s AS INT) FROM a", "TRY_CAST", "CAST"),
        ("SELECT replace(s, '$', '') FROM a", "'$'", "'#'"),
        ("SELECT n FROM a WHERE s LIKE '/api/%'", "/%", "%"),
        (
            "SELECT m FROM (SELECT n, CAST(s AS INT) AS m FROM a) WHERE n = 10",
            "= 10",
            "= 11",
        ),
        (
            "SELECT s FROM a GROUP BY s HAVING count(*) = 1",
            "= 1",
            "> 1",
        ),
    ];
    for (view, old, new) in cases {
        let (dir, program) = (Dir::new(), format!("{tables} CREATE VIEW v AS {view};"));
        let ran = dir
            .write("p.sql", &program)
            .ok("data generate p.sql -o out");
        assert!(
            view.contains("count") || !ran.stderr.contains("unknown"),
            "{view}: {}",
            ran.stderr
        );
        tells_apart(&dir, &program, "v", [(old, new)]);
    }
    let dir = Dir::new();
    dir.write(
        "p.sql",
        "CREATE TABLE t (s TEXT COLLATE NOCASE); SELECT s FROM t",
    )
    .refuses("data paths p.sql", &["COLLATE"]);
}

#[test]
#[ignore = "needs duckdb and z3"]
fn cells_are_read_as_people_write_them() {
    let dir = Dir::new();
    let view =
        "SELECT n FROM t WHERE n = 1 AND x = 2.5 AND d = DATE '2027-03-09' AND s IS NOT NULL";
    dir.write(
        "p.sql",
        format!("CREATE TABLE t (n INT, x DOUBLE, d DATE, s TEXT); {view}"),
    );
    for row in [
        "1.0;2.5;2027-03-09;a",
        " 1; 2,5; 9.3.2027;a",
        "\"1\";\"2.5\";\"2027/03/09\";\"\"\n\"\";\"\";\"\";b",
    ] {
        let mutated = dir
            .write("in/t.csv", format!("n;x;d;s\n{row}\n"))
            .ok("data mutate p.sql --data in")
            .stdout;
        assert!(
            mutated.contains("caught      `s IS NOT NULL` is always false"),
            "{row}\n{mutated}"
        );
        assert!(
            mutated.contains("survives    `s IS NOT NULL` is always true"),
            "{row}\n{mutated}"
        );
    }
    for (row, cause) in [
        ("1;2;09/03/27;a", "`d` is no DATE"),
        ("1;2,500;;a", "`x` is no DOUBLE"),
        ("NA;;;", "`n` is no"),
        ("1.500;;;", "`n` is no"),
    ] {
        dir.write("in/t.csv", format!("n;x;d;s\n1;;;\n{row}\n"))
            .refuses("data coverage p.sql --data in", &["row 2", cause]);
    }
}

#[test]
#[ignore = "needs z3 and duckdb"]
fn line_ends_blank_lines_and_utf16_change_no_row() {
    let dir = Dir::new();
    dir.write("p.sql", "CREATE TABLE t (s TEXT, n INT); SELECT s FROM t WHERE n = CASE WHEN s IS NULL THEN 1 WHEN s = '' THEN 2 WHEN length(s) = 5 THEN 3 WHEN s = ' x' THEN 4 END");
    let report = |bytes: &[u8]| {
        dir.write("in/t.csv", bytes)
            .ok("data coverage p.sql --data in")
            .stdout
    };
    let clean = "s,n\n,1\n\"\",2\n\"a\r\n b\",3\n x,4\n";
    let utf16 = format!("\u{feff}{clean}")
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect_vec();
    let expected = report(clean.as_bytes());
    for form in [
        &b"s,n\r\n,1\n\"\",2\r\"a\r\n b\",3\r\n x,4"[..],
        b"s,n\n,1\n  \n\"\",2\n\"a\r\n b\",3\n x,4\n ",
        b"Title\r\rs,n\r,1\r\"\",2\r\"a\r\n b\",3\r x,4\r",
        &utf16,
    ] {
        assert_eq!(report(form), expected, "{}", form.escape_ascii());
    }
    assert_ne!(report(clean.replace(" x", "x").as_bytes()), expected);
    dir.write("in/t.csv", "s,n\r\n \na,1,2\n")
        .refuses("data coverage p.sql --data in", &["t.csv", "3"]);
}

#[test]
#[ignore = "needs duckdb"]
fn damaged_sql_opens_or_is_refused_with_its_file_named() {
    let whole = ["data/shop.sql", "data/subjects.sql"]
        .map(|file| std::fs::read_to_string(fixture(file)).unwrap());
    let opened = (0..400).into_par_iter().filter(|&seed| {
        let (mut rng, dir) = (fastrand::Rng::with_seed(seed), Dir::new());
        let mut words = whole[rng.usize(..2)]
            .split_inclusive([' ', '(', ',', ')'])
            .collect_vec();
        for _ in 0..rng.usize(1..3) {
            let (at, from) = (rng.usize(..words.len()), rng.usize(..words.len()));
            words[at] = if rng.bool() { words[from] } else { "" };
        }
        let file = dir.write("p.sql", words.concat()).path("p.sql");
        let opened = Pipeline::open(&[file], &Default::default());
        if let Err(error) = &opened {
            assert!(error.to_string().contains("p.sql"), "seed {seed}: {error}");
        }
        opened.is_ok()
    });
    assert!(opened.count() > 20);
}
