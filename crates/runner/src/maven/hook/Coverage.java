package ctsel;

import java.io.IOException;
import java.lang.reflect.Method;
import java.nio.file.Files;
import java.nio.file.Paths;

/** Saves what ctsel's agents have seen, if ctsel collects coverage. */
final class Coverage {
    private static final String FOLDER = System.getenv("CTSEL_COVERAGE");
    private static final long START = System.nanoTime();
    private static int dumps;
    private static long nanosSpent;

    /** Microseconds, on a clock that stands still while coverage is saved. */
    static synchronized long now() {
        return (System.nanoTime() - START - nanosSpent) / 1000;
    }

    /** Saves what ran since the last call, and returns the name of the lcov file to be made of it, or null. */
    static synchronized String dump(String kind) {
        if (FOLDER == null) {
            return null;
        }
        long start = System.nanoTime();
        String file = kind + "-" + Log.ID + "-" + dumps;
        dumps++;

        try {
            Files.write(Paths.get(FOLDER, file + ".exec"), takeJacocoData());
            Files.write(Paths.get(FOLDER, file + ".entered"), takeEnteredMethods());
        } catch (IOException | ReflectiveOperationException error) {
            throw new IllegalStateException(error);
        }
        nanosSpent += System.nanoTime() - start;
        return file + ".info";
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
