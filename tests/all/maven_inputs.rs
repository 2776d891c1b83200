//! What a change selects in a Maven project, from the inputs and the shared work that `collect` records.
#![cfg(unix)]

use crate::common::Dir;
use crate::runners::tools;

const WORK: &str = "src/main/java/shop/Work.java";

/// Commits a project, and records its tests.
fn collect(dir: &Dir) {
    let repository = tools("maven-repo");
    dir.write(".gitignore", "target\nctsel.idx\n");
    let script = format!(
        "git init -q && git add -A && git -c user.name=t -c user.email=t@example.test commit -qm base
        export MAVEN_OPTS=-XX:TieredStopAtLevel=1
        ctsel collect maven -- --offline -Dmaven.repo.local={repository}"
    );
    let collected = dir.shell(&script).exits(0);
    assert!(!collected.stderr.contains("failed"), "{collected:?}");
}

/// The methods of the tests that the edits so far select, sorted. The edits are then undone.
#[track_caller]
fn selected(dir: &Dir) -> String {
    let tests = dir.ok("select --since HEAD").stdout;
    dir.shell("git checkout -q . && git clean -qfd").exits(0);
    let methods = tests.lines().filter_map(|test| test.split('#').nth(1));
    let mut methods: Vec<&str> = methods.collect();
    methods.sort_unstable();
    methods.join(" ")
}

#[test]
#[ignore = "needs git, Maven and JaCoCo"]
fn a_change_selects_those_who_use_its_file_or_its_work_and_no_others() {
    let dir = Dir::copy_of("toys/java-inputs");
    let pack_framework =
        "javac -cp /usr/share/java/junit-jupiter-api.jar -d target/frame framework/*.java
        jar cf framework.jar -C target/frame .";
    dir.shell(pack_framework).exits(0);
    collect(&dir);

    work_that_runs_once_selects_its_users(&dir);
    files_select_their_readers(&dir);
    declarations_select_the_users_of_their_class(&dir);
}

fn work_that_runs_once_selects_its_users(dir: &Dir) {
    for (value, users) in [
        ("101", "table1 table2"),
        ("102", "chain1 chain2 first"),
        ("103", "kind1 kind2"),
        ("104", "holder1 holder2"),
        ("105", "singleton1 singleton2"),
        ("106", "field1 field2"),
        ("107", "map1 map2"),
        ("108", "leak1 leak2"),
        ("109", "thread1 thread2"),
        ("110", "local1 local2"),
        ("111", "property1 property2"),
        ("112", "hook1 hook2"),
        ("113", "kept1 kept2"),
        ("114", "beanA beanB contextA contextB"),
        ("115", "beanA beanB"),
    ] {
        assert_eq!(selected(dir.replace(WORK, value, "0")), users);
    }
    // This line ran for one test, in a method that both enter.
    let once = "src/main/java/shop/Once.java";
    let edited = dir.replace(once, "= Work.forField()", "= -Work.forField()");
    assert_eq!(selected(edited), "field1 field2");
}

fn files_select_their_readers(dir: &Dir) {
    for (file, readers) in [
        ("src/main/resources/greeting.txt", "resource"),
        ("src/test/resources/greeting.txt", "resource"),
        ("src/main/resources/absent.txt", "absent"),
        ("src/main/resources/table.txt", "text1 text2"),
        ("src/main/resources/words.properties", "bundle1 bundle2"),
        ("src/main/resources/unread.txt", ""),
        ("filtered/about.txt", "filtered"),
        ("data/price.txt", "file"),
        ("data/lock", "sought"),
        ("data/child.txt", "child"),
        ("cases/two.txt", "listing"),
        ("cases/one.txt", ""),
        ("notes.txt", ""),
        ("new.txt", ""),
    ] {
        assert_eq!(selected(dir.write(file, "new")), readers, "{file}");
    }
    // A filtered resource depends on the whole pom, and the other tests only on its meaning.
    let commented = dir.replace("pom.xml", "<build>", "<!-- A note. --><build>");
    assert_eq!(selected(commented), "filtered");

    let all = dir.json("stats")["tests"].clone();
    for file in [
        "filter.properties",
        ".mvn/maven.config",
        "src/test/resources/junit-platform.properties",
    ] {
        let tests = selected(dir.write(file, "new"));
        assert_eq!(tests.split(' ').count(), all, "{file}");
    }
}

