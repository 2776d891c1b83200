//! Maven with groups, orders, class hooks, and every way in which a JUnit test can end.
#![cfg(unix)]

use crate::common::{Dir, Ran};
use crate::runners::tools;

const JUPITER: &str = "import org.junit.jupiter.api.*; import org.junit.jupiter.params.*;
    import org.junit.jupiter.params.provider.*; import java.util.*;";
const JUNIT_4: &str = "import org.junit.*;";

/// The Java toy without its tests, with JUnit 4 too, and with this configuration of Surefire.
fn project(surefire: &str) -> Dir {
    let dir = Dir::copy_of("toys/java");
    std::fs::remove_file(dir.path("src/test/java/toy/FareTest.java")).unwrap();
    let configured = format!("2.22.3</version><configuration>{surefire}</configuration>");
    dir.replace("pom.xml", "2.22.3</version>", &configured);
    dir.replace(
        "pom.xml",
        "</dependencies>",
        "<dependency><groupId>org.junit.vintage</groupId><artifactId>junit-vintage-engine</artifactId>
         <version>debian</version></dependency></dependencies>",
    );
    dir.write(
        "src/main/java/toy/Work.java",
        r#"package toy;
        public class Work {
            public static void note(String word) {
                try (var log = new java.io.FileWriter("ran.log", true)) { log.write(word + "\n"); }
                catch (java.io.IOException error) { throw new IllegalStateException(error); }
            }
            public static void take(long millis) {
                try { Thread.sleep(millis); } catch (InterruptedException error) { throw new IllegalStateException(error); }
            }
        }"#,
    );
    dir
}

fn class(dir: &Dir, name: &str, imports: &str, body: &str) {
    let source = format!("package toy; {imports} public class {name} {{ {body} }}");
    dir.write(&format!("src/test/java/toy/{name}.java"), source);
}

fn ctsel(dir: &Dir, line: &str, args: &[&str]) -> Ran {
    let repository = tools("maven-repo");
    let line = format!("{line} -- --offline -Dmaven.repo.local={repository}");
    let mut command = dir.write("ran.log", "").command(&line);
    Ran::of(
        command
            .args(args)
            .env("MAVEN_OPTS", "-XX:TieredStopAtLevel=1"),
    )
}

const RUN: &str = "run maven plan.json --save-results ran.csv";

#[test]
#[ignore = "needs Maven"]
fn what_surefire_leaves_out_is_neither_new_nor_missing() {
    let dir = project("<excludedGroups>slow &amp; !vital</excludedGroups>");
    let body = r#"@Test void a() { Work.note("a"); } @Test void b() { Work.note("b"); }
        @Test @Tag("slow") void slow() {} @Test @Tag("slow") @Tag("vital") void vital() {}"#;
    class(&dir, "ATest", JUPITER, body);
    dir.plan(&["toy.ATest#a"], &["toy.ATest#b"]);

    let ran = ctsel(&dir, RUN, &[]).exits(0);
    assert_eq!(ran.stdout.matches("BUILD SUCCESS").count(), 1);
    assert_eq!(
        dir.outcomes(),
        ["toy.ATest#a passed", "toy.ATest#vital passed"]
    );
    ctsel(&dir, RUN, &["-Dtest=ATest#a+b"]).exits(0);
    assert_eq!(dir.outcomes(), ["toy.ATest#a passed"]);

    let collected = ctsel(&dir, "collect maven", &["-Dgroups=none() | slow"]).exits(0);
    assert!(!collected.stderr.contains("did not run"));
    assert_eq!(dir.json("stats")["tests"], 3);
}

#[test]
#[ignore = "needs Maven"]
fn another_projects_plan_runs_nothing() {
    let dir = project("");
    class(
        &dir,
        "ATest",
        JUPITER,
        r#"@Test void a() { Work.note("a"); }"#,
    );
    dir.plan(&["other.BTest#b"], &[]);
    ctsel(&dir, RUN, &[])
        .exits(2)
        .says("none that the plan knows");
    assert!(dir.lines_of("ran.log").is_empty());
}

