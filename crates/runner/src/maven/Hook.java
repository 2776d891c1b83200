package ctsel;

import java.io.IOException;
import java.io.StringReader;
import java.io.UncheckedIOException;
import java.lang.reflect.Method;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.Paths;
import java.nio.file.StandardOpenOption;
import java.nio.charset.StandardCharsets;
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
    private static final String ID = UUID.randomUUID().toString();
    private static final String COVERAGE = System.getenv("CTSEL_COVERAGE");
    private static final Set<String> CHOSEN = chosen(System.getenv("CTSEL_CHOICE"));
    /** The tests that were let in and have not ended. */
    private static final Set<String> WAITING = Collections.synchronizedSet(new HashSet<>());
    private static int dumps;

    private long start;
    private int depth;
    private boolean failedInside;

    static {
        // For the agent that watches parameters. Values come in the environment, where no list of processes shows them.
        System.getProperties().put("ctsel.test", "*");
        try {
            System.getProperties().load(new StringReader(System.getenv().getOrDefault("CTSEL_CONFIG_PROPERTIES", "")));
        } catch (IOException error) {
            throw new UncheckedIOException(error);
        }
    }

    private static Set<String> chosen(String file) {
        try {
            return file == null ? null : new HashSet<>(Files.readAllLines(Paths.get(file)));
        } catch (IOException error) {
            throw new UncheckedIOException(error);
        }
    }

    private static Object call(Object target, String type, String method) {
        try {
            return Class.forName("org.junit.platform." + type).getMethod(method).invoke(target);
        } catch (ReflectiveOperationException error) {
            throw new IllegalStateException(error);
        }
    }

    /** `Class#method` for a method, `Class#` for a class, and otherwise null. */
    private static String name(Object node, String type) {
        Object source = ((Optional<?>) call(node, type, "getSource")).orElse(null);
        String kind = source == null ? "" : source.getClass().getSimpleName();
        String sourceType = "engine.support.descriptor." + kind;
        if (!kind.equals("MethodSource") && !kind.equals("ClassSource")) return null;
        Object method = kind.equals("MethodSource") ? call(source, sourceType, "getMethodName") : "";
        return call(source, sourceType, "getClassName") + "#" + method;
    }

    private static synchronized void tell(String test, String more) {
        String line = "{\"test\":\"" + test.replace("\\", "\\\\").replace("\"", "\\\"") + "\"" + more + "}\n";
        write(Paths.get(System.getenv("CTSEL_EVENTS"), ID), line.getBytes(StandardCharsets.UTF_8));
    }

    private static void write(Path file, byte[] bytes) {
        try {
            Files.write(file, bytes, StandardOpenOption.CREATE, StandardOpenOption.APPEND);
        } catch (IOException error) {
            throw new UncheckedIOException(error);
        }
    }

    /** Saves what ran since the last call, and returns the field that names the file. */
    private static String dump(String kind) {
        if (COVERAGE == null) return "";
        String file = kind + "-" + ID + "-" + dumps++;
        try {
            ClassLoader loader = ClassLoader.getSystemClassLoader();
            Object agent = loader.loadClass("org.jacoco.agent.rt.RT").getMethod("getAgent").invoke(null);
            Method data = loader.loadClass("org.jacoco.agent.rt.IAgent").getMethod("getExecutionData", boolean.class);
            write(Paths.get(COVERAGE, file + ".exec"), (byte[]) data.invoke(agent, true));
            write(Paths.get(COVERAGE, file + ".entered"), (byte[]) loader.loadClass("ctsel.Entries").getMethod("take").invoke(null));
        } catch (ReflectiveOperationException error) {
            throw new IllegalStateException(error);
        }
        return ",\"coverage\":\"" + file + ".info\"";
    }

    @Override
    public FilterResult apply(Object descriptor) {
        String test = name(descriptor, "engine.TestDescriptor");
        boolean isTest = test != null && !test.endsWith("#");
        boolean isWanted = !isTest || CHOSEN == null || CHOSEN.contains(test);
        if (isTest) tell(test, "");
        if (isTest && isWanted) WAITING.add(test);
        return FilterResult.includedIf(isWanted);
    }

    @Override
    public synchronized void executionStarted(TestIdentifier node) {
        String test = name(node, "launcher.TestIdentifier");
        // The invocations of a method with parameters stand inside it, and count with it.
        if (test != null && !test.endsWith("#") && depth++ == 0) {
            dump("shared");
            System.getProperties().put("ctsel.test", test);
            start = System.nanoTime();
        }
    }

    @Override
    public synchronized void executionFinished(TestIdentifier node, TestExecutionResult result) {
        String test = name(node, "launcher.TestIdentifier");
        String status = call(result, "engine.TestExecutionResult", "getStatus").toString();
        String outcome = status.equals("FAILED") ? "failed" : status.equals("ABORTED") ? "skipped" : "passed";
        if (test == null) return;
        if (test.endsWith("#")) {
            dump("shared");
            if (!outcome.equals("passed")) endWaiting(test, outcome);
        } else if (--depth == 0) {
            double seconds = (System.nanoTime() - start) / 1e9;
            if (failedInside) outcome = "failed";
            failedInside = false;
            System.getProperties().put("ctsel.test", "*");
            WAITING.remove(test);
            tell(test, ",\"outcome\":\"" + outcome + "\",\"seconds\":" + seconds + dump("test"));
        } else if (outcome.equals("failed")) {
            failedInside = true;
        }
    }

    @Override
    public synchronized void executionSkipped(TestIdentifier node, String reason) {
        String test = name(node, "launcher.TestIdentifier");
        if (test != null && depth == 0) endWaiting(test, "skipped");
    }

    /** Ends a method, or all of a class and its nested classes, that will not run. */
    private static void endWaiting(String name, String outcome) {
        String nested = name.replace('#', '$');
        for (String test : WAITING.toArray(new String[0])) {
            if (test.equals(name) || name.endsWith("#") && (test.startsWith(name) || test.startsWith(nested))) {
                WAITING.remove(test);
                tell(test, ",\"outcome\":\"" + outcome + "\"");
            }
        }
    }
}
