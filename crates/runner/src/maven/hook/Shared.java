package ctsel;

import java.io.IOException;
import java.io.StringReader;
import java.io.UncheckedIOException;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.junit.platform.engine.TestSource;
import org.junit.platform.engine.support.descriptor.MethodSource;
import org.junit.platform.launcher.LauncherDiscoveryRequest;

/** What the parts of ctsel's hook inside the JUnit Platform share. JUnit makes new ones for each launcher. */
final class Shared {
    static final String EVERY_TEST = "*";
    /** The ids of the tests that are running. A launcher that starts meanwhile is a test's own, and is left alone. */
    static final Set<String> RUNNING = ConcurrentHashMap.newKeySet();
    /** What Surefire last asked JUnit to find. Null before JUnit 5.8. */
    static volatile LauncherDiscoveryRequest request;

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

    /** For the agent that watches parameters. */
    static void nameRunningTest(String test) {
        System.getProperties().put("ctsel.test", test);
    }

    /** `Class#method`, or null if the source is no method. */
    static String testOf(Optional<TestSource> source) {
        if (!(source.orElse(null) instanceof MethodSource)) {
            return null;
        }
        MethodSource method = (MethodSource) source.get();
        return method.getClassName() + "#" + method.getMethodName();
    }
}
