package ctsel.trace;

import ctsel.json.Json;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/** One end of a call: a method of the project, or something that a method uses, such as a file. */
public final class Node {
    private static final List<Node> ALL = new ArrayList<>();
    private static final Map<String, Node> BY_KEY = new HashMap<>();
    /** The caller of what no method of the project calls. */
    static final int RUNNER = of("runner", "", "project").number;
    /** A second caller of all that happens on other threads than that of the tests. */
    static final int OTHER_THREAD = of("other_thread", "", "project").number;
    private static int reported;

    public final int number;
    /** For a method, its class, a dot, its name and its signature. */
    final String name;
    private final String kind;
    private final String by;
    /** For a method, the names of the static fields in its code. */
    public final Set<String> staticFields = Collections.newSetFromMap(new ConcurrentHashMap<>());
    volatile boolean isTestCode;

    private Node(String kind, String name, String by) {
        this.number = ALL.size();
        this.kind = kind;
        this.name = name;
        this.by = by;
    }

    /** The words for `kind` and `by` are those of `trace.rs`. */
    static synchronized Node of(String kind, String name, String by) {
        String key = kind + " " + by + " " + name;
        Node node = BY_KEY.get(key);
        if (node == null) {
            node = new Node(kind, name, by);
            BY_KEY.put(key, node);
            ALL.add(node);
        }
        return node;
    }

    public static Node method(String name, boolean isTestCode) {
        Node method = of("method", name, "project");
        method.isTestCode = isTestCode;
        return method;
    }

    static synchronized Node numbered(int number) {
        return ALL.get(number);
    }

    /** The nodes that were made since the last call, as JSON, in the order of their numbers. */
    static synchronized List<String> takeNew() {
        List<String> nodes = new ArrayList<>();
        for (; reported < ALL.size(); reported++) {
            Node node = ALL.get(reported);
            nodes.add(Json.object("kind", Json.quoted(node.kind), "name", Json.quoted(node.name), "by", Json.quoted(node.by)));
        }
        return nodes;
    }

    boolean isMethod() {
        return kind.equals("method");
    }

    /** The class of a method. */
    String owner() {
        return name.substring(0, name.indexOf('.'));
    }
}
