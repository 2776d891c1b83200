package ctsel;

import ctsel.json.Json;
import java.io.IOException;
import java.lang.reflect.Method;
import java.nio.file.Files;
import java.nio.file.Paths;

/** Saves what ctsel's agents have seen, if ctsel collects coverage. */
final class Coverage {
    private static final String FOLDER = System.getenv("CTSEL_COVERAGE");
    private static final String LIFECYCLE = "junit.jupiter.testinstance.lifecycle.default";
    private static final long START = System.nanoTime();
    private static int dumps;
    private static long nanosSpent;

    /** Microseconds, on a clock that stands still while coverage is saved. */
    static synchronized long now() {
        return (System.nanoTime() - START - nanosSpent) / 1000;
    }

    /** Logs what this JVM runs on. */
    static void describeJvm() {
        if (FOLDER != null) {
            Log.write("jvm", Json.object(
                "repository", Json.quoted(System.getProperty("localRepository")),
                "class_path", Json.quoted(System.getProperty("java.class.path", "")),
                "module_path", Json.quoted(System.getProperty("jdk.module.path", ""))));
        }
    }

    /** Tells the agent of a class of tests, whose instances do not last as those of other classes may. */
    static void startClass(String name) {
        if (FOLDER == null) {
            return;
        }
        String lifecycle = Shared.request == null ? "" : Shared.request.getConfigurationParameters().get(LIFECYCLE).orElse("");
        try {
            Method testing = agentClass("ctsel.trace.Lasting").getMethod("testing", String.class, boolean.class);
            testing.invoke(null, name, lifecycle.trim().equalsIgnoreCase("per_class"));
        } catch (ReflectiveOperationException error) {
            throw new IllegalStateException(error);
        }
    }

    /** Logs the span since the last one. For a test's, it returns the name of the lcov file to be made of it. */
    static synchronized String endSpan(boolean isOfTest) {
        if (FOLDER == null) {
            return null;
        }
        long start = System.nanoTime();
        String file = Log.ID + "-" + dumps;
        dumps++;

        try {
            byte[] lines = takeJacocoData();
            String entered = isOfTest ? Paths.get(FOLDER, file + ".entered").toString() : null;
            Log.write("span", (String) agentClass("ctsel.trace.Agent").getMethod("cut", String.class).invoke(null, entered));
            if (isOfTest) {
                Files.write(Paths.get(FOLDER, file + ".exec"), lines);
            }
        } catch (IOException | ReflectiveOperationException error) {
            throw new IllegalStateException(error);
        }
        nanosSpent += System.nanoTime() - start;
        return isOfTest ? file + ".info" : null;
    }

    private static byte[] takeJacocoData() throws ReflectiveOperationException {
        Object agent = agentClass("org.jacoco.agent.rt.RT").getMethod("getAgent").invoke(null);
        Method getData = agentClass("org.jacoco.agent.rt.IAgent").getMethod("getExecutionData", boolean.class);
        boolean reset = true;
        return (byte[]) getData.invoke(agent, reset);
    }

    /** Agents are on the system's class path, which the tests' own loader may not see. */
    private static Class<?> agentClass(String name) throws ClassNotFoundException {
        return ClassLoader.getSystemClassLoader().loadClass(name);
    }
}
