package ctsel.trace;

import java.lang.annotation.Annotation;
import java.lang.ref.WeakReference;
import java.lang.reflect.Array;
import java.lang.reflect.Field;
import java.lang.reflect.Modifier;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;

/**
 * Watches the state that outlives a test: all that the project's static fields hold, its objects that a framework
 * has made, and the system properties.
 * Whatever a cache is made of, to fill it changes that state.
 */
public final class Lasting {
    private static final Set<String> OWN_CLASSES = ConcurrentHashMap.newKeySet();
    private static final Set<String> TEST_CLASSES = ConcurrentHashMap.newKeySet();
    /** The classes whose static fields are not watched yet, as they may not be initialised. */
    private static final Map<String, ClassLoader> WAITING = new ConcurrentHashMap<>();
    private static final Queue<Root> ROOTS = new ConcurrentLinkedQueue<>();
    private static volatile boolean areTestInstancesKept;
    private static int propertiesHash;

    /** A static field, or else an object. */
    private static final class Root {
        final Class<?> type;
        final Field field;
        final WeakReference<Object> object;
        Fingerprint last;

        Root(Field field, Object value) {
            this.type = field.getDeclaringClass();
            this.field = field;
            this.object = null;
            this.last = new Fingerprint(value);
        }

        Root(Object object) {
            this.type = object.getClass();
            this.field = null;
            this.object = new WeakReference<>(object);
            this.last = new Fingerprint(object);
        }

        String name() {
            return type.getName().replace('.', '/') + "." + (field == null ? "this" : field.getName());
        }

        boolean isGone() {
            return object != null && object.get() == null;
        }

        /** What cannot be read whole counts as changed by all that touch it. */
        boolean update() {
            if (!last.isWhole) {
                return true;
            }
            long before = last.hash;
            last = new Fingerprint(field == null ? object.get() : valueOf(field));
            return last.hash != before || !last.isWhole;
        }
    }

    /** A class of the project is being loaded. */
    public static void loading(String name, ClassLoader loader, boolean hasStaticVariables) {
        OWN_CLASSES.add(name);
        if (hasStaticVariables) {
            WAITING.put(name, loader);
        }
    }

    static boolean isOwn(String className) {
        return OWN_CLASSES.contains(className);
    }

    /** The hook names each class of tests, and says whether JUnit's default is one instance for all its tests. */
    public static void testing(String className, boolean isKeptByDefault) {
        TEST_CLASSES.add(className);
        areTestInstancesKept = isKeptByDefault;
    }

    /** Each static initialiser ends with this. What it has stored is no change. */
    public static void initialised(Class<?> type) {
        Calls.Stack stack = Calls.stack();
        boolean wasInAgent = stack.isInAgent;
        stack.isInAgent = true;
        WAITING.remove(type.getName());
        for (Field field : staticFieldsOf(type)) {
            ROOTS.add(new Root(field, valueOf(field)));
        }
        stack.isInAgent = wasInAgent;
    }

    /** Each constructor ends with this. A framework calls it directly, or through one factory method. */
    public static void constructed(Object object) {
        Calls.Stack stack = Calls.stack();
        if (stack.depth > 2 || stack.depth == 0 || stack.isInAgent) {
            return;
        }
        Node outermost = Node.numbered(stack.methods[0]);
        boolean isFromFactory = !outermost.isTestCode && !outermost.name.contains(".<");
        if (stack.depth == 1 || isFromFactory) {
            stack.isInAgent = true;
            if (mayOutliveTest(object.getClass())) {
                ROOTS.add(new Root(object));
            }
            stack.isInAgent = false;
        }
    }

    private static boolean mayOutliveTest(Class<?> type) {
        return !TEST_CLASSES.contains(type.getName()) || areTestInstancesKept || isPerClass(type, new HashSet<>());
    }

    /** JUnit finds `@TestInstance` on a class, its supertypes and its annotations. */
    private static boolean isPerClass(Class<?> type, Set<Class<?>> seen) {
        if (type == null || !seen.add(type)) {
            return false;
        }
        for (Annotation annotation : type.getDeclaredAnnotations()) {
            boolean isLifecycle = annotation.annotationType().getName().equals("org.junit.jupiter.api.TestInstance");
            if (isLifecycle ? annotation.toString().contains("PER_CLASS") : isPerClass(annotation.annotationType(), seen)) {
                return true;
            }
        }
        for (Class<?> implemented : type.getInterfaces()) {
            if (isPerClass(implemented, seen)) {
                return true;
            }
        }
        return isPerClass(type.getSuperclass(), seen);
    }

    /** The names of the roots that have changed in a span in which these methods ran. */
    static Set<String> changedBy(Set<Node> methods) {
        Set<String> changed = new HashSet<>();
        if (havePropertiesChanged()) {
            changed.add("java/lang/System.");
        }
        if (methods.isEmpty()) {
            return changed;
        }
        Set<String> fields = new HashSet<>();
        Set<String> classes = new HashSet<>();
        for (Node method : methods) {
            fields.addAll(method.staticFields);
            classes.add(method.owner().replace('/', '.'));
        }
        watchClassesWithoutInitialiser();
        ROOTS.removeIf(Root::isGone);

        boolean hasObjectChanged = false;
        List<Root> untouched = new ArrayList<>();
        for (Root root : ROOTS) {
            boolean isNamed = root.field != null && fields.contains(root.field.getName());
            boolean wasWhole = root.last.isWhole;
            // A class may set its own field through a handle.
            isNamed |= wasWhole && classes.contains(root.type.getName());
            if (!isNamed && Collections.disjoint(classes, root.last.ownClasses)) {
                untouched.add(root);
            } else if (root.update()) {
                changed.add(root.name());
                hasObjectChanged |= wasWhole && root.last.hasObjects;
            }
        }
        // The object may be held in other places too.
        for (Root root : untouched) {
            if (hasObjectChanged && root.last.isWhole && root.update()) {
                changed.add(root.name());
            }
        }
        return changed;
    }

    private static boolean havePropertiesChanged() {
        int before = propertiesHash;
        propertiesHash = 0;
        for (String name : System.getProperties().stringPropertyNames()) {
            if (!name.startsWith("ctsel.")) {
                propertiesHash += (name + "=" + System.getProperty(name)).hashCode();
            }
        }
        return propertiesHash != before;
    }

    /** Their fields started as null or zero. */
    private static void watchClassesWithoutInitialiser() {
        for (Map.Entry<String, ClassLoader> waiting : WAITING.entrySet()) {
            try {
                Class<?> type = Class.forName(waiting.getKey(), false, waiting.getValue());
                if (!Fields.isInitialised(type) || WAITING.remove(waiting.getKey()) == null) {
                    continue;
                }
                for (Field field : staticFieldsOf(type)) {
                    if (!Modifier.isFinal(field.getModifiers())) {
                        Object zero = Array.get(Array.newInstance(field.getType(), 1), 0);
                        ROOTS.add(new Root(field, zero));
                    }
                }
            } catch (LinkageError | ClassNotFoundException neverLoaded) {
                WAITING.remove(waiting.getKey());
            } catch (ReflectiveOperationException | RuntimeException unknownJvm) {
                Accesses.missed();
            }
        }
    }

    private static List<Field> staticFieldsOf(Class<?> type) {
        try {
            return Fields.declaredBy(type, true);
        } catch (LinkageError | RuntimeException unreadable) {
            Accesses.missed();
            return Collections.emptyList();
        }
    }

    private static Object valueOf(Field field) {
        try {
            return field.get(null);
        } catch (IllegalAccessException | LinkageError unreadable) {
            Accesses.missed();
            return null;
        }
    }
}
