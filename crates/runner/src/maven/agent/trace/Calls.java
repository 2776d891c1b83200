package ctsel.trace;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/** Which method of the project calls which, directly or through a library. A call is the numbers of two nodes. */
public final class Calls {
    private static final int RECENT_BITS = 12;
    private static final long SPREADER = 0x9E3779B97F4A7C15L;
    private static final Set<Long> CALLS = ConcurrentHashMap.newKeySet();
    /** Some of the calls, by hash. Nearly every call is a repeat, and ends here. */
    private static final long[] RECENT = new long[1 << RECENT_BITS];
    private static final ThreadLocal<Stack> STACKS = ThreadLocal.withInitial(Stack::new);
    private static Stack ofTests = STACKS.get();

    /**
     * The project's methods that a thread is in. One that throws stays until its caller returns, which can only add
     * to what a method is taken to call.
     */
    public static final class Stack {
        private final Thread thread = Thread.currentThread();
        int[] methods = new int[64];
        int depth;
        /** Whether the thread still has the label of a process that it has started. */
        boolean hasLabel;
        /** What the agent itself reads is no input. */
        public boolean isInAgent;
    }

    public static Stack stack() {
        Stack usual = ofTests;
        return usual.thread == Thread.currentThread() ? usual : STACKS.get();
    }

    /** Each method starts with this. */
    public static void enter(int method) {
        Stack stack = stack();
        use(stack, method);
        if (stack.depth == stack.methods.length) {
            stack.methods = Arrays.copyOf(stack.methods, 2 * stack.depth);
        }
        stack.methods[stack.depth++] = method;
    }

    /** Each method calls this as it returns. */
    public static void exit(int method) {
        Stack stack = stack();
        for (int depth = stack.depth - 1; depth >= 0; depth--) {
            if (stack.methods[depth] == method) {
                stack.depth = depth;
                return;
            }
        }
    }

    /** Notes that the running method uses a node. */
    static void use(Stack stack, int node) {
        boolean isInMethod = stack.depth > 0;
        if (isInMethod) {
            add(stack.methods[stack.depth - 1], node);
        }
        if (stack != ofTests) {
            add(Node.OTHER_THREAD, node);
        } else if (!isInMethod) {
            add(Node.RUNNER, node);
        }
    }

    private static void add(int caller, int callee) {
        long call = (long) caller << Integer.SIZE | callee;
        int slot = (int) (call * SPREADER >>> Long.SIZE - RECENT_BITS);
        if (RECENT[slot] != call) {
            CALLS.add(call);
            RECENT[slot] = call;
        }
    }

    static int callerOf(long call) {
        return (int) (call >>> Integer.SIZE);
    }

    static int calleeOf(long call) {
        return (int) call;
    }

    /** Takes this thread for that of the tests, and for being in no method. */
    static Stack restartOnThisThread() {
        ofTests = STACKS.get();
        ofTests.depth = 0;
        return ofTests;
    }

    /** The calls since the last time. */
    static List<Long> take() {
        List<Long> calls = new ArrayList<>(CALLS);
        calls.forEach(CALLS::remove);
        Arrays.fill(RECENT, 0);
        return calls;
    }
}
