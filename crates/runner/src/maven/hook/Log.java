package ctsel;

import ctsel.json.Json;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Paths;
import java.util.UUID;

/** Writes the events that `event.rs` reads, each at once, as a test may bring the JVM down. */
final class Log {
    /** Keeps the files of this JVM apart from those of the others that Surefire starts. */
    static final String ID = UUID.randomUUID().toString();
    private static OutputStream file;

    static void listed(String id, String test, boolean isChosen) {
        write("listed", Json.object("id", Json.quoted(id), "test", Json.quoted(test), "is_chosen", isChosen));
    }

    static void deselected(String test) {
        write("deselected", Json.object("test", Json.quoted(test)));
    }

    static synchronized void write(String event, String fields) {
        try {
            if (file == null) {
                file = new FileOutputStream(Paths.get(System.getenv("CTSEL_EVENTS"), ID).toFile());
            }
            file.write(Json.object(event, fields).concat("\n").getBytes(StandardCharsets.UTF_8));
        } catch (IOException error) {
            throw new UncheckedIOException(error);
        }
    }
}
