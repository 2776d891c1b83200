package ctsel;

import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.junit.platform.engine.FilterResult;
import org.junit.platform.engine.TestDescriptor;
import org.junit.platform.launcher.PostDiscoveryFilter;

/** Lists the tests that Surefire would run, lets only the chosen ones run, and puts their classes in order. */
public final class Chooser implements PostDiscoveryFilter {
    private static final String CHOICE = System.getenv("CTSEL_CHOICE");
    private static final boolean IS_EXACT = Boolean.parseBoolean(System.getenv("CTSEL_EXACT_ORDER"));
    private static final String CLASS_ORDERER = "junit.jupiter.testclass.order.default";

    /** The root of the tree that JUnit is going through. */
    private TestDescriptor engine;
    /** The chosen tests in that tree, each with its position. Null if none is kept out. */
    private Map<String, Integer> positions;

    @Override
    public FilterResult apply(TestDescriptor node) {
        if (!Shared.RUNNING.isEmpty()) {
            return FilterResult.includedIf(true);
        }
        TestDescriptor root = rootOf(node);
        if (root != engine) {
            engine = root;
            choose();
        }
        String test = Shared.testOf(node.getSource());
        return FilterResult.includedIf(test == null || positions == null || positions.containsKey(test));
    }

    private static TestDescriptor rootOf(TestDescriptor node) {
        return node.getParent().map(Chooser::rootOf).orElse(node);
    }

    private void choose() {
        Map<String, String> tests = new LinkedHashMap<>();
        findTests(engine, tests);
        positions = null;
        // All classes come again in one tree, so one question will do.
        if (Surefire.isScanningInFork()) {
            return;
        }

        if (CHOICE.equals("ask")) {
            positions = Question.ask(new ArrayList<>(tests.values()));
            if (IS_EXACT || !isClassOrderDeclared()) {
                sortChildren(engine);
            }
        } else if (CHOICE.equals("nothing")) {
            positions = Collections.emptyMap();
        }
        tests.forEach((id, test) -> Log.listed(id, test, positions == null || positions.containsKey(test)));
    }

    /** Adds the id and the name of each test at or below a node, unless Surefire leaves it out. */
    private static void findTests(TestDescriptor node, Map<String, String> tests) {
        String test = Shared.testOf(node.getSource());
        if (test == null) {
            node.getChildren().forEach(child -> findTests(child, tests));
        } else if (passesSurefire(node)) {
            tests.put(node.getUniqueId().toString(), test);
        } else {
            Log.deselected(test);
        }
    }

    /** Surefire's groups and its patterns for methods are filters of its request. */
    private static boolean passesSurefire(TestDescriptor node) {
        return Shared.request == null
            || Shared.request.getPostDiscoveryFilters().stream().allMatch(filter -> filter.apply(node).included());
    }

    /** True also where that cannot be told. */
    private static boolean isClassOrderDeclared() {
        return Shared.request == null
            || Shared.request.getConfigurationParameters().get(CLASS_ORDERER).isPresent()
            || !Surefire.hasDefaultRunOrder();
    }

    /** Orders the nodes below this one by their first chosen test. For an exact order, it goes on inside them. */
    private void sortChildren(TestDescriptor node) {
        List<TestDescriptor> children = new ArrayList<>(node.getChildren());
        Map<TestDescriptor, Integer> firsts = new HashMap<>();
        children.forEach(child -> firsts.put(child, firstPosition(child)));
        children.sort(Comparator.comparing(firsts::get));
        for (TestDescriptor child : children) {
            node.removeChild(child);
            node.addChild(child);
            if (IS_EXACT) {
                sortChildren(child);
            }
        }
    }

    private int firstPosition(TestDescriptor node) {
        int first = positions.getOrDefault(Shared.testOf(node.getSource()), Integer.MAX_VALUE);
        for (TestDescriptor child : node.getChildren()) {
            first = Math.min(first, firstPosition(child));
        }
        return first;
    }
}
