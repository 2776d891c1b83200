package ctsel.tools;

import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.objectweb.asm.Handle;
import org.objectweb.asm.Type;
import org.objectweb.asm.tree.AnnotationNode;

/** The classes, apart from the JDK's, and the names of files that a part of a class file holds. */
final class Names {
    private static final Pattern CLASS_IN_SIGNATURE = Pattern.compile("(?<![\\w/$])[BCDFIJSZ]*L([^;<:]+)[;<]");
    private static final Pattern FILE_NAME = Pattern.compile("(?:.*[/:])?([\\w.-]+\\.\\w+)");
    private static final int LONGEST_PATH = 300;

    final Set<String> classes = new TreeSet<>();
    final Set<String> files = new TreeSet<>();

    /** Takes an internal name, which may be that of an array, or null. */
    void addClass(String name) {
        if (name == null || name.startsWith("java/")) {
            return;
        }
        if (name.startsWith("[")) {
            addSignature(name);
        } else {
            classes.add(name);
        }
    }

    /** Takes a descriptor or a generic signature, or null. */
    void addSignature(String signature) {
        if (signature != null) {
            Matcher found = CLASS_IN_SIGNATURE.matcher(signature);
            while (found.find()) {
                addClass(found.group(1));
            }
        }
    }

    /** Takes a constant, an annotation, a value in one, a list or an array of any of these, or null. */
    void addValue(Object value) {
        if (value instanceof Type) {
            addSignature(((Type) value).getDescriptor());
        } else if (value instanceof Handle) {
            addClass(((Handle) value).getOwner());
        } else if (value instanceof AnnotationNode) {
            addSignature(((AnnotationNode) value).desc);
            addValue(((AnnotationNode) value).values);
        } else if (value instanceof String[]) {
            // The type and the name of an enum's constant.
            addSignature(((String[]) value)[0]);
        } else if (value instanceof Object[]) {
            for (Object element : (Object[]) value) {
                addValue(element);
            }
        } else if (value instanceof List) {
            ((List<?>) value).forEach(this::addValue);
        } else if (value instanceof String && ((String) value).length() < LONGEST_PATH) {
            Matcher file = FILE_NAME.matcher((String) value);
            if (file.matches()) {
                files.add(file.group(1));
            }
        }
    }
}
