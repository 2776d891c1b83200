package ctsel.rewrite;

import ctsel.trace.Accesses;
import ctsel.trace.Agent;
import ctsel.trace.Calls;
import ctsel.trace.Jars;
import ctsel.trace.Lasting;
import java.io.File;
import java.io.IOException;
import java.lang.instrument.ClassFileTransformer;
import java.lang.instrument.Instrumentation;
import java.lang.instrument.UnmodifiableClassException;
import java.net.URISyntaxException;
import java.net.URL;
import java.security.CodeSource;
import java.security.ProtectionDomain;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.zip.ZipEntry;
import java.util.zip.ZipFile;
import org.objectweb.asm.ClassReader;
import org.objectweb.asm.ClassWriter;

/** Sees each class as it loads. The project's and some of the JDK's get calls of the package `trace`. */
public final class Rewriter implements ClassFileTransformer {
    private final Map<File, Boolean> offersServices = new ConcurrentHashMap<>();

    public static void install(Instrumentation instrumentation) throws UnmodifiableClassException {
        List<Class<?>> loaded = new ArrayList<>();
        for (Class<?> type : instrumentation.getAllLoadedClasses()) {
            if (JdkClass.isWatched(type.getName().replace('.', '/'))) {
                loaded.add(type);
            }
        }
        instrumentation.addTransformer(new Rewriter(), true);
        instrumentation.retransformClasses(loaded.toArray(new Class<?>[0]));
    }

    @Override
    public byte[] transform(ClassLoader loader, String type, Class<?> old, ProtectionDomain domain, byte[] bytes) {
        if (type == null || loader == null && !JdkClass.isWatched(type)) {
            return null;
        }
        Calls.Stack stack = Calls.stack();
        boolean wasInAgent = stack.isInAgent;
        stack.isInAgent = true;
        try {
            return loader == null ? rewriteJdkClass(type, bytes) : rewrite(loader, type, old == null, domain, bytes);
        } catch (ClassNotFoundException | RuntimeException | LinkageError cannotRewrite) {
            Accesses.missed();
            return null;
        } finally {
            stack.isInAgent = wasInAgent;
        }
    }

    private static byte[] rewriteJdkClass(String type, byte[] bytes) {
        ClassReader reader = ClassFile.reader(bytes);
        ClassWriter writer = new ClassWriter(reader, ClassWriter.COMPUTE_MAXS);
        reader.accept(new JdkClass(type, writer), 0);
        return ClassFile.withVersionOf(bytes, writer.toByteArray());
    }

    private byte[] rewrite(ClassLoader loader, String type, boolean isNew, ProtectionDomain domain, byte[] bytes)
        throws ClassNotFoundException {
        CodeSource source = domain == null ? null : domain.getCodeSource();
        URL location = source == null ? null : source.getLocation();
        if (location == null || !location.getProtocol().equals("file")) {
            return null;
        }
        String path = location.getPath();
        if (path.endsWith(".jar")) {
            noteLibraryClass(location, type, bytes);
            return null;
        }
        boolean isTestCode = path.endsWith("/target/test-classes/");
        if (!isTestCode && !path.endsWith("/target/classes/")) {
            return null;
        }
        // A loader may hide the agent from its classes.
        Class.forName(Calls.class.getName(), false, loader);
        ClassReader reader = new ClassReader(bytes);
        ClassWriter writer = new ClassWriter(reader, ClassWriter.COMPUTE_MAXS);
        OwnClass own = new OwnClass(isTestCode, writer);
        reader.accept(own, 0);
        // A library of mocks has classes rewritten once more.
        if (isNew) {
            Lasting.loading(type.replace('/', '.'), loader, own.hasStaticVariables);
        }
        return writer.toByteArray();
    }

    private void noteLibraryClass(URL location, String type, byte[] bytes) {
        if (Agent.IS_BUILD || type.startsWith("org/jacoco/agent/")) {
            return;
        }
        File jar = fileAt(location);
        Set<String> named = new HashSet<>();
        for (String name : ClassFile.namedClasses(ClassFile.reader(bytes))) {
            if (!name.startsWith("java/")) {
                named.add(packageOf(name));
            }
        }
        Jars.loaded(jar.getPath(), packageOf(type), named, Jars.isRunnerLoading() || offersServices(jar));
    }

    private static File fileAt(URL location) {
        try {
            return new File(location.toURI());
        } catch (URISyntaxException | IllegalArgumentException unescaped) {
            return new File(location.getPath());
        }
    }

    private static String packageOf(String type) {
        return type.substring(0, Math.max(0, type.lastIndexOf('/')));
    }

    /** The classes of such a jar are found by `ServiceLoader`, and named by no code. */
    private boolean offersServices(File jar) {
        Boolean known = offersServices.get(jar);
        if (known != null) {
            return known;
        }
        boolean offers = false;
        try (ZipFile zip = new ZipFile(jar)) {
            for (ZipEntry entry : Collections.list(zip.entries())) {
                offers |= entry.getName().startsWith("META-INF/services/") && !entry.isDirectory();
            }
        } catch (IOException unreadable) {
            offers = true;
        }
        offersServices.put(jar, offers);
        return offers;
    }
}
