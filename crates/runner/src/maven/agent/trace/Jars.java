package ctsel.trace;

import ctsel.json.Json;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** Which packages the loaded classes of each jar are in, and which they name. */
public final class Jars {
    private static final Map<String, Jar> JARS = new HashMap<>();

    private static final class Jar {
        final Set<String> defines = new HashSet<>();
        final Set<String> names = new HashSet<>();
        boolean isCommon;
        boolean hasNews;
    }

    /** A common jar is one that a test may use though none of the project's code leads to it. */
    public static synchronized void loaded(String path, String ownPackage, Set<String> namedPackages, boolean isCommon) {
        Jar jar = JARS.get(path);
        if (jar == null) {
            jar = new Jar();
            JARS.put(path, jar);
        }
        jar.hasNews |= jar.defines.add(ownPackage);
        jar.hasNews |= jar.names.addAll(namedPackages);
        jar.hasNews |= isCommon && !jar.isCommon;
        jar.isCommon |= isCommon;
    }

    /** Whether no method of the project is running on this thread. */
    public static boolean isRunnerLoading() {
        return Calls.stack().depth == 0;
    }

    /** The jars of which more is known than at the last call, as JSON. */
    static synchronized List<String> takeNews() {
        List<String> news = new ArrayList<>();
        for (Map.Entry<String, Jar> entry : JARS.entrySet()) {
            Jar jar = entry.getValue();
            if (jar.hasNews) {
                jar.hasNews = false;
                news.add(Json.object(
                    "path", Json.quoted(entry.getKey()),
                    "defines", Json.texts(jar.defines),
                    "names", Json.texts(jar.names),
                    "is_common", jar.isCommon));
            }
        }
        return news;
    }
}
