package ctsel;

import java.io.FileOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.lang.instrument.ClassFileTransformer;
import java.lang.instrument.Instrumentation;
import java.nio.charset.StandardCharsets;
import java.security.ProtectionDomain;
import java.util.Properties;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.objectweb.asm.ClassReader;
import org.objectweb.asm.ClassVisitor;
import org.objectweb.asm.ClassWriter;
import org.objectweb.asm.MethodVisitor;
import org.objectweb.asm.Opcodes;

/** An agent that logs which test reads or sets which system property, and what it passes to a getter or a setter. */
public final class Watch extends Properties implements ClassFileTransformer {
    /** The properties of Java, of the build and of ctsel, which are no parameters of the project. */
    private static final String PLATFORM =
        "(java|javax|jdk|sun|os|user|file|line|path|junit|surefire|maven|org\\.junit|ctsel)\\..*";
    private static final String NOTE_SIGNATURE = "(Ljava/lang/String;Ljava/lang/String;)V";
    private static final Set<String> LOGGED = ConcurrentHashMap.newKeySet();
    private static final Watch PROPERTIES = new Watch();

    public static void premain(String ignored, Instrumentation instrumentation) {
        PROPERTIES.putAll(System.getProperties());
        System.setProperties(PROPERTIES);
        instrumentation.addTransformer(PROPERTIES);
    }

    /** The hook names the test in a property. Maven's own JVM has none, and logs nothing. */
    public static void note(String name, String verb) {
        Object test = PROPERTIES.get("ctsel.test");
        if (test == null || name == null || name.matches(PLATFORM)) {
            return;
        }
        // A class is initialised once, for all tests.
        if (verb.equals("get") && isInitialisingClass()) {
            test = "*";
        }

        String line = verb + "\t" + test + "\t" + name + "\n";
        if (LOGGED.add(line)) {
            append(line);
        }
    }

    private static boolean isInitialisingClass() {
        for (StackTraceElement frame : new Throwable().getStackTrace()) {
            if (frame.getMethodName().equals("<clinit>")) {
                return true;
            }
        }
        return false;
    }

    private static void append(String line) {
        try (OutputStream log = new FileOutputStream(System.getenv("CTSEL_CONFIG_LOG"), true)) {
            log.write(line.getBytes(StandardCharsets.UTF_8));
        } catch (IOException error) {
            throw new UncheckedIOException(error);
        }
    }

    @Override
    public String getProperty(String name) {
        note(name, "get");
        return super.getProperty(name);
    }

    @Override
    public Object setProperty(String name, String value) {
        note(name, "set");
        return super.setProperty(name, value);
    }

    /** Whether a variable's list of `Class#method` has an item that starts so. A space marks an item's end. */
    private static boolean isListed(String variable, String start) {
        String list = " " + System.getenv(variable) + " ";
        return list.contains(" " + start);
    }

    /** `get` or `set` if the user named a method that starts so, and otherwise null. */
    private static String verbOf(String start) {
        if (isListed("CTSEL_CONFIG_GETTERS", start)) {
            return "get";
        }
        if (isListed("CTSEL_CONFIG_SETTERS", start)) {
            return "set";
        }
        return null;
    }

    @Override
    public byte[] transform(ClassLoader loader, String type, Class<?> old, ProtectionDomain domain, byte[] bytes) {
        String owner = String.valueOf(type).replace('/', '.') + "#";
        if (verbOf(owner) == null) {
            return null;
        }
        ClassWriter writer = new ClassWriter(ClassWriter.COMPUTE_MAXS);
        new ClassReader(bytes).accept(new NotingClass(owner, writer), 0);
        return writer.toByteArray();
    }

    /** Starts each getter and setter of a class with a call of {@link #note} for its first argument. */
    private static final class NotingClass extends ClassVisitor {
        private final String owner;

        NotingClass(String owner, ClassVisitor next) {
            super(Opcodes.ASM7, next);
            this.owner = owner;
        }

        @Override
        public MethodVisitor visitMethod(int access, String name, String signature, String generic, String[] thrown) {
            MethodVisitor method = super.visitMethod(access, name, signature, generic, thrown);
            String verb = verbOf(owner + name + " ");
            if (verb == null || !signature.startsWith("(Ljava/lang/String;")) {
                return method;
            }

            boolean isStatic = (access & Opcodes.ACC_STATIC) != 0;
            int firstArgument = isStatic ? 0 : 1;
            return new MethodVisitor(Opcodes.ASM7, method) {
                @Override
                public void visitCode() {
                    super.visitCode();
                    visitVarInsn(Opcodes.ALOAD, firstArgument);
                    visitLdcInsn(verb);
                    visitMethodInsn(Opcodes.INVOKESTATIC, "ctsel/Watch", "note", NOTE_SIGNATURE, false);
                }
            };
        }
    }
}
