package ctsel;

import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Paths;
import java.util.Arrays;
import java.util.Properties;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** What Surefire is doing, which it tells no listener. Where it cannot be told, each answer is the safe one. */
final class Surefire {
    /** A fork's arguments are a folder, the name of the run, and a file of settings in that folder. */
    private static final Pattern FORK =
        Pattern.compile("(?:surefirebooter\\S*\\.jar|\\.ForkedBooter) (.+) \\S+-jvmRun\\d+ (\\S+)");
    private static final String COMMAND = System.getProperty("sun.java.command", "");

    /** Whether a fork is trying its classes one by one for tests, before it runs them all together. */
    static boolean isScanningInFork() {
        return FORK.matcher(COMMAND).find()
            && Arrays.stream(new Throwable().getStackTrace())
                .anyMatch(frame -> frame.getClassName().endsWith(".junitplatform.TestPlanScannerFilter"));
    }

    /** Whether `runOrder` leaves the order of the classes to the file system. */
    static boolean hasDefaultRunOrder() {
        Matcher fork = FORK.matcher(COMMAND);
        if (!fork.find()) {
            return false;
        }
        Properties settings = new Properties();
        try (InputStream file = Files.newInputStream(Paths.get(fork.group(1), fork.group(2)))) {
            settings.load(file);
        } catch (IOException unreadable) {
            return false;
        }
        return "filesystem".equals(settings.getProperty("runOrder"));
    }
}
