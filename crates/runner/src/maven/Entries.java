package ctsel;

import java.lang.instrument.ClassFileTransformer;
import java.lang.instrument.Instrumentation;
import java.nio.charset.StandardCharsets;
import java.security.CodeSource;
import java.security.ProtectionDomain;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.objectweb.asm.ClassReader;
import org.objectweb.asm.ClassVisitor;
import org.objectweb.asm.ClassWriter;
import org.objectweb.asm.MethodVisitor;
import org.objectweb.asm.Opcodes;

/** An agent that notes which of the project's methods are entered. JaCoCo sees nothing of one that throws early. */
public final class Entries implements ClassFileTransformer {
    private static final Set<String> ENTERED = ConcurrentHashMap.newKeySet();

    public static void premain(String ignored, Instrumentation instrumentation) {
        instrumentation.addTransformer(new Entries());
    }

    public static void note(String method) {
        // A look-up takes no lock, and nearly every call is for a method that is there already.
        if (!ENTERED.contains(method)) {
            ENTERED.add(method);
        }
    }

    /** The methods since the last call, one a line: its class, a tab, its name and its signature. */
    public static byte[] take() {
        StringBuilder lines = new StringBuilder();
        for (String method : ENTERED) {
            ENTERED.remove(method);
            lines.append(method).append('\n');
        }
        return lines.toString().getBytes(StandardCharsets.UTF_8);
    }

    /** Whether a class is the project's own, and can reach this one through its loader. */
    private static boolean isOwn(ClassLoader loader, ProtectionDomain domain) {
        CodeSource source = domain == null ? null : domain.getCodeSource();
        if (source == null || !String.valueOf(source.getLocation()).endsWith("/target/classes/")) {
            return false;
        }
        try {
            return Class.forName(Entries.class.getName(), false, loader) == Entries.class;
        } catch (ClassNotFoundException isolated) {
            return false;
        }
    }

    @Override
    public byte[] transform(ClassLoader loader, String type, Class<?> old, ProtectionDomain domain, byte[] bytes) {
        if (!isOwn(loader, domain)) {
            return null;
        }
        ClassWriter writer = new ClassWriter(ClassWriter.COMPUTE_MAXS);
        new ClassReader(bytes).accept(new NotingClass(type, writer), 0);
        return writer.toByteArray();
    }

    /** Starts each method of a class with a call of {@link #note}. */
    private static final class NotingClass extends ClassVisitor {
        private final String type;

        NotingClass(String type, ClassVisitor next) {
            super(Opcodes.ASM9, next);
            this.type = type;
        }

        @Override
        public MethodVisitor visitMethod(int access, String name, String signature, String generic, String[] thrown) {
            MethodVisitor method = super.visitMethod(access, name, signature, generic, thrown);
            return new MethodVisitor(Opcodes.ASM9, method) {
                @Override
                public void visitCode() {
                    super.visitCode();
                    visitLdcInsn(type + "\t" + name + signature);
                    visitMethodInsn(Opcodes.INVOKESTATIC, "ctsel/Entries", "note", "(Ljava/lang/String;)V", false);
                }
            };
        }
    }
}