fn declarations_select_the_users_of_their_class(dir: &Dir) {
    let address = "src/main/java/shop/Address.java";
    let edited = dir.replace(address, "String street;", "String street; int zip;");
    assert_eq!(selected(edited), "literal named1 named2");

    let subclass = "src/test/java/shop/SmallTest.java";
    let tests = selected(dir.replace(subclass, "return 1", "return 0"));
    assert!(
        ["inherited", "inherited small"].contains(&tests.as_str()),
        "{tests}"
    );

    let tests = selected(dir.replace("src/main/java/shop/Limits.java", "9", "8"));
    assert!(
        tests.contains("constant") && !tests.contains("table"),
        "{tests}"
    );
}

#[test]
#[ignore = "needs git, Maven and JaCoCo"]
fn a_module_serves_the_tests_of_those_that_depend_on_it() {
    let dir = Dir::copy_of("toys/java");
    dir.shell("rm -r src").exits(0);
    let modules = "<packaging>pom</packaging>
        <modules><module>core</module><module>app</module></modules><properties>";
    dir.replace("pom.xml", "<properties>", modules);
    let vintage = "<dependency><groupId>org.junit.vintage</groupId>
        <artifactId>junit-vintage-engine</artifactId><version>debian</version></dependency>";
    let core = "<dependency><groupId>toy</groupId>
        <artifactId>core</artifactId><version>1</version></dependency>";
    for (name, needs) in [("core", String::new()), ("app", format!("{core}{vintage}"))] {
        let pom = format!(
            "<project><modelVersion>4.0.0</modelVersion><artifactId>{name}</artifactId>
            <parent><groupId>toy</groupId><artifactId>fare</artifactId><version>1</version></parent>
            <dependencies>{needs}</dependencies></project>"
        );
        dir.write(&format!("{name}/pom.xml"), pom);
    }

    let zones = "core/src/main/java/core/Zones.java";
    dir.write(
        zones,
        "package core;
        public class Zones {
            public static Object[] all() {
                return new Object[] {7, 8};
            }
            public static Object map() {
                return Zones.class.getResource(\"/map.txt\");
            }
            public static int one() {
                return 1;
            }
        }",
    );
    dir.write("core/src/main/resources/map.txt", "map");
    dir.write(
        "core/src/test/java/core/ZonesTest.java",
        "package core; class ZonesTest { @org.junit.jupiter.api.Test void one() { Zones.one(); } }",
    );
    dir.write(
        "app/src/test/java/app/EachTest.java",
        "package app; import org.junit.runners.Parameterized;
        @org.junit.runner.RunWith(Parameterized.class) public class EachTest {
            @Parameterized.Parameters public static Object[] zones() { return core.Zones.all(); }
            @Parameterized.Parameter public int zone;
            @org.junit.Test public void each() {}
        }",
    );
    dir.write(
        "app/src/test/java/app/MapTest.java",
        "package app; public class MapTest { @org.junit.Test public void map() { core.Zones.map(); } }",
    );
    collect(&dir);

    assert_eq!(selected(dir.replace(zones, "7, 8", "7, 9")), "each");
    dir.shell("rm core/src/main/resources/map.txt").exits(0);
    assert_eq!(selected(&dir), "map");
    let property = "<properties><argLine>-ea</argLine></properties><dependencies>";
    let edited = dir.replace("app/pom.xml", "<dependencies>", property);
    assert_eq!(selected(edited), "each map");
}
