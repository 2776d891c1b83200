package ctsel.trace;

import ctsel.json.Json;
import java.io.File;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.lang.instrument.Instrumentation;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.Paths;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.UUID;

/**
 * The agent that traces what the project's code calls, reads and stores. The hook cuts the trace into spans, which
 * `trace.rs` reads. This package is on the boot class path, so that the JDK's own classes can call it.
 */
public final class Agent {
    /** Whether this JVM is Maven's own, and not one of the tests. */
    public static final boolean IS_BUILD = System.getProperty("maven.multiModuleProjectDirectory") != null
        && !System.getProperty("sun.java.command", "").contains("surefire");
    private static volatile boolean hasCut;

    /** The argument is the class path of the package `rewrite`. */
    public static void premain(String classPath, Instrumentation instrumentation) throws Exception {
        Fields.instrumentation = instrumentation;
        Accesses.prepare();

        // With a loader of its own, the agent's ASM and the project's never meet.
        List<URL> urls = new ArrayList<>();
        for (String entry : classPath.split(File.pathSeparator)) {
            urls.add(new File(entry).toURI().toURL());
        }
        ClassLoader loader = new URLClassLoader(urls.toArray(new URL[0]), null);
        Class<?> rewriter = loader.loadClass("ctsel.rewrite.Rewriter");
        rewriter.getMethod("install", Instrumentation.class).invoke(null, instrumentation);

        if (IS_BUILD) {
            Runtime.getRuntime().addShutdownHook(new Thread(Agent::saveBuild));
        }
    }

    /** Whether ctsel gets this JVM's spans. */
    static boolean isReporting() {
        return IS_BUILD || hasCut;
    }

    /** Ends a span, and returns it as JSON. With a file, it also lists there the methods that were entered. */
    public static synchronized String cut(String enteredFile) throws IOException {
        hasCut = true;
        Calls.Stack stack = Calls.restartOnThisThread();
        stack.isInAgent = true;
        try {
            List<String> calls = new ArrayList<>();
            Set<Node> methods = new HashSet<>();
            for (long call : Calls.take()) {
                calls.add("[" + Calls.callerOf(call) + "," + Calls.calleeOf(call) + "]");
                Node callee = Node.numbered(Calls.calleeOf(call));
                if (callee.isMethod()) {
                    methods.add(callee);
                }
            }
            if (enteredFile != null) {
                saveNames(methods, Paths.get(enteredFile));
            }
            return Json.object(
                "calls", Json.array(calls),
                "changed", Json.texts(Lasting.changedBy(methods)),
                "jars", Json.array(Jars.takeNews()),
                "nodes", Json.array(Node.takeNew()));
        } finally {
            stack.isInAgent = false;
        }
    }

    private static void saveNames(Set<Node> methods, Path file) throws IOException {
        List<String> names = new ArrayList<>();
        for (Node method : methods) {
            names.add(method.name);
        }
        Files.write(file, names);
    }

    /** The whole build is one span, unless tests have run in this JVM. */
    private static void saveBuild() {
        String folder = System.getenv("CTSEL_COVERAGE");
        if (folder == null || hasCut) {
            return;
        }
        try {
            byte[] span = cut(null).getBytes(StandardCharsets.UTF_8);
            Path draft = Files.write(Paths.get(folder, UUID.randomUUID().toString()), span);
            Files.move(draft, Paths.get(draft + ".build"));
        } catch (IOException error) {
            throw new UncheckedIOException(error);
        }
    }
}
