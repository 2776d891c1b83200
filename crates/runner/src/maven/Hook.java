package ctsel;

import java.io.IOException;
import java.io.StringReader;
import java.io.UncheckedIOException;
import java.lang.reflect.Method;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.Paths;
import java.nio.file.StandardOpenOption;
import java.util.Collections;
import java.util.HashSet;
import java.util.Optional;
import java.util.Set;
import java.util.UUID;
import org.junit.platform.engine.FilterResult;
import org.junit.platform.engine.TestExecutionResult;
import org.junit.platform.launcher.PostDiscoveryFilter;
import org.junit.platform.launcher.TestExecutionListener;
import org.junit.platform.launcher.TestIdentifier;

/**
 * ctsel inside the JUnit Platform: it lists tests, lets only the chosen ones run, and saves each one's JaCoCo data.
 * It is compiled against empty stand-ins for JUnit's types, so it calls their methods by reflection.
 */
public final class Hook implements PostDiscoveryFilter, TestExecutionListener {
    private static final String TEST_PROPERTY = "ctsel.test";
    private static final String EVERY_TEST = "*";
    /** Keeps the files of this JVM apart from those of the others that Surefire starts. */
    private static final String ID = UUID.randomUUID().toString();
    private static final String COVERAGE = System.getenv("CTSEL_COVERAGE");
    /** Null if every test runs. */
    private static final Set<String> CHOSEN = chosen(System.getenv("CTSEL_CHOICE"));
    /** The tests that were let in and have not ended. */
    private static final Set<String> WAITING = Collections.synchronizedSet(new HashSet<>());
    private static int dumps;

    private long start;
    /** The invocations of a method with parameters stand inside it, and count with it. */
    private int depth;
    private boolean failedInside;

    static {
        nameRunningTest(EVERY_TEST);
        // Injected values come in the environment, where no list of processes shows them.
        String injected = System.getenv().getOrDefault("CTSEL_CONFIG_PROPERTIES", "");
        try {
            System.getProperties().load(new StringReader(injected));
        } catch (IOException error) {
            throw new UncheckedIOException(error);
        }
    }

    @Override
    public FilterResult apply(Object descriptor) {
        String name = nameOf(descriptor, "engine.TestDescriptor");
        if (!isMethod(name)) {
            return FilterResult.includedIf(true);
        }

        // An event with no other field lists the test.
        tell(name, "");
        boolean isWanted = CHOSEN == null || CHOSEN.contains(name);
        if (isWanted) {
            WAITING.add(name);
        }
        return FilterResult.includedIf(isWanted);
    }

    @Override
    public synchronized void executionStarted(TestIdentifier node) {
        String name = nameOf(node);
        if (!isMethod(name)) {
            return;
        }
        depth++;
        if (depth == 1) {
            startTest(name);
        }
    }

    @Override
    public synchronized void executionFinished(TestIdentifier node, TestExecutionResult result) {
        String name = nameOf(node);
        String outcome = outcomeOf(result);
        if (isClass(name)) {
            dump("shared");
            if (!outcome.equals("passed")) {
                endWaiting(name, outcome);
            }
        } else if (isMethod(name)) {
            depth--;
            if (depth == 0) {
                endTest(name, failedInside ? "failed" : outcome);
            } else if (outcome.equals("failed")) {
                failedInside = true;
            }
        }
    }

    @Override
    public synchronized void executionSkipped(TestIdentifier node, String reason) {
        String name = nameOf(node);
        if (name != null && depth == 0) {
            endWaiting(name, "skipped");
        }
    }

    private void startTest(String test) {
        dump("shared");
        nameRunningTest(test);
        start = System.nanoTime();
    }

    private void endTest(String test, String outcome) {
        double seconds = (System.nanoTime() - start) / 1e9;
        failedInside = false;
        nameRunningTest(EVERY_TEST);
        WAITING.remove(test);

        String coverage = dump("test");
        tell(test, field("outcome", outcome) + ",\"seconds\":" + seconds + coverage);
    }

    /** Ends a method, or all of a class and its nested classes, that will not run. */
    private static void endWaiting(String name, String outcome) {
        String nested = name.replace('#', '$');
        for (String test : WAITING.toArray(new String[0])) {
            boolean isInside = isClass(name) && (test.startsWith(name) || test.startsWith(nested));
            if (isInside || test.equals(name)) {
                WAITING.remove(test);
                tell(test, field("outcome", outcome));
            }
        }
    }