#[test]
#[ignore = "needs Maven"]
fn the_plan_orders_classes_unless_the_project_does() {
    let dir = project("");
    for name in ["A", "B", "C"] {
        let imports = format!("{JUPITER} @TestMethodOrder(MethodOrderer.OrderAnnotation.class)");
        let body = format!(
            r#"@Test @Order(2) void two() {{ Work.note("{name}2"); }}
               @Test @Order(1) void one() {{ Work.note("{name}1"); }}"#
        );
        class(&dir, &format!("{name}Test"), &imports, &body);
    }
    let planned = [
        "toy.BTest#two",
        "toy.CTest#one",
        "toy.ATest#one",
        "toy.BTest#one",
    ];
    dir.plan(&planned, &["toy.ATest#two", "toy.CTest#two"]);

    let order = |line: &str, args: &[&str]| {
        ctsel(&dir, line, args).exits(0);
        dir.lines_of("ran.log").join(" ")
    };
    let by_name =
        "-Djunit.jupiter.testclass.order.default=org.junit.jupiter.api.ClassOrderer$ClassName";
    assert_eq!(order(RUN, &[]), "B1 B2 C1 A1");
    assert_eq!(order(RUN, &[by_name]), "A1 B1 B2 C1");
    assert_eq!(
        order(RUN, &["-Dsurefire.runOrder=reversealphabetical"]),
        "C1 B1 B2 A1"
    );
    assert_eq!(
        order(&format!("{RUN} --exact-order"), &[by_name]),
        "B2 B1 C1 A1"
    );
}

#[test]
#[ignore = "needs Maven"]
fn every_failure_is_recorded_against_its_test() {
    let dir = project("");
    let inside = r#"
        DynamicTest failing(String source) {
            return DynamicTest.dynamicTest("a", java.net.URI.create(source), Assertions::fail);
        }
        @TestFactory DynamicTest file() { return failing("classpath:/a.txt"); }
        @TestFactory DynamicTest method() { return failing("method:toy.Other#b"); }
        @TestFactory DynamicNode deep() { return DynamicContainer.dynamicContainer("c", List.of(failing("file:/a"))); }
        @TestFactory List<DynamicTest> empty() { return List.of(); }
        @ParameterizedTest @ValueSource(ints = {1, 2}) void first(int n) { Assertions.assertEquals(2, n); }
        @ParameterizedTest @ValueSource(ints = {1, 2}) void none(int n) { Assumptions.assumeTrue(false); }
        @RepeatedTest(2) void repeated(RepetitionInfo info) { Assertions.assertEquals(2, info.getCurrentRepetition()); }
        @Test @Disabled void off() {}"#;
    class(&dir, "InsideTest", JUPITER, inside);
    let nested = "@Test void a() {} @Nested class In { @Test void b() {} }";
    for (name, hook) in [
        (
            "AfterTest",
            "@AfterAll static void hook() { Assertions.fail(); }",
        ),
        (
            "BeforeTest",
            "@BeforeAll static void hook() { Assertions.fail(); }",
        ),
        (
            "AbortTest",
            "@BeforeAll static void hook() { Assumptions.assumeTrue(false); }",
        ),
    ] {
        class(&dir, name, JUPITER, &format!("{hook} {nested}"));
    }
    class(
        &dir,
        "OldTest",
        JUNIT_4,
        "@AfterClass public static void hook() { Assert.fail(); } @Test public void a() {}",
    );
    dir.plan(&["toy.OldTest#a"], &[]);

    ctsel(&dir, RUN, &[]).exits(1);
    let expected = [
        "toy.AbortTest#a skipped",
        "toy.AbortTest$In#b skipped",
        "toy.AfterTest#a failed",
        "toy.AfterTest$In#b failed",
        "toy.BeforeTest#a failed",
        "toy.BeforeTest$In#b failed",
        "toy.InsideTest#deep failed",
        "toy.InsideTest#empty passed",
        "toy.InsideTest#file failed",
        "toy.InsideTest#first failed",
        "toy.InsideTest#method failed",
        "toy.InsideTest#none skipped",
        "toy.InsideTest#off skipped",
        "toy.InsideTest#repeated failed",
        "toy.OldTest#a failed",
    ];
    assert_eq!(dir.outcomes(), expected);
}

#[test]
#[ignore = "needs Maven"]
fn with_a_fork_for_each_class_a_test_that_ends_its_fork_has_failed() {
    let dir = project("<reuseForks>false</reuseForks><runOrder>alphabetical</runOrder>");
    class(
        &dir,
        "ATest",
        JUPITER,
        "@Test void a() { Assertions.fail(); } @Test void b() {}",
    );
    class(
        &dir,
        "BTest",
        JUPITER,
        r#"@Test void a() { Work.note("b"); }"#,
    );
    class(
        &dir,
        "CTest",
        JUPITER,
        "@Test void a() { Runtime.getRuntime().halt(3); }",
    );
    dir.plan(
        &["toy.ATest#a", "toy.CTest#a"],
        &["toy.ATest#b", "toy.BTest#a"],
    );
    ctsel(&dir, RUN, &[]).exits(1);
    assert_eq!(dir.outcomes(), ["toy.ATest#a failed", "toy.CTest#a failed"]);
    assert!(dir.lines_of("ran.log").is_empty());
}

