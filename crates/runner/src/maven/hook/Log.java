package ctsel;

import java.io.FileOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Paths;
import java.util.StringJoiner;
import java.util.UUID;

/** Writes the events that `event.rs` reads, each at once, as a test may bring the JVM down. */
final class Log {
    /** Keeps the files of this JVM apart from those of the others that Surefire starts. */
    static final String ID = UUID.randomUUID().toString();
    private static OutputStream file;

    static void listed(String id, String test, boolean isChosen) {
        write("listed", object("id", quoted(id), "test", quoted(test), "is_chosen", isChosen));
    }

    static void deselected(String test) {
        write("deselected", object("test", quoted(test)));
    }

    static synchronized void write(String event, String fields) {
        try {
            if (file == null) {
                file = new FileOutputStream(Paths.get(System.getenv("CTSEL_EVENTS"), ID).toFile());
            }
            file.write(object(event, fields).concat("\n").getBytes(StandardCharsets.UTF_8));
        } catch (IOException error) {
            throw new UncheckedIOException(error);
        }
    }

    /** A JSON object of names, each followed by its value as JSON. */
    static String object(Object... namesAndValues) {
        StringJoiner object = new StringJoiner(",", "{", "}");
        for (int name = 0; name < namesAndValues.length; name += 2) {
            object.add("\"" + namesAndValues[name] + "\":" + namesAndValues[name + 1]);
        }
        return object.toString();
    }

    /** Text or null as JSON. The id of a test with parameters may hold any character. */
    static String quoted(String text) {
        if (text == null) {
            return "null";
        }
        StringBuilder json = new StringBuilder("\"");
        for (char letter : text.toCharArray()) {
            if (letter < ' ' || letter == '"' || letter == '\\') {
                json.append(String.format("\\u%04x", (int) letter));
            } else {
                json.append(letter);
            }
        }
        return json.append('"').toString();
    }
}
