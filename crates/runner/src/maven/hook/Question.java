package ctsel;

import ctsel.json.Json;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.Paths;
import java.nio.file.StandardCopyOption;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.Collectors;

/** Asks ctsel which tests to run, as `questions.rs` describes. */
final class Question {
    private static final long PAUSE = TimeUnit.MILLISECONDS.toNanos(2);

    /** The chosen ones of these tests, each with its position. */
    static Map<String, Integer> ask(List<String> tests) {
        Map<String, Integer> positions = new HashMap<>();
        if (tests.isEmpty()) {
            return positions;
        }
        try {
            for (String number : exchange(tests.stream().map(Question::lineOf).collect(Collectors.toList()))) {
                positions.putIfAbsent(tests.get(Integer.parseInt(number)), positions.size());
            }
        } catch (IOException error) {
            throw new UncheckedIOException(error);
        }
        return positions;
    }

    private static String lineOf(String test) {
        return Json.object("test", Json.quoted(test), "class", Json.quoted(test.substring(0, test.indexOf('#'))));
    }

    private static List<String> exchange(List<String> lines) throws IOException {
        Path folder = Paths.get(System.getenv("CTSEL_QUESTIONS"));
        String name = UUID.randomUUID().toString();
        Path draft = Files.write(folder.resolve(name), lines);
        Files.move(draft, folder.resolve(name + ".question"), StandardCopyOption.ATOMIC_MOVE);

        // If ctsel was stopped and its folder is gone, the reading fails.
        Path answer = folder.resolve(name + ".answer");
        while (!Files.exists(answer) && Files.exists(folder)) {
            LockSupport.parkNanos(PAUSE);
        }
        List<String> numbers = Files.readAllLines(answer);
        Files.delete(answer);
        return numbers;
    }
}