#[test]
#[ignore = "needs Maven and JaCoCo"]
fn the_hooks_of_a_class_are_paid_once_and_are_no_tests_own_time() {
    let dir = project("");
    let body = "static { Work.take(700); } NewTest() { Work.take(200); }
        @BeforeAll static void before() { Work.take(700); } @AfterAll static void after() { Work.take(600); }
        @Test void a() { Work.take(1); } @Test void b() { Work.take(1); }
        @Nested @TestInstance(TestInstance.Lifecycle.PER_CLASS) class In {
            @BeforeAll void before() { Work.take(1000); } @Test void c() { Work.take(1); } }";
    class(&dir, "NewTest", JUPITER, body);
    let body =
        "static { Work.take(1000); } @BeforeClass public static void before() { Work.take(1000); }
        @Test public void a() { Work.take(1); }";
    class(&dir, "OldTest", JUNIT_4, body);
    class(
        &dir,
        "StaticTest",
        JUNIT_4,
        "static { Work.take(1000); } @Test public void a() { Work.take(1); }",
    );

    ctsel(&dir, "collect maven", &[]).exits(0);
    let plan = dir.json("rank");
    for test in plan["tests"].as_array().unwrap() {
        assert!(test["seconds"].as_f64().unwrap() < 0.9, "{test}");
    }
    let seconds = plan["shard_seconds"][0].as_f64().unwrap();
    assert!((6.5..9.5).contains(&seconds), "{seconds}");

    dir.write("plan.json", plan.to_string());
    ctsel(&dir, RUN, &[]).exits(0);
    for test in ["toy.NewTest#a", "toy.NewTest#b"] {
        assert!((0.2..0.9).contains(&dir.saved_seconds(test)), "{test}");
    }
}

#[test]
#[ignore = "needs Maven"]
fn parameters_of_junit_4_and_a_tests_own_launcher_add_no_tests() {
    let dir = project("");
    dir.replace(
        "pom.xml",
        "</dependencies>",
        "<dependency><groupId>org.junit.platform</groupId><artifactId>junit-platform-launcher</artifactId>
         <version>debian</version></dependency></dependencies>",
    );
    let imports = "import org.junit.*; import org.junit.runners.*; @org.junit.runner.RunWith(Parameterized.class)";
    let body = r#"@Parameterized.Parameters(name = "{0}") public static Object[] all() { return new Object[] {"a/\"\t", "b"}; }
        @Parameterized.Parameter public String word;
        @Test public void a() { Assert.assertEquals("b", word); } @Test public void b() { Work.note("b"); }"#;
    class(&dir, "OldTest", imports, body);
    let imports = format!("{JUPITER} import org.junit.platform.launcher.core.*;");
    let body = r#"static class Sample { @Test void fails() { Work.note("sample"); Assertions.fail(); } }
        @Test void a() {
            var sample = org.junit.platform.engine.discovery.DiscoverySelectors.selectClass(Sample.class);
            LauncherFactory.create().execute(LauncherDiscoveryRequestBuilder.request().selectors(sample).build());
        }"#;
    class(&dir, "OwnTest", &imports, body);

    dir.plan(&["toy.OldTest#a", "toy.OwnTest#a"], &["toy.OldTest#b"]);
    ctsel(&dir, RUN, &[]).exits(1);
    assert_eq!(
        dir.outcomes(),
        ["toy.OldTest#a failed", "toy.OwnTest#a passed"]
    );
    assert_eq!(dir.lines_of("ran.log"), ["sample"]);
}

#[test]
#[ignore = "needs Maven and JaCoCo"]
fn a_profiles_includes_and_excludes_settle_the_suite() {
    let dir = project("");
    let profile = "<profiles><profile><id>specs</id><build><plugins><plugin>
        <artifactId>maven-surefire-plugin</artifactId><configuration>
        <includes><include>**/*Spec.java</include></includes>
        <excludes><exclude>**/Slow*.java</exclude></excludes>
        </configuration></plugin></plugins></build></profile></profiles></project>";
    dir.replace("pom.xml", "</project>", profile);
    for name in ["ASpec", "SlowSpec", "CTest"] {
        class(&dir, name, JUPITER, "@Test void a() {}");
    }
    class(&dir, "BSpec", JUPITER, "@Test void a() { Work.take(1); }");

    // `ASpec` hits no line, which is nothing to warn of.
    let collected = ctsel(&dir, "collect maven", &["-Pspecs"]).exits(0);
    assert!(!collected.stderr.contains("no coverage"), "{collected:?}");
    assert_eq!(dir.json("stats")["tests"], 2);

    dir.plan(&["toy.ASpec#a", "toy.SlowSpec#a"], &["toy.BSpec#a"]);
    ctsel(&dir, RUN, &["-Pspecs"]).exits(0);
    assert_eq!(dir.outcomes(), ["toy.ASpec#a passed"]);
}