    /** For the agent that watches parameters. */
    private static void nameRunningTest(String test) {
        System.getProperties().put(TEST_PROPERTY, test);
    }

    private static Set<String> chosen(String file) {
        if (file == null) {
            return null;
        }
        try {
            return new HashSet<>(Files.readAllLines(Paths.get(file)));
        } catch (IOException error) {
            throw new UncheckedIOException(error);
        }
    }

    /** Calls a method of one of JUnit's types. */
    private static Object call(Object target, String type, String method) {
        try {
            return Class.forName("org.junit.platform." + type).getMethod(method).invoke(target);
        } catch (ReflectiveOperationException error) {
            throw new IllegalStateException(error);
        }
    }

    private static String nameOf(TestIdentifier node) {
        return nameOf(node, "launcher.TestIdentifier");
    }

    /** `Class#method` for a method, `Class#` for a class, and otherwise null. */
    private static String nameOf(Object node, String type) {
        Object source = ((Optional<?>) call(node, type, "getSource")).orElse(null);
        if (source == null) {
            return null;
        }

        String kind = source.getClass().getSimpleName();
        String sourceType = "engine.support.descriptor." + kind;
        switch (kind) {
            case "MethodSource":
                return call(source, sourceType, "getClassName") + "#" + call(source, sourceType, "getMethodName");
            case "ClassSource":
                return call(source, sourceType, "getClassName") + "#";
            default:
                return null;
        }
    }

    private static boolean isClass(String name) {
        return name != null && name.endsWith("#");
    }

    private static boolean isMethod(String name) {
        return name != null && !name.endsWith("#");
    }

    private static String outcomeOf(TestExecutionResult result) {
        Object status = call(result, "engine.TestExecutionResult", "getStatus");
        switch (status.toString()) {
            case "FAILED":
                return "failed";
            case "ABORTED":
                return "skipped";
            default:
                return "passed";
        }
    }

    /** Logs an event about a test. Each of the other fields starts with its comma. */
    private static synchronized void tell(String test, String otherFields) {
        String line = "{\"test\":" + quoted(test) + otherFields + "}\n";
        append(Paths.get(System.getenv("CTSEL_EVENTS"), ID), line.getBytes(StandardCharsets.UTF_8));
    }

    private static String field(String name, String text) {
        return "," + quoted(name) + ":" + quoted(text);
    }

    private static String quoted(String text) {
        return "\"" + text.replace("\\", "\\\\").replace("\"", "\\\"") + "\"";
    }

    private static void append(Path file, byte[] bytes) {
        try {
            Files.write(file, bytes, StandardOpenOption.CREATE, StandardOpenOption.APPEND);
        } catch (IOException error) {
            throw new UncheckedIOException(error);
        }
    }

    /** Saves what ran since the last call, and returns the field that names the lcov file to be made of it. */
    private static String dump(String kind) {
        if (COVERAGE == null) {
            return "";
        }
        String file = kind + "-" + ID + "-" + dumps;
        dumps++;

        try {
            append(Paths.get(COVERAGE, file + ".exec"), takeJacocoData());
            append(Paths.get(COVERAGE, file + ".entered"), takeEnteredMethods());
        } catch (ReflectiveOperationException error) {
            throw new IllegalStateException(error);
        }
        return field("coverage", file + ".info");
    }

    private static byte[] takeJacocoData() throws ReflectiveOperationException {
        Object agent = agentClass("org.jacoco.agent.rt.RT").getMethod("getAgent").invoke(null);
        Method getData = agentClass("org.jacoco.agent.rt.IAgent").getMethod("getExecutionData", boolean.class);
        boolean reset = true;
        return (byte[]) getData.invoke(agent, reset);
    }

    private static byte[] takeEnteredMethods() throws ReflectiveOperationException {
        return (byte[]) agentClass("ctsel.Entries").getMethod("take").invoke(null);
    }

    /** Agents are on the system's class path, which the tests' own loader may not see. */
    private static Class<?> agentClass(String name) throws ClassNotFoundException {
        return ClassLoader.getSystemClassLoader().loadClass(name);
    }
}
