package ctsel;

import ctsel.json.Json;
import java.util.Arrays;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.junit.platform.engine.TestExecutionResult;
import org.junit.platform.engine.TestSource;
import org.junit.platform.engine.support.descriptor.ClassSource;
import org.junit.platform.launcher.TestExecutionListener;
import org.junit.platform.launcher.TestIdentifier;
import org.junit.platform.launcher.TestPlan;

/** Logs when each of JUnit's nodes starts and how it ends, and saves each test's coverage. */
public final class Recorder implements TestExecutionListener {
    private static final Set<String> INITIALISED = ConcurrentHashMap.newKeySet();

    /** Whether this listens to a launcher that one of the tests has started. */
    private volatile boolean isInsideTest;

    @Override
    public void testPlanExecutionStarted(TestPlan plan) {
        isInsideTest = !Shared.RUNNING.isEmpty();
        if (!isInsideTest) {
            Coverage.describeJvm();
        }
    }

    @Override
    public void executionStarted(TestIdentifier node) {
        if (isInsideTest) {
            return;
        }
        String test = testOf(node);
        if (test != null) {
            if (node.getUniqueId().startsWith("[engine:junit-vintage]")) {
                initialiseClassOf(test);
            }
            Coverage.endSpan(false);
            Shared.RUNNING.add(node.getUniqueId());
            Shared.nameRunningTest(test);
        } else {
            endSpanOutsideTests();
        }
        if (classOf(node) != null) {
            Coverage.startClass(classOf(node));
        }
        Log.write("started", describe(node));
    }

    @Override
    public void executionFinished(TestIdentifier node, TestExecutionResult result) {
        if (isInsideTest) {
            return;
        }
        String coverage = null;
        if (Shared.RUNNING.remove(node.getUniqueId())) {
            Shared.nameRunningTest(Shared.EVERY_TEST);
            coverage = Coverage.endSpan(true);
        } else {
            endSpanOutsideTests();
        }
        logEnd(node, outcomeOf(result), coverage);
    }

    @Override
    public void executionSkipped(TestIdentifier node, String reason) {
        if (!isInsideTest) {
            endSpanOutsideTests();
            logEnd(node, "skipped", null);
        }
    }

    private static void endSpanOutsideTests() {
        if (Shared.RUNNING.isEmpty()) {
            Coverage.endSpan(false);
        }
    }

    /**
     * JUnit 4 initialises a class inside its first test, as the very next step. Done here, that counts for the class.
     * A runner of the user's choice may have other steps, or another class loader.
     */
    private static void initialiseClassOf(String test) {
        String name = test.substring(0, test.indexOf('#'));
        if (!INITIALISED.add(name)) {
            return;
        }
        try {
            ClassLoader loader = Thread.currentThread().getContextClassLoader();
            boolean hasOwnRunner = Arrays.stream(Class.forName(name, false, loader).getAnnotations())
                .anyMatch(annotation -> annotation.annotationType().getName().equals("org.junit.runner.RunWith"));
            if (!hasOwnRunner) {
                Class.forName(name, true, loader);
            }
        } catch (ClassNotFoundException noClass) {
            // A runner may give its tests any name.
        } catch (Error error) {
            // The test will fail for this, with an error that may not say why.
            error.printStackTrace();
        }
    }

    private static void logEnd(TestIdentifier node, String outcome, String coverage) {
        Log.write("ended", Json.object("node", describe(node), "outcome", Json.quoted(outcome), "coverage", Json.quoted(coverage)));
    }

    private static String describe(TestIdentifier node) {
        return Json.object(
            "id", Json.quoted(node.getUniqueId()),
            "at", Coverage.now(),
            "test", Json.quoted(testOf(node)),
            "class", Json.quoted(classOf(node)),
            "is_container", !node.isTest());
    }

    /** Null also for what is inside a test, since a dynamic test may name anything as its source. */
    private static String testOf(TestIdentifier node) {
        return isPartOfTest(node) ? null : Shared.testOf(node.getSource());
    }

    private static String classOf(TestIdentifier node) {
        TestSource source = node.getSource().orElse(null);
        return source instanceof ClassSource && !isPartOfTest(node) ? ((ClassSource) source).getClassName() : null;
    }

    private static boolean isPartOfTest(TestIdentifier node) {
        for (String running : Shared.RUNNING) {
            if (node.getUniqueId().startsWith(running + "/")) {
                return true;
            }
        }
        return false;
    }

    private static String outcomeOf(TestExecutionResult result) {
        switch (result.getStatus().toString()) {
            case "SUCCESSFUL":
                return "passed";
            case "ABORTED":
                return "skipped";
            default:
                return "failed";
        }
    }
}
