package ctsel.trace;

import java.io.File;
import java.nio.file.InvalidPathException;
import java.nio.file.Paths;
import java.nio.file.StandardOpenOption;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.ConcurrentHashMap;
import java.util.regex.Pattern;

/** Notes the use of files, processes and reflection. The JDK's methods that `JdkClass` lists call it. */
public final class Accesses {
    private static final String ROOT = System.getenv("CTSEL_ROOT");
    private static final Pattern JDK = Pattern.compile("(java|javax|jdk|sun|com\\.sun|ctsel)\\..*");
    /** These methods read a class file to load it where the agent sees it, or for its declarations alone. */
    private static final Pattern CLASS_READERS = Pattern.compile(String.join("|",
        "(jdk\\.internal\\.loader\\.\\w+|java\\.net\\.URLClassLoader)\\.defineClass",
        "(org\\.springframework\\.core\\.type|net\\.bytebuddy)\\..*"));
    /** These start processes whose inputs are known: the tests' JVMs, the compiler, and a check that Maven is alive. */
    private static final Pattern KNOWN_STARTERS = Pattern.compile(
        "org\\.(apache\\.maven\\.(plugin\\.surefire|surefire\\.booter\\.PpidChecker)|codehaus\\.plexus\\.compiler).*");
    /** The compiler goes through its paths for classes, and Maven gives it the working folder among them. */
    private static final Pattern COMPILER_SEARCH = Pattern.compile("com\\.sun\\.tools\\.javac\\.file\\..*");
    /** The files that this JVM has written. Outside the project, only these matter. */
    private static final Set<String> WRITTEN = ConcurrentHashMap.newKeySet();

    /** Loads what the notes need, before the JDK starts to call them. */
    static void prepare() {
        Calls.stack();
        Lasting.isOwn("");
        Node.numbered(Node.RUNNER);
    }

    public static void read(Object file) {
        noteFile("read", file);
    }

    public static void listed(Object folder) {
        noteFile("listed", folder);
    }

    public static void sought(Object path) {
        noteFile("sought", path);
    }

    public static void wrote(Object file) {
        noteFile("wrote", file);
    }

    public static void opened(Object file, Object options) {
        Set<?> chosen = (Set<?>) options;
        boolean writes = chosen.contains(StandardOpenOption.WRITE) || chosen.contains(StandardOpenOption.APPEND);
        if (writes) {
            wrote(file);
        }
        if (!writes || chosen.contains(StandardOpenOption.READ)) {
            read(file);
        }
    }

    /** ctsel's watcher of system calls books a child under the label of the thread that starts it. */
    public static void started() {
        boolean isKnown = isCalledBy(KNOWN_STARTERS);
        // A JVM that reports nothing is itself such a child, and its own children stay under its label.
        String label = Agent.isReporting() ? UUID.randomUUID().toString() : "";
        labelThread(Calls.stack(), isKnown ? "" : label);
        if (!isKnown) {
            note("process", label, "project");
        }
    }

    private static void labelThread(Calls.Stack stack, String label) {
        if (stack.hasLabel || !label.isEmpty()) {
            boolean wasInAgent = stack.isInAgent;
            stack.isInAgent = true;
            new File("/.ctsel-mark/thread/" + (label.isEmpty() ? "ignore" : label)).exists();
            stack.isInAgent = wasInAgent;
            stack.hasLabel = !label.isEmpty();
        }
    }

    /** A class loads native code, which reads files out of the agent's sight. */
    public static void linked(Object type) {
        boolean isOfJdk = type == null || JDK.matcher(((Class<?>) type).getName()).matches();
        if (!Agent.IS_BUILD && !isOfJdk) {
            note("native_code", "", "initialiser");
        }
    }

    /** A class, or its name, is looked at through reflection. */
    public static void reflected(Object type) {
        String name = type instanceof Class ? ((Class<?>) type).getName() : (String) type;
        if (name != null && Lasting.isOwn(name)) {
            note("class", name.replace('.', '/'), "project");
        }
    }

    /** A class cannot be traced. */
    public static void missed() {
        Calls.use(Calls.stack(), Node.of("untraced", "", "initialiser").number);
    }

    private static void note(String kind, String name, String by) {
        Calls.Stack stack = Calls.stack();
        if (!stack.isInAgent) {
            Calls.use(stack, Node.of(kind, name, by).number);
        }
    }

    private static void noteFile(String kind, Object file) {
        Calls.Stack stack = Calls.stack();
        if (stack.isInAgent || file == null || ROOT == null) {
            return;
        }
        labelThread(stack, "");
        stack.isInAgent = true;
        try {
            String path = Paths.get(file.toString()).toAbsolutePath().normalize().toString();
            Node node = nodeOf(kind, path, stack);
            if (node != null) {
                Calls.use(stack, node.number);
            }
        } catch (InvalidPathException noFile) {
            // No file can have such a name.
        } finally {
            stack.isInAgent = false;
        }
    }

    /** Null if the access is no input. */
    private static Node nodeOf(String kind, String path, Calls.Stack stack) {
        if (kind.equals("wrote")) {
            WRITTEN.add(path);
            return Node.of(kind, path, "project");
        }
        if (!path.startsWith(ROOT) && !WRITTEN.contains(path)) {
            return null;
        }
        if (Agent.IS_BUILD) {
            boolean isInput = kind.equals("read") || !isCalledBy(COMPILER_SEARCH);
            return isInput ? Node.of(kind, path, "project") : null;
        }
        if (!path.endsWith(".class")) {
            return Node.of(kind, path, askedBy(path));
        }
        boolean isInput = kind.equals("read") ? !isCalledBy(CLASS_READERS) : stack.depth > 0 && !new File(path).exists();
        return isInput ? Node.of(kind, path, "project") : null;
    }

    private static boolean isCalledBy(Pattern methods) {
        for (StackTraceElement frame : new Throwable().getStackTrace()) {
            if (methods.matcher(frame.getClassName() + "." + frame.getMethodName()).matches()) {
                return true;
            }
        }
        return false;
    }

    /** What lies between the project's code and the access, and so may keep the result for later tests. */
    private static String askedBy(String path) {
        // The JDK keeps the services that it has found for itself.
        String by = path.contains("META-INF") ? "library" : "project";
        for (StackTraceElement frame : new Throwable().getStackTrace()) {
            String type = frame.getClassName();
            if (Lasting.isOwn(type)) {
                break;
            }
            if (frame.getMethodName().equals("<clinit>")) {
                return "initialiser";
            }
            if (!JDK.matcher(type).matches()) {
                by = "library";
            }
        }
        return by;
    }
}
