package ctsel.rewrite;

import java.util.HashSet;
import java.util.Set;
import org.objectweb.asm.ClassReader;
import org.objectweb.asm.Opcodes;

/** Reads class files at a lower level than ASM's visitors. */
public final class ClassFile {
    /** The place of the version's low byte. */
    private static final int MAJOR_VERSION = 7;
    private static final int CLASS_TAG = 7;

    /** ASM refuses a class that is newer than itself by its version alone, and the JDK's classes often are. */
    static ClassReader reader(byte[] bytes) {
        byte[] older = bytes.clone();
        older[MAJOR_VERSION] = (byte) Math.min(bytes[MAJOR_VERSION], Opcodes.V11);
        return new ClassReader(older);
    }

    /** Gives a class that was read by {@link #reader} its version back. */
    static byte[] withVersionOf(byte[] original, byte[] rewritten) {
        rewritten[MAJOR_VERSION] = original[MAJOR_VERSION];
        return rewritten;
    }

    /** The classes in the constant pool. The compiler also puts those there whose constants it has inlined. */
    public static Set<String> namedClasses(ClassReader reader) {
        Set<String> classes = new HashSet<>();
        char[] buffer = new char[reader.getMaxStringLength()];
        for (int item = 1; item < reader.getItemCount(); item++) {
            int start = reader.getItem(item);
            if (start > 0 && reader.readByte(start - 1) == CLASS_TAG) {
                String name = reader.readUTF8(start, buffer);
                if (!name.startsWith("[")) {
                    classes.add(name);
                }
            }
        }
        return classes;
    }
}
