package ctsel.rewrite;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.objectweb.asm.ClassVisitor;
import org.objectweb.asm.MethodVisitor;
import org.objectweb.asm.Opcodes;

/** Makes the JDK's methods that reach files, processes and declarations start with a call of `Accesses`. */
final class JdkClass extends ClassVisitor {
    /** Stands for the classes behind `java.nio.file`, which differ between systems. */
    private static final String PROVIDER = "FileSystemProvider";
    private static final String PATH = "(Ljava/nio/file/Path;";
    private static final String FILE = "(Ljava/io/File;";
    private static final String TEXT = "(Ljava/lang/String;";

    private static final List<Watch> WATCHES = Arrays.asList(
        new Watch("java/io/FileInputStream", "open", TEXT, "read", 1),
        new Watch("java/io/FileOutputStream", "open", TEXT, "wrote", 1),
        new Watch("java/io/RandomAccessFile", "open", TEXT, "read", 1),
        new Watch("java/util/zip/ZipFile", "<init>", FILE, "read", 1),
        new Watch("java/io/File", "length", "(", "read", 0),
        new Watch("java/io/File", "exists isFile isDirectory canRead canWrite canExecute lastModified", "(", "sought", 0),
        new Watch("java/io/File", "list listFiles", "(", "listed", 0),
        new Watch("java/io/File", "renameTo", FILE, "wrote", 1),
        new Watch("java/nio/file/Files", "size", PATH, "read", 0),
        new Watch(PROVIDER, "newByteChannel newFileChannel newAsynchronousFileChannel", PATH, "opened", 1, 2),
        new Watch(PROVIDER, "copy move", PATH, "read", 1),
        new Watch(PROVIDER, "copy move", PATH, "wrote", 2),
        new Watch(PROVIDER, "newDirectoryStream", PATH, "listed", 1),
        new Watch(PROVIDER, "checkAccess exists isDirectory isRegularFile isReadable isWritable isExecutable", PATH, "sought", 1),
        new Watch(PROVIDER, "readAttributes readAttributesIfExists readSymbolicLink getFileAttributeView", PATH, "sought", 1),
        new Watch("java/lang/ProcessImpl", "<init>", "(", "started"),
        new Watch("java/lang/UNIXProcess", "<init>", "(", "started"),
        new Watch("java/lang/Runtime", "load0 loadLibrary0", "(Ljava/lang/Class;", "linked", 1),
        new Watch("java/lang/Class", "forName", TEXT, "reflected", 0),
        new Watch("java/lang/Class", "reflectionData annotationData getEnumConstantsShared enumConstantDirectory", "(", "reflected", 0));

    /** Some methods of a class, and the method of `Accesses` that gets some of their local variables. */
    private static final class Watch {
        final String type;
        final List<String> methods;
        final String signatureStart;
        final String note;
        /** Variable 0 is `this`, or the first argument of a static method. */
        final int[] variables;

        Watch(String type, String methods, String signatureStart, String note, int... variables) {
            this.type = type;
            this.methods = Arrays.asList(methods.split(" "));
            this.signatureStart = signatureStart;
            this.note = note;
            this.variables = variables;
        }

        boolean isFor(String name) {
            return name.equals(type) || type.equals(PROVIDER) && name.startsWith("sun/nio/fs/") && name.endsWith(PROVIDER);
        }

        void addCallTo(MethodVisitor method) {
            StringBuilder signature = new StringBuilder("(");
            for (int variable : variables) {
                method.visitVarInsn(Opcodes.ALOAD, variable);
                signature.append("Ljava/lang/Object;");
            }
            method.visitMethodInsn(Opcodes.INVOKESTATIC, "ctsel/trace/Accesses", note, signature + ")V", false);
        }
    }

    private final String type;

    JdkClass(String type, ClassVisitor next) {
        super(Opcodes.ASM9, next);
        this.type = type;
    }

    static boolean isWatched(String type) {
        for (Watch watch : WATCHES) {
            if (watch.isFor(type)) {
                return true;
            }
        }
        return false;
    }

    @Override
    public MethodVisitor visitMethod(int access, String name, String signature, String generic, String[] thrown) {
        MethodVisitor method = super.visitMethod(access, name, signature, generic, thrown);
        List<Watch> watches = new ArrayList<>();
        for (Watch watch : WATCHES) {
            if (watch.isFor(type) && watch.methods.contains(name) && signature.startsWith(watch.signatureStart)) {
                watches.add(watch);
            }
        }
        if (watches.isEmpty()) {
            return method;
        }
        return new MethodVisitor(Opcodes.ASM9, method) {
            @Override
            public void visitCode() {
                super.visitCode();
                for (Watch watch : watches) {
                    watch.addCallTo(method);
                }
            }
        };
    }
}
