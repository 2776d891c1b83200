package ctsel.tools;

import java.io.File;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.Paths;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jacoco.core.analysis.Analyzer;
import org.jacoco.core.analysis.IClassCoverage;
import org.jacoco.core.analysis.ICounter;
import org.jacoco.core.analysis.IMethodCoverage;
import org.jacoco.core.data.ExecutionData;
import org.jacoco.core.data.ExecutionDataStore;
import org.jacoco.core.tools.ExecFileLoader;

/** Turns JaCoCo's data into lcov. */
final class Lines {
    private static final List<String> LANGUAGES = List.of("java", "kotlin", "scala", "groovy");

    /** Converts each `.exec` file in a folder. */
    static void convertAll(Path folder, List<String> modules) throws IOException {
        List<Path> dumps;
        try (Stream<Path> files = Files.list(folder)) {
            dumps = files.filter(file -> file.toString().endsWith(".exec")).collect(Collectors.toList());
        }
        dumps.parallelStream().forEach(dump -> convert(dump, modules));
    }

    /** Writes the `.info` file for a `.exec` file and the `.entered` file that ctsel's agent gave, if any line ran. */
    private static void convert(Path exec, List<String> modules) {
        try {
            ExecFileLoader loader = new ExecFileLoader();
            loader.load(exec.toFile());
            ExecutionDataStore data = loader.getExecutionDataStore();
            Set<String> entered = enteredMethods(withExtension(exec, "entered"));

            StringBuilder lcov = new StringBuilder();
            for (String name : classesThatRan(data, entered)) {
                for (String module : modules) {
                    File compiled = new File(module, "target/classes/" + name + ".class");
                    if (compiled.isFile()) {
                        Analyzer analyzer = new Analyzer(data, type -> writeRecord(type, entered, module, lcov));
                        analyzer.analyzeAll(compiled);
                    }
                }
            }
            if (lcov.length() > 0) {
                Files.writeString(withExtension(exec, "info"), "TN:\n" + lcov);
            }
        } catch (IOException error) {
            throw new UncheckedIOException(error);
        }
    }

    private static Path withExtension(Path exec, String extension) {
        return Paths.get(exec.toString().replaceAll("exec$", extension));
    }

    /** Each is a class, a dot, and a method's name and signature. */
    private static Set<String> enteredMethods(Path file) throws IOException {
        if (!Files.exists(file)) {
            return Set.of();
        }
        return Set.copyOf(Files.readAllLines(file));
    }

    private static Set<String> classesThatRan(ExecutionDataStore data, Set<String> entered) {
        Set<String> classes = new TreeSet<>();
        for (String method : entered) {
            classes.add(method.substring(0, method.indexOf('.')));
        }
        for (ExecutionData ofClass : data.getContents()) {
            if (ofClass.hasHits()) {
                classes.add(ofClass.getName());
            }
        }
        return classes;
    }

    private static String sourceOf(IClassCoverage type, String module) {
        String file = type.getPackageName() + "/" + type.getSourceFileName();
        for (String language : LANGUAGES) {
            File source = new File(module, "src/main/" + language + "/" + file);
            if (source.isFile()) {
                return source.getPath();
            }
        }
        return "./" + file;
    }

    private static void writeRecord(IClassCoverage type, Set<String> entered, String module, StringBuilder lcov) {
        lcov.append("SF:" + sourceOf(type, module) + "\n");
        for (int line = Math.max(1, type.getFirstLine()); line <= type.getLastLine(); line++) {
            ICounter instructions = type.getLine(line).getInstructionCounter();
            if (instructions.getTotalCount() > 0) {
                lcov.append("DA:" + line + "," + instructions.getCoveredCount() + "\n");
            }
        }

        // A method that threw before JaCoCo's first probe has run its first line at least.
        for (IMethodCoverage method : type.getMethods()) {
            boolean isEntered = entered.contains(type.getName() + "." + method.getName() + method.getDesc());
            boolean isUnseen = method.getInstructionCounter().getCoveredCount() == 0;
            if (isEntered && isUnseen && method.getFirstLine() > 0) {
                lcov.append("DA:" + method.getFirstLine() + ",1\n");
            }
        }
        lcov.append("end_of_record\n");
    }
}
