package ctsel.trace;

import java.lang.ref.Reference;
import java.lang.reflect.Array;
import java.lang.reflect.Field;
import java.util.ArrayDeque;
import java.util.Arrays;
import java.util.Collections;
import java.util.Deque;
import java.util.HashSet;
import java.util.IdentityHashMap;
import java.util.Set;
import java.util.regex.Pattern;

/** A hash of all that can be reached from one value. It reads fields, and runs no code of the project. */
final class Fingerprint {
    /** The most values that are read for one fingerprint. */
    private static final int LIMIT = 200_000;
    private static final int PRIMITIVES_PER_VALUE = 16;
    private static final long MIXER = 0x9E3779B97F4A7C15L;
    private static final Pattern BOXES =
        Pattern.compile("java\\.lang\\.(String|Boolean|Character|Byte|Short|Integer|Long|Float|Double)");
    /** Classes that never change, or whose changes hold no result of the project's code, and their subclasses. */
    private static final Pattern CLOSED = Pattern.compile(String.join("|",
        "java\\.lang\\.(Class|ClassLoader|Module|Package|Thread|ThreadGroup|Throwable|ThreadLocal|ClassValue)",
        "java\\.lang\\.(reflect\\.AccessibleObject|invoke\\.\\w+|ref\\.ReferenceQueue)",
        "java\\.(time|math|security|nio\\.charset|util\\.logging|util\\.concurrent\\.locks)\\..*",
        "java\\.util\\.(Locale|Random|UUID|regex\\.Pattern|concurrent\\.AbstractExecutorService)",
        "java\\.(io\\.(File|PrintStream)|net\\.(URI|URL))|sun\\.nio\\.fs\\..*",
        "(org\\.slf4j|ch\\.qos\\.logback|org\\.apache\\.(log4j|logging|commons\\.logging)|org\\.jboss\\.logging)\\..*",
        "org\\.junit\\.(platform|jupiter\\.engine)\\..*"));

    private enum Shape { BOX, CLOSED, OPEN, OWN }

    private static final ClassValue<Shape> SHAPES = new ClassValue<Shape>() {
        @Override
        protected Shape computeValue(Class<?> type) {
            if (BOXES.matcher(type.getName()).matches()) {
                return Shape.BOX;
            }
            Shape inherited = type.getSuperclass() == null ? Shape.OPEN : get(type.getSuperclass());
            if (inherited == Shape.CLOSED || CLOSED.matcher(type.getName()).matches()) {
                return Shape.CLOSED;
            }
            return Lasting.isOwn(type.getName()) ? Shape.OWN : inherited;
        }
    };

    long hash;
    /** False if some of it could not be read, so that a change may not show. */
    boolean isWhole = true;
    /** The project's classes that have an instance in it, with their superclasses. */
    final Set<String> ownClasses = new HashSet<>();
    /** Whether it holds an object, which other values may hold too. */
    boolean hasObjects;
    private int values;

    Fingerprint(Object value) {
        Walk walk = new Walk();
        try {
            walk.add(value, true);
            while (!walk.waiting.isEmpty() && values < LIMIT) {
                walk.addParts(walk.waiting.remove());
            }
            isWhole &= walk.waiting.isEmpty();
        } catch (IllegalAccessException | RuntimeException | LinkageError unreadable) {
            isWhole = false;
        }
        hasObjects = !walk.seen.isEmpty();
    }

    private void mix(int part) {
        hash = (Long.rotateLeft(hash, 5) ^ part) * MIXER + 1;
    }

    private final class Walk {
        final Set<Object> seen = Collections.newSetFromMap(new IdentityHashMap<>());
        final Deque<Object> waiting = new ArrayDeque<>();

        void add(Object value, boolean isInOwnField) {
            values++;
            if (value == null) {
                mix(0);
                return;
            }
            Shape shape = SHAPES.get(value.getClass());
            mix(1);
            mix(shape == Shape.BOX ? value.hashCode() : System.identityHashCode(value));
            if (shape == Shape.CLOSED) {
                // These keep their values in threads and in classes.
                isWhole &= !(isInOwnField && (value instanceof ThreadLocal || value instanceof ClassValue));
            } else if (shape != Shape.BOX && seen.add(value)) {
                waiting.add(value);
            }
        }

        void addParts(Object object) throws IllegalAccessException {
            Class<?> type = object.getClass();
            boolean isOwn = SHAPES.get(type) == Shape.OWN;
            if (object instanceof Object[]) {
                for (Object element : (Object[]) object) {
                    add(element, false);
                }
            } else if (type.isArray()) {
                values += Array.getLength(object) / PRIMITIVES_PER_VALUE;
                mix(Arrays.deepHashCode(new Object[] {object}));
            } else if (object instanceof Reference && !isOwn) {
                add(((Reference<?>) object).get(), false);
                addFieldsBelowReference(object);
            } else {
                for (Field field : Fields.ofInstances(type)) {
                    add(field.get(object), isOwn);
                }
            }
            for (Class<?> own = type; SHAPES.get(own) == Shape.OWN; own = own.getSuperclass()) {
                ownClasses.add(own.getName());
            }
        }

        /** The entry of a weak map is a reference, with the value in a field. */
        private void addFieldsBelowReference(Object reference) throws IllegalAccessException {
            for (Field field : Fields.ofInstances(reference.getClass())) {
                if (!field.getDeclaringClass().getName().startsWith("java.lang.ref.")) {
                    add(field.get(reference), false);
                }
            }
        }
    }
}
