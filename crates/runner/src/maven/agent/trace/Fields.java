package ctsel.trace;

import java.lang.instrument.Instrumentation;
import java.lang.reflect.Field;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** Makes the fields of any class readable, for the agent alone. */
final class Fields {
    private static final boolean HAS_MODULES = !System.getProperty("java.version").startsWith("1.");
    /** A map of the JDK makes these views when it is first read. */
    private static final List<String> VIEWS = Arrays.asList("keySet", "entrySet", "values");
    static Instrumentation instrumentation;

    private static final ClassValue<List<Field>> OF_INSTANCES = new ClassValue<List<Field>>() {
        @Override
        protected List<Field> computeValue(Class<?> type) {
            List<Field> fields = declaredBy(type, false);
            if (type.getClassLoader() == null && Map.class.isAssignableFrom(type)) {
                fields.removeIf(field -> VIEWS.contains(field.getName()));
            }
            if (type.getSuperclass() != null) {
                fields.addAll(get(type.getSuperclass()));
            }
            return fields;
        }
    };

    static List<Field> ofInstances(Class<?> type) {
        return OF_INSTANCES.get(type);
    }

    static List<Field> declaredBy(Class<?> type, boolean isStatic) {
        open(type);
        List<Field> fields = new ArrayList<>();
        for (Field field : type.getDeclaredFields()) {
            if (Modifier.isStatic(field.getModifiers()) == isStatic && !field.getName().startsWith("$jacoco")) {
                field.setAccessible(true);
                fields.add(field);
            }
        }
        return fields;
    }

    /** To read a static field of any other class would run its initialisers. */
    static boolean isInitialised(Class<?> type) throws ReflectiveOperationException {
        Class<?> unsafe = Class.forName(HAS_MODULES ? "jdk.internal.misc.Unsafe" : "sun.misc.Unsafe");
        open(unsafe);
        Method isPending = unsafe.getMethod("shouldBeInitialized", Class.class);
        return !(Boolean) isPending.invoke(unsafe.getMethod("getUnsafe").invoke(null), type);
    }

    private static void open(Class<?> type) {
        if (!HAS_MODULES) {
            return;
        }
        Module agent = Fields.class.getModule();
        if (!type.getModule().isOpen(type.getPackageName(), agent)) {
            Map<String, Set<Module>> opens = Collections.singletonMap(type.getPackageName(), Collections.singleton(agent));
            instrumentation.redefineModule(
                type.getModule(), Collections.emptySet(), opens, opens, Collections.emptySet(), Collections.emptyMap());
        }
    }
}
